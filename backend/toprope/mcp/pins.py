"""What the user has approved of one server, on disk: its address, and the definition of each tool."""

import hashlib
import json
import os
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

from pydantic import Field, JsonValue

from toprope.config.folders import Folders
from toprope.errors import TopropeError
from toprope.events.record import Record
from toprope.mcp.address import Address
from toprope.system.locks import FolderLock, InUseError

FORMAT = 1
_LOCK_SECONDS = 2


class UnreadablePinError(TopropeError):
    def __init__(self, problem: str, fix: str) -> None:
        super().__init__(f"{problem}. {fix}")
        self.problem, self.fix = problem, fix


class Definition(Record):
    """All that the model is told of a tool."""

    description: str
    input_schema: dict[str, JsonValue]

    def describe(self) -> str:
        return f"{self.description}\n\n{json.dumps(self.input_schema, indent=2, sort_keys=True, ensure_ascii=False)}\n"


class ToolPin(Record):
    definition: Definition
    approved_at: datetime
    standing: bool = False


class Pin(Record):
    format: int
    server: str
    address: Address | None = None  # None until the first approval
    approved_at: datetime | None = None
    tools: dict[str, ToolPin] = Field(default_factory=dict)
    version: str | None = None  # as last seen
    changed: tuple[str, ...] = ()  # the pinned tools that differed when last seen


class PinFile:
    def __init__(self, folders: Folders, server: str, project: Path | None) -> None:
        """A project's server is pinned for that project alone: another may give the same name to other code."""
        key = hashlib.sha256(json.dumps([server, project and str(project)]).encode()).hexdigest()[:24]
        self._folders, self._server = folders, server
        self.path = folders.state / "mcp" / "pins" / f"{key}.json"

    def read(self) -> Pin:
        try:
            stored = json.loads(self.path.read_bytes())
            if stored["format"] != FORMAT:
                raise UnreadablePinError(
                    f"The approvals of the MCP server {self._server}, in {self.path}, are in format "
                    f"{stored['format']!r}, and this Toprope reads format {FORMAT}",
                    "Upgrade Toprope.",
                )
            return Pin.model_validate(stored)
        except FileNotFoundError:
            return Pin(format=FORMAT, server=self._server)
        except (OSError, ValueError, LookupError, TypeError, RecursionError) as error:
            raise UnreadablePinError(
                f"The approvals of the MCP server {self._server}, in {self.path}, cannot be read",
                "Restore that file, or delete it and approve the server's tools afresh.",
            ) from error

    def is_standing(self, address: Address, tool: str, definition: Definition) -> bool:
        pin = self.read()
        pinned = pin.tools.get(tool)
        return bool(pin.address == address and pinned and pinned.standing and pinned.definition == definition)

    def approve_address(self, address: Address) -> None:
        self._update(lambda pin: _moved(pin, address))

    def approve_tool(self, address: Address, tool: str, definition: Definition, *, always: bool) -> None:
        def approve(pin: Pin) -> Pin:
            pin = _moved(pin, address)
            old = pin.tools.get(tool)
            if old and old.definition == definition and (old.standing or not always):
                return pin
            new = ToolPin(definition=definition, approved_at=_now(), standing=always)
            changed = tuple(name for name in pin.changed if name != tool)
            return pin.model_copy(update={"tools": pin.tools | {tool: new}, "changed": changed})

        self._update(approve)

    def note_seen(self, version: str | None, changed: tuple[str, ...]) -> None:
        self._update(lambda pin: pin.model_copy(update={"version": version, "changed": changed}))

    def _update(self, change: Callable[[Pin], Pin]) -> None:
        if change(pin := self.read()) == pin:
            return
        try:
            lock = FolderLock(self._folders.private("mcp", "pins"), wait=_LOCK_SECONDS)
            try:
                self._write(change(self.read()))
            finally:
                lock.release()
        except (OSError, InUseError) as error:
            raise TopropeError(f"Could not store an approval in {self.path}: {error}. Mend that and retry.") from error

    def _write(self, pin: Pin) -> None:
        draft = self.path.with_suffix(".draft")
        draft.touch(mode=0o600)
        with draft.open("wb") as file:
            file.write(pin.model_dump_json(indent=2).encode())
            file.flush()
            os.fsync(file.fileno())
        draft.replace(self.path)


def _moved(pin: Pin, address: Address) -> Pin:
    """Standing grants were given to the old program, so they end. The definitions stay, to be compared."""
    if pin.address == address:
        return pin
    tools = {name: tool.model_copy(update={"standing": False}) for name, tool in pin.tools.items()}
    return pin.model_copy(update={"address": address, "approved_at": _now(), "tools": tools})


def _now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)
