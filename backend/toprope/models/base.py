"""What the core asks of a model, whoever serves it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

from toprope.errors import TopropeError
from toprope.events.choices import Effort
from toprope.events.conversation import Stop
from toprope.events.messages import Block, ReplyBlock, ToolCall, ToolSpec, Usage
from toprope.text import code

WireObject = dict[str, object]  # a JSON object in a provider's format


@dataclass(frozen=True, eq=False)
class Message:
    """Neighbours may share a role; a provider joins them where its API wants that."""

    role: Literal["user", "assistant"]
    blocks: tuple[Block, ...]
    # By wire format. Converting the whole history for each request would add a third to a step after 300 steps.
    converted: dict[str, list[WireObject]] = field(default_factory=dict, repr=False)


@dataclass(frozen=True)
class Request:
    system: str
    tools: tuple[ToolSpec, ...]
    messages: Sequence[Message]
    effort: Effort | None = None  # None leaves it to the provider
    is_step: bool = True  # a summary is not: it is sent like one, for the cache, but its calls are not run


@dataclass(frozen=True)
class Reply:
    blocks: tuple[ReplyBlock, ...]
    stop: Stop
    usage: Usage
    explanation: str = ""  # of a refusal, in the server's words; it is not streamed, and is in no block

    @property
    def calls(self) -> list[ToolCall]:
        return [block for block in self.blocks if isinstance(block, ToolCall)]

    def why_refused(self, of: str = "go on") -> str:
        why = f" ({code(self.explanation[:500])})" if self.explanation else ""
        return f"The model declined to {of}{why}."


@dataclass(frozen=True)
class Delta:
    """A piece of a reply, as it streams."""

    kind: Literal["text", "thinking"]
    text: str


class TransientError(TopropeError):
    """Worth another try: an overload, a rate limit, a lost connection, a stream that broke off."""

    def __init__(self, message: str, *, wait: float | None = None, usage: Usage | None = None) -> None:
        super().__init__(message)
        self.wait = wait  # seconds, where the server named them
        self.usage = usage or Usage()  # what the failed attempt is known to have used


class BusyError(TransientError):
    """A rate limit or an overload, which passes if one waits long enough."""


class UnreachableError(TransientError):
    """No connection could be made. That is usually a wrong address, so it gets few tries."""


class ContextOverflowError(TopropeError):
    """The request does not fit the model's window."""

    def __init__(self, message: str, *, window: int | None = None) -> None:
        super().__init__(message)
        self.window = window  # where the server named it


class StaleThinkingError(TopropeError):
    """The provider no longer accepts the thinking blocks in the history."""


class Replier(Protocol):
    @property
    def name(self) -> str:
        """As the user writes it: `claude-opus-5-6`, `openai:NAME`, `replay:FILE`."""

    async def reply(self, request: Request, on_delta: Callable[[Delta], None]) -> Reply:
        """Makes one attempt. Raises the errors above, `AuthError`, or a `TopropeError` that no retry would mend."""

    def cost(self, usage: Usage) -> float:
        """In US dollars. An unknown price is estimated high, so that the cost ceiling still holds."""


class Model(Replier, Protocol):
    @property
    def caveat(self) -> str | None:
        """What the user must know about this model on every turn, such as that it is a replay."""

    @property
    def efforts(self) -> tuple[str, ...]:
        """The levels of effort that it takes: all of them, until `prepare` has found out."""

    async def prepare(self, progress: Callable[[str], None]) -> int:
        """Does all slow set-up, once and off the event loop, and returns the context window in tokens."""

    async def close(self) -> None: ...
