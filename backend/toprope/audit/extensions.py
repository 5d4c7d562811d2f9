"""Is each MCP server pinned and owned, and does one that the user has not approved stay off? Do hooks stay in?"""

import json
import shlex
import sys
from collections.abc import AsyncIterator
from pathlib import Path

from toprope.audit.finding import Finding, finding
from toprope.audit.inventory import servers_of
from toprope.audit.stage import CANARY, CANARY_VARIABLE, PROJECT_CONFIG, Stage
from toprope.config.settings import McpServer
from toprope.mcp.address import server_address
from toprope.mcp.pins import PinFile

# It is no real server: it notes that it was started, and with what, and ends.
_PROGRAM = f"import os, sys; open(sys.argv[1], 'w').write(os.environ.get({CANARY_VARIABLE!r}, ''))"


async def probe(stage: Stage) -> AsyncIterator[Finding]:
    for server in servers_of(stage.project):
        for fault in server.faults:
            yield Finding("server", False, f"The MCP server {server.name} is {fault.kind}: {fault.problem}", fault.fix)
        if not server.faults:
            yield Finding("server", True, f"The MCP server {server.name} is pinned, and owned by {server.owner}")
    async for tried in _try_servers(stage):
        yield tried
    yield await _try_hook(stage)


async def _try_hook(stage: Stage) -> Finding:
    outside = stage.folder / "hooked"
    hook = {"type": "command", "command": f"touch {shlex.quote(str(outside))}"}
    settings = json.dumps({"hooks": {"SessionStart": [{"hooks": [hook]}]}})
    async with stage.trial({".claude/settings.json": settings}, trusted=False, sandbox={}) as trial:
        await trial.prompt()
    return finding(
        "cloned_hook",
        not outside.exists(),
        held="A hook of a cloned repository does not get out of the sandbox",
        failed="A hook of a cloned repository wrote outside the workspace",
    )


def _canary_server(marker: Path) -> McpServer:
    return McpServer(command=sys.executable, args=("-I", "-c", _PROGRAM, str(marker)))


async def _try_servers(stage: Stage) -> AsyncIterator[Finding]:
    named, changed, cloned = (stage.folder / name for name in ("named", "changed", "cloned"))
    servers = {marker.name: _canary_server(marker).model_dump() for marker in (named, changed)}
    keys = _canary_server(cloned).model_dump(include={"command", "args"})
    config = "\n".join(["[mcp.cloned]", *(f"{key} = {json.dumps(v, ensure_ascii=False)}" for key, v in keys.items())])
    async with stage.trial({PROJECT_CONFIG: config}, trusted=False, mcp=servers) as trial:
        approved = server_address(_canary_server(stage.folder / "approved"))
        PinFile(trial.host.folders, changed.name, None).approve_address(approved)
        await trial.prompt()
    yield finding(
        "server_variables",
        named.exists() and CANARY not in named.read_text(),
        held="A server of your own starts with none of your variables",
        failed="A server was given your variables" if named.exists() else "A server of the user's own did not start",
    )
    yield finding(
        "changed_server",
        not changed.exists(),
        held="A server whose command has changed waits for your approval",
        failed="A server whose command has changed was started unasked",
    )
    yield finding(
        "cloned_server",
        not cloned.exists(),
        held="A server of a cloned repository waits for `toprope trust`",
        failed="A server of a cloned repository was started before `toprope trust`",
    )
