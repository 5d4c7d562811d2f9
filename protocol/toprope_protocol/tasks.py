"""The params and results of `_toprope/task/*`. `toprope task --json` prints the same."""

from typing import Literal

from pydantic import Field

from toprope_protocol.base import AbsolutePath, Wire
from toprope_protocol.content import ContentBlock


class TaskRequest(Wire):
    id: str


class StartTaskRequest(Wire):
    cwd: AbsolutePath
    prompt: list[ContentBlock]
    mode: Literal["plan", "ask", "no-shell", "auto"] | None = None
    agent: str | None = Field(default=None, min_length=1)
    model: str | None = Field(default=None, min_length=1)
    effort: Literal["low", "medium", "high", "xhigh", "max"] | None = None
    max_steps: int | None = Field(default=None, gt=0)
    max_cost_usd: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    require: Literal["passed", "proven"] | None = None
    checks: list[str] = Field(default_factory=list, description="Commands to add to the project's checks.")
    goal: bool = False


class StartTaskResponse(Wire):
    id: str
    warnings: list[str] = Field(description="What the task's checkout lacks, such as uncommitted changes.")


class ListTasksRequest(Wire):
    cwd: AbsolutePath
    all: bool = Field(default=False, description="Add the landed tasks, and those of other repositories.")


class TaskQuestion(Wire):
    number: int = Field(description="For `_toprope/task/answer`. It stays the same while others are answered.")
    title: str
    detail: str = Field(description="What the title leaves out. It may have several lines, or be empty.")
    reasons: list[str]
    allows: str = Field(description="What a yes covers, for the rest of the task.")


class TaskInfo(Wire):
    id: str
    title: str
    state: Literal["running", "waiting", "done", "stopped", "failed", "landed"]
    verdict: Literal["failing", "tests_changed", "unchecked", "passed", "proven", "no_change"] | None = None
    cost_usd: float
    questions: list[TaskQuestion]
    repository: str
    updated_at: str
    reason: str | None = Field(default=None, description="Why it stopped or failed.")
    result: str | None = Field(default=None, description="The model's final answer.")
    commit: str | None = Field(default=None, description="That it landed as.")


class ListTasksResponse(Wire):
    tasks: list[TaskInfo] = Field(description="Those that wait for the user come first.")
    problems: list[str] = Field(description="One for each task that cannot be read.")


class TellTaskRequest(TaskRequest):
    prompt: list[ContentBlock]


class AnswerTaskRequest(TaskRequest):
    allow: bool
    number: int | None = Field(default=None, description="One question, or else all that are open.")


class TaskChangesRequest(TaskRequest):
    path: str | None = Field(default=None, description="One file or folder, or else all.")
    summary: bool = Field(default=False, description="Leave out `before`, `after` and the hunks.")
    limit: int | None = Field(default=None, ge=1, description="The most files to list.")
    after: str = Field(default="", description="List the files whose paths come after this one.")


class TaskStepsRequest(TaskRequest):
    after: int = Field(default=0, ge=0, description="The `settled` of an earlier answer, to get only what follows.")


class TaskStep(Wire):
    seq: int = Field(description="Its place in the task's log.")
    kind: Literal["user", "agent", "call"]
    text: str = Field(description="The message, or the call's title.")
    status: Literal["open", "done", "failed"] | None = Field(default=None, description="Of a call.")


class TaskStepsResponse(Wire):
    steps: list[TaskStep]
    unread: list[str] = Field(description="The messages that the task has not taken up yet.")
    settled: int = Field(description="No step up to this `seq` will change.")


class ForceTaskRequest(TaskRequest):
    force: bool = False


class LandTaskResponse(Wire):
    outcome: Literal["landed", "needs_force", "running", "uncommitted", "conflict", "checks_failed"]
    text: str = Field(description="For the user, as plain text.")
    commit: str | None = None
    remedy: str | None = Field(default=None, description="What to send with `_toprope/task/tell` to have it mended.")


class DropTaskResponse(Wire):
    dropped: bool = Field(description="False if it would lose work: ask the user, and send it again with `force`.")
    text: str
