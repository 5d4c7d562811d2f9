"""The defined servers as a list of dependencies, for `toprope audit`. It starts nothing and writes nothing."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal

from toprope.config.folders import Folders
from toprope.config.masks import mask
from toprope.config.settings import McpServer
from toprope.mcp.address import server_address, server_secrets
from toprope.mcp.launchers import floating
from toprope.mcp.pins import FORMAT, Pin, PinFile, UnreadablePinError


@dataclass(frozen=True)
class ServerFault:
    kind: Literal["unpinned", "unowned"]
    problem: str
    fix: str

    def describe(self) -> str:
        return f"{self.kind}: {self.problem}. {self.fix}"


@dataclass(frozen=True)
class ServerEntry:
    name: str
    address: str  # the command or the URL, with secrets masked
    version: str | None  # as the server last gave it
    owner: str | None
    from_project: bool
    approved_tools: tuple[str, ...]
    standing_tools: tuple[str, ...]  # those of them that are called without asking
    approved_on: str | None  # the date of the latest approval, as YYYY-MM-DD
    outside_sandbox: bool  # it is a program on this machine, with all the user's rights
    faults: tuple[ServerFault, ...]


def inventory(
    folders: Folders, definitions: Mapping[str, McpServer], from_project: frozenset[str], workspace: Path
) -> list[ServerEntry]:
    """`workspace` is the one whose config named the servers in `from_project`."""
    return [
        _entry(folders, name, definitions[name], workspace.resolve() if name in from_project else None)
        for name in sorted(definitions)
    ]


def _entry(folders: Folders, name: str, definition: McpServer, project: Path | None) -> ServerEntry:
    secrets = server_secrets(definition)
    faults = [
        ServerFault("unpinned", f"{mask(package, secrets)} has no exact version", f"Write it as {example}.")
        for package, example in floating([definition.command or "", *definition.args])
    ]
    try:
        pin = PinFile(folders, name, project).read()
        faults += _unapproved(pin, definition)
    except UnreadablePinError as error:
        pin = Pin(format=FORMAT, server=name)
        faults.append(ServerFault("unpinned", error.problem, error.fix))
    if not (definition.owner or "").strip():
        faults.append(ServerFault("unowned", "nobody answers for it", f'Add owner = "TEAM" under [mcp.{name}].'))
    dates: list[datetime] = [*filter(None, [pin.approved_at]), *(tool.approved_at for tool in pin.tools.values())]
    return ServerEntry(
        name=name,
        address=server_address(definition).text,
        version=pin.version,
        owner=definition.owner,
        from_project=project is not None,
        approved_tools=tuple(sorted(pin.tools)),
        standing_tools=tuple(sorted(tool for tool, pinned in pin.tools.items() if pinned.standing)),
        approved_on=max(dates).date().isoformat() if dates else None,
        outside_sandbox=definition.command is not None,
        faults=tuple(faults),
    )


def _unapproved(pin: Pin, definition: McpServer) -> Iterator[ServerFault]:
    again = "Send a prompt in a new session, and review the difference when asked."
    if not pin.address:
        fix = "Approve a call of one of its tools, or remove it from the config."
        yield ServerFault("unpinned", "it was never approved", fix)
    elif pin.address != server_address(definition):
        yield ServerFault(
            "unpinned", f"its definition has changed since it was approved as `{pin.address.text}`", again
        )
    elif pin.changed:
        tools = ", ".join(pin.changed)
        yield ServerFault("unpinned", f"these tools have changed since they were approved: {tools}", again)
