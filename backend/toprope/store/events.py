"""Everything that can happen in a session. These classes are the store's format."""

from functools import cache
from typing import Annotated, Literal

from pydantic import Field, JsonValue, TypeAdapter

from toprope.checkpoints.events import CheckpointEvent
from toprope.models.base import Effort, Stop
from toprope.models.messages import Content, ReplyBlock, ToolCall, ToolSpec, Usage
from toprope.policy.policy import Mode
from toprope.record import Record
from toprope.tools.base import Kind, PlanEntry, TextDiff

Mark = Literal["info", "warning", "retry", "limit", "compaction", "check", "failure"]
StopReason = Literal["end_turn", "max_tokens", "max_turn_requests", "refusal", "cancelled"]


class Started(Record):
    type: Literal["started"] = "started"
    workspace: str
    version: str


class Forked(Record):
    type: Literal["forked"] = "forked"
    parent: str


class Titled(Record):
    type: Literal["title"] = "title"
    title: str


class Chosen(Record):
    """The user's choices for this session. Where there is none, the config decides."""

    type: Literal["choice"] = "choice"
    mode: Mode | None = None
    model: str | None = None
    effort: Effort | None = None


class Notice(Record):
    """The harness speaks to the user. The model does not see it."""

    type: Literal["notice"] = "notice"
    text: str
    mark: Mark = "info"


class Marked(Record):
    """The session has read untrusted text. Nothing takes this back."""

    type: Literal["untrusted"] = "untrusted"
    source: str


class Approved(Record):
    type: Literal["approval"] = "approval"
    grant: str


class Access(Record):
    """The gate's answer to an effect that no call declared: a host, a redirect, a launch, a check."""

    type: Literal["access"] = "access"
    effect: str
    allowed: bool
    rule: str
    source: str
    asked: bool = False


class Checked(Record):
    type: Literal["check"] = "check"
    command: str
    passed: bool
    output: str


class Rewound(Record):
    """The conversation goes on from just before this turn. What came after stays in the log."""

    type: Literal["rewind"] = "rewind"
    turn: int


class TurnEnded(Record):
    type: Literal["turn_end"] = "turn_end"
    stop: StopReason | Literal["failed"]


class Spoken(Record):
    """Part of one conversation: the main one, or that of the subagent which the call `agent` started."""

    agent: str = ""


class Epoch(Spoken):
    """Fixes the system prompt and the tools, and drops all earlier thinking."""

    type: Literal["epoch"] = "epoch"
    reason: Literal["start", "compaction", "tools", "thinking"]
    system: str
    tools: tuple[ToolSpec, ...]
    rules: dict[str, str]  # by path: the rules that `system` holds
    opening: tuple[Content, ...] | None = None  # if given, it replaces the messages so far
    summary: str = ""


class Prompt(Spoken):
    type: Literal["prompt"] = "prompt"
    turn: int
    content: tuple[Content, ...]  # the user's own words and images
    attached: tuple[Content, ...] = ()  # what came with them: embedded files, a skill's text
    steering: bool = False
    local: bool = False  # a slash command, which the harness answers by itself


class News(Spoken):
    """The harness speaks to the model."""

    type: Literal["news"] = "news"
    text: str
    rules: dict[str, str] = Field(default_factory=dict)  # by path: the rules that the model now knows
    mode: Mode | None = None


class Requested(Spoken):
    type: Literal["request"] = "request"
    model: str
    is_step: bool = True


class Replied(Spoken):
    """Only a step's reply that stopped as `done` or `paused` joins the conversation; the others only cost money."""

    type: Literal["reply"] = "reply"
    model: str
    blocks: tuple[ReplyBlock, ...]
    stop: Stop | Literal["failed", "cancelled"]
    usage: Usage
    cost_usd: float
    window: int
    is_step: bool = True

    @property
    def counts(self) -> bool:
        return self.is_step and self.stop in ("done", "paused")


class Called(Spoken):
    type: Literal["call"] = "call"
    call_id: str
    tool: str
    input: dict[str, JsonValue]
    title: str
    kind: Kind
    paths: tuple[str, ...] = ()

    @classmethod
    def of(cls, agent: str, call: ToolCall) -> "Called":
        """As much as is known of a call before it is validated."""
        return cls(agent=agent, call_id=call.id, tool=call.name, input=call.input, title=call.name, kind="other")


class Decision(Spoken):
    """One for each call: the strictest verdict over its effects, and the user's answer if it asked."""

    type: Literal["decision"] = "decision"
    call_id: str
    allowed: bool
    rule: str
    source: str
    asked: bool = False


class Result(Spoken):
    type: Literal["result"] = "result"
    call_id: str
    content: tuple[Content, ...]
    is_error: bool = False
    diffs: tuple[TextDiff, ...] = ()
    seen: dict[str, str] = Field(default_factory=dict)
    plan: tuple[PlanEntry, ...] | None = None
    rules: dict[str, str] = Field(default_factory=dict)  # by path: the rules that came back instead of a write


SessionEvent = Started | Forked | Titled | Chosen | Notice | Marked | Approved | Access | Checked | Rewound | TurnEnded
Event = SessionEvent | Epoch | Prompt | News | Requested | Replied | Called | Decision | Result | CheckpointEvent


@cache
def _adapter() -> TypeAdapter[Event]:
    return TypeAdapter(Annotated[Event, Field(discriminator="type")])


def parse(body: bytes) -> Event:
    return _adapter().validate_json(body)
