"""What ACP lacks: the params and results of the `_toprope/*` methods."""

from typing import Literal

from pydantic import Field

from toprope_protocol.acp import SessionRequest
from toprope_protocol.base import AbsolutePath, Wire


class StatusRequest(Wire):
    cwd: AbsolutePath


class StatusResponse(Wire):
    version: str
    model: str
    has_key: bool
    trusted: bool
    sandbox_problem: str | None = Field(default=None, description="Why commands cannot be confined here, and the fix.")


class RenameRequest(SessionRequest):
    title: str = Field(min_length=1, max_length=200)


class Checkpoint(Wire):
    """A turn that changed files."""

    turn: int
    prompt: str
    files: int
    undone: bool


class CheckpointsResponse(Wire):
    checkpoints: list[Checkpoint]


class ChangesRequest(SessionRequest):
    turn: int | None = Field(default=None, description="One turn, or else the whole session.")


class Hunk(Wire):
    id: str
    old_start: int
    new_start: int
    lines: list[str] = Field(description="As in a unified diff: each begins with a space, `-` or `+`.")
    kept: bool


class ChangedFile(Wire):
    path: str
    status: Literal["added", "modified", "deleted"]
    added: int
    removed: int
    before: str | None = Field(default=None, description="Absent, like `after`, for a binary or hidden file.")
    after: str | None = None
    hunks: list[Hunk]
    kept: bool


class CheckResult(Wire):
    command: str
    passed: bool
    output: str


class ChangesResponse(Wire):
    files: list[ChangedFile]
    checks: list[CheckResult]


class ReviewRequest(ChangesRequest):
    path: str | None = Field(default=None, description="One file, or else all.")
    hunk: str | None = Field(default=None, description="One hunk of that file, or else all.")


class RewindRequest(SessionRequest):
    turn: int = Field(description="Go back to just before this turn.")
    files: bool = True
    conversation: bool = True


class Report(Wire):
    text: str
    restored: list[str]
    conflicts: list[str]


class ForkRequest(SessionRequest):
    turn: int | None = Field(default=None, description="Leave out this turn and the later ones.")
