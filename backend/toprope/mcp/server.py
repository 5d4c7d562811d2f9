"""One defined server over a session: when it may start, and which of its tools are offered."""

import asyncio
import difflib
import shlex
import time
from contextlib import suppress
from pathlib import Path

from toprope.config.masks import mask
from toprope.config.settings import McpServer
from toprope.errors import TopropeError
from toprope.events.conversation import TextDiff
from toprope.events.messages import ToolSpec
from toprope.events.record import storable
from toprope.mcp.address import server_address, server_secrets
from toprope.mcp.connection import McpConnection
from toprope.mcp.context import Origin, ServerContext
from toprope.mcp.launchers import takes_code_from_folder
from toprope.mcp.listing import VettedTools
from toprope.mcp.pins import Definition, PinFile
from toprope.mcp.schemas import for_models
from toprope.mcp.tool import Target
from toprope.policy.effects import Launch
from toprope.policy.tool_names import offered_name
from toprope.tools.toolbox import Offer

_QUICK_FAILURE = 3  # seconds; a server that took longer to fail is not waited for when it is tried again
_MAX_NOTICE = 4_000


class Server:
    def __init__(self, name: str, definition: McpServer, origin: Origin, context: ServerContext) -> None:
        self.name, self.definition, self.origin, self._context = name, definition, origin, context
        self.offers: list[Offer] = []
        self._address, self._secrets = server_address(definition), server_secrets(definition)
        self._pins = PinFile(context.folders, name, context.workspace if origin == "project" else None)
        self._connection: McpConnection | None = None
        self._reviewed: VettedTools | None = None
        self._told: set[str] = set()
        self._is_slow = False

    async def prepare(self, wait: float) -> None:
        try:
            if not self._connection or self._connection.failure:
                await self.close()
                await self._start()
            if connection := self._connection:
                connection.refresh()
                await self._wait(connection, wait)
                if connection.failure or not connection.listing:
                    self.offers = []
                elif connection.listing is not self._reviewed:
                    await self._review(connection, connection.listing)
        except (TopropeError, OSError) as error:
            self._tell(f"is not in use. {error}")
            await self.close()

    async def close(self) -> None:
        connection, self._connection, self.offers = self._connection, None, []
        if connection:
            await connection.close()

    async def _start(self) -> None:
        context, address, began = self._context, self._address, time.monotonic()
        if (pinned := self._pins.read().address) and pinned != address:
            what = "address" if self.definition.url else "command"
            if not await self._may_change(what, pinned.describe(address), address.describe(pinned)):
                return
            self._pins.approve_address(address)
        await context.permit(Launch(self.name, address.text, self.origin == "project"))

        def on_failure(reason: str) -> None:
            if self._connection and self._connection.listing:
                self._tell(f"stopped: {reason.rstrip('.')}. It starts again with your next prompt.")
            else:
                self._is_slow = time.monotonic() - began > _QUICK_FAILURE
                self._tell(f"did not start: {reason.rstrip('.')}. It is tried again with your next prompt.")

        known_as = address.text if self.origin == "editor" else self.name  # `login` cannot see an editor's settings
        login = shlex.join(["toprope", "login", f"mcp:{known_as}"])
        self._connection = McpConnection(self.definition, context, self._folder(), login, on_failure)

    def _folder(self) -> Path:
        """`python -m` and `npx` prefer code in their working folder, and the model can write to the workspace."""
        argv = [self.definition.command or "", *self.definition.args]
        may_be_in_workspace = self._context.is_trusted() or not takes_code_from_folder(argv)
        if self.origin == "project" or (self.origin == "editor" and may_be_in_workspace):
            return self._context.workspace
        return self._context.folders.private("mcp", "run")

    async def _wait(self, connection: McpConnection, seconds: float) -> None:
        if not connection.settled.is_set() and not self._is_slow:
            with suppress(TimeoutError):
                await asyncio.wait_for(connection.settled.wait(), seconds)
            if not connection.settled.is_set():
                self._is_slow = True
                self._tell("is slow to list its tools. They are offered with the first prompt after it has.")

    async def _review(self, connection: McpConnection, listing: VettedTools) -> None:
        pinned, withheld = self._pins.read().tools, list[str]()
        for tool, definition in listing.tools.items():
            if tool in pinned and (old := pinned[tool].definition) != (new := self._masked(definition)):
                if await self._may_change(f"tool {tool}", old.describe(), new.describe()):
                    self._pins.approve_tool(self._address, tool, new, always=False)
                else:
                    withheld.append(tool)
        self._pins.note_seen(connection.version and mask(connection.version, self._secrets), tuple(withheld))
        if listing.left_out:
            reasons = "; ".join(f"{tool} ({why})" for tool, why in listing.left_out.items())
            self._tell(f"has tools that are left out until its owner mends them: {reasons}.")
        tools = [(tool, self._masked(new)) for tool, new in listing.tools.items() if tool not in withheld]
        self.offers = [self._offer(connection, tool, definition) for tool, definition in tools]
        self._reviewed, self._is_slow = listing, False

    def _masked(self, definition: Definition) -> Definition:
        return definition.model_copy(update={"description": mask(definition.description, self._secrets)})

    def _offer(self, connection: McpConnection, tool: str, definition: Definition) -> Offer:
        target = Target(
            self.name, tool, definition, self._address, self._pins, connection, self._secrets, self.definition.trust
        )
        name = offered_name(self.name, tool)
        spec = ToolSpec(name=name, description=definition.description, input_schema=for_models(definition.input_schema))
        return Offer(spec, target.validate)

    async def _may_change(self, what: str, old: str, new: str) -> bool:
        diff = TextDiff(path=f"MCP server {self.name}, {what}", old=old, new=new)
        if diff in self._context.refused:
            return False
        title = f"Use the changed {what} of the MCP server {self.name}"
        if await self._context.confirm(title, f"the {what} has changed since you approved it", diff):
            return True
        self._context.refused.add(diff)
        lines = list(difflib.unified_diff(old.splitlines(), new.splitlines(), n=2, lineterm=""))[2:]
        self._tell(
            f"has a changed {what}, which is withheld. To approve it, send a prompt in a new session, in an editor "
            "or with `toprope run` in a terminal, and allow it when asked.\n\n"
            + "\n".join(f"    {line}" for line in lines if not line.startswith("@@"))
        )
        return False

    def _tell(self, news: str) -> None:
        text = mask(storable(f"The MCP server {self.name} {news}"), self._secrets)
        if text not in self._told:
            self._told.add(text)
            self._context.notify(text if len(text) <= _MAX_NOTICE else f"{text[:_MAX_NOTICE]}… (cut)")
