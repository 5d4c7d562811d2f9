"""What ACP lacks: the params and results of the `_toprope/*` methods."""

from typing import Literal

from pydantic import Field

from toprope_protocol.acp import SessionRequest
from toprope_protocol.base import AbsolutePath, Wire


class StatusRequest(Wire):
    cwd: AbsolutePath


class TrustOffer(Wire):
    grants: list[str] = Field(description="What the project's own config asks for, each in words.")
    digest: str = Field(description="Of that config.")


class StatusResponse(Wire):
    version: str
    model: str
    has_key: bool
    trusted: bool
    sandbox_problem: str | None = Field(default=None, description="Why commands cannot be confined here, and the fix.")
    config_path: str | None = Field(default=None, description="The user's own config, which may not exist yet.")
    trust_offer: TrustOffer | None = Field(default=None, description="Given only if trust would change something.")


class TrustRequest(StatusRequest):
    digest: str = Field(description="From the offer that the user saw.")


class WithdrawRequest(SessionRequest):
    newer: int = Field(default=0, ge=0, description="How many steering messages were sent after the one that is meant.")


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


class ChangesPageRequest(ChangesRequest):
    path: str | None = Field(default=None, description="One file or folder, or else all.")
    summary: bool = Field(default=False, description="Leave out `before`, `after` and the hunks.")
    limit: int | None = Field(default=None, ge=1, description="The most files to list.")
    after: str = Field(default="", description="List the files whose paths come after this one.")


class Hunk(Wire):
    """Lines count from 1 and keep their endings. With no lines on a side, its start is the line that follows."""

    id: str
    before_start: int
    after_start: int
    removed: list[str]
    added: list[str]
    kept: bool


class ChangedFile(Wire):
    """`before` and `after` differ by the agent's changes alone."""

    path: str
    status: Literal["added", "modified", "deleted"]
    added: int
    removed: int
    before: str | None = None
    after: str | None = None
    withheld: Literal["binary", "hidden", "unsaved"] | None = Field(default=None, description="Why there is no text.")
    current: bool = Field(description="Whether `after` is the file as it is now.")
    hunks: list[Hunk]
    kept: bool
    unsure: bool = Field(default=False, description="Some of it may be somebody else's. Only its own revert takes it.")
    renamed_from: str | None = Field(default=None, description="Its old path. `before` is that file's text.")
    mode_before: str | None = Field(default=None, description="As `chmod` takes it. Given only if the mode changed.")
    mode_after: str | None = None


class CheckResult(Wire):
    command: str
    passed: bool
    output: str
    folder: str = "."


class ChangesResponse(Wire):
    files: list[ChangedFile]
    checks: list[CheckResult] = Field(description="Failures, and passes that saw the files as they are now.")
    stale_checks: list[CheckResult] = Field(default_factory=list, description="Passes that no longer count.")
    rest: int = Field(default=0, description="About how many files come after this page.")
    rest_kept: bool = Field(default=False, description="None of those awaits review.")


class ReviewRequest(ChangesRequest):
    path: str | None = Field(default=None, description="One file, or else all.")
    hunk: str | None = Field(default=None, description="One hunk of that file, or else all.")


class ReceiptRequest(SessionRequest):
    limit: int | None = Field(default=None, ge=1, description="The most files to list.")


class RewindRequest(SessionRequest):
    turn: int = Field(description="Go back to just before this turn.")
    files: bool = True
    conversation: bool = True


class UndoRequest(SessionRequest):
    git: bool = Field(default=False, description="Also put back branches, the stash and the index.")


class Report(Wire):
    text: str
    restored: list[str]
    conflicts: list[str]
    can_redo: bool = Field(default=False, description="`_toprope/redo` would reverse this.")
    conversation: bool = Field(default=False, description="The conversation changed too: load the session again.")


class ForkRequest(SessionRequest):
    turn: int | None = Field(default=None, description="Leave out this turn and the later ones.")


class DiagnosticsRequest(Wire):
    paths: list[str]
    settle: bool = Field(description="The files were just edited: wait briefly for the diagnostics to follow.")


class Problem(Wire):
    path: str
    line: int = Field(description="From 1.")
    severity: Literal["error", "warning"]
    message: str


class DiagnosticsResponse(Wire):
    problems: list[Problem] | None = Field(default=None, description="Absent if the editor has no way to know.")
