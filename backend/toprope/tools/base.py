"""What a tool is. A call is a validated input that can name its effects and then run."""

from abc import abstractmethod
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

from pydantic import BaseModel, ConfigDict

from toprope.config.masks import Masks
from toprope.edits.change import FileChange
from toprope.edits.files import Files
from toprope.errors import TopropeError
from toprope.events.conversation import CallKind, CommandRun, PlanEntry, TextDiff
from toprope.events.messages import Image
from toprope.events.receipt import Criterion
from toprope.policy.effects import Effect
from toprope.policy.paths import within
from toprope.policy.policy import Policy
from toprope.sandbox.confinement.shared_tmp import as_commands_name, on_host, with_tmpdir
from toprope.sandbox.sandbox import Sandbox
from toprope.system.paths import existing_twin
from toprope.system.spelling import as_stored
from toprope.system.windows_names import from_shell


@dataclass(frozen=True)
class Outcome:
    text: str
    is_error: bool = False
    images: tuple[Image, ...] = ()
    diffs: tuple[TextDiff, ...] = ()
    seen: Mapping[str, str] = field(default_factory=dict)  # absolute path -> digest of content that the model now knows
    plan: tuple[PlanEntry, ...] | None = None
    rules: Mapping[str, str] = field(default_factory=dict)  # by path: the rules that came back instead of a write
    ran: CommandRun | None = None
    finding: tuple[Criterion, ...] | None = None  # a planner's or a tester's, which ends its part
    untrusted: str | None = None  # where the text came from, if from outside the workspace: a host or a server


async def _unrecorded(changes: Sequence[FileChange]) -> None:
    """For a call that has no checkpoint."""


@dataclass(frozen=True)
class ToolContext:
    """What one call may use."""

    workspace: Path
    policy: Policy
    files: Files
    sandbox: Sandbox
    seen: Mapping[str, str]  # every earlier `Outcome.seen` of this context
    progress: Callable[[str], None]  # shows the newest output of a call that is still running
    permit: Callable[[Effect], Awaitable[None]]  # gates an effect that appears in mid-call; raises if refused
    delegate: Callable[[str, str], Awaitable[str]]  # gives a prompt to a subagent, named or not; returns its report
    run_checks: Callable[[], Awaitable[Outcome]]
    masks: Callable[[], Masks] = Masks
    was_shown: Callable[[str], bool] = lambda text: False  # whether the model has been given that text
    criteria: Sequence[Criterion] = ()  # of the session's goal
    intend: Callable[[Sequence[FileChange]], Awaitable[None]] = _unrecorded  # before writing, in case of a kill
    changes: list[FileChange] = field(default_factory=list)  # a call adds what it writes, at once, for the checkpoint
    _resolved: dict[str, Path] = field(default_factory=dict)

    def resolve(self, path: str, *, creating: bool = False) -> Path:
        """Resolves a path once for the whole call, so that what runs is what the gate judged."""
        if path not in self._resolved:
            with _explained(path):
                given = from_shell(with_tmpdir(path, self.policy.paths), self.workspace)
                named = existing_twin(self.workspace / given.expanduser())
                self._resolved[path] = as_stored(on_host(named, self.policy, creating=creating))
        return self._resolved[path]

    def resolve_entry(self, path: str) -> Path:
        """Resolves all but the last part, so that a link is meant, and not what it points to."""
        with _explained(path):
            given = from_shell(path, self.workspace)
        if given.name in ("", "..") or given.name.startswith("~") or "\0" in path:
            return self.resolve(path)
        return as_stored(self.resolve(str(given.parent)) / given.name)

    def name(self, path: Path) -> str:
        """The path as people and the model like to read it."""
        if (tmp := self.policy.paths.tmp) and (temporary := within(path, tmp)) is not None:
            return as_commands_name(temporary, tmp)
        relative = within(path, self.workspace)
        return str(path) if relative is None else relative or "."


@contextmanager
def _explained(path: str) -> Iterator[None]:
    try:
        yield
    except (OSError, RuntimeError, ValueError) as error:
        raise TopropeError(f"{path!r} is not a usable path: {error}") from error


class Tool(BaseModel):
    """The fields are the tool's input and the docstring is its description: the model reads both on every request."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    name: ClassVar[str]
    kind: ClassVar[CallKind]
    side_by_side: ClassVar[bool] = False  # it may run while neighbouring calls of that sort do

    @abstractmethod
    def title(self, context: ToolContext) -> str:
        """One line for the user."""

    @abstractmethod
    def effects(self, context: ToolContext) -> Sequence[Effect]: ...

    async def preview(self, context: ToolContext) -> tuple[TextDiff, ...]:
        """What the call would change, for the user to judge. It changes nothing, and raises where `run` would."""
        return ()

    def approved(self, *, always: bool) -> None:
        """The user was asked about this call, and allowed it."""

    @abstractmethod
    async def run(self, context: ToolContext) -> Outcome:
        """Runs once the gate has passed every effect. A `TopropeError` or `OSError` becomes an error result."""
