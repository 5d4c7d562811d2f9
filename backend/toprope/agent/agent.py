"""One model at work on one prompt: the main agent, or a subagent."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from toprope.context.first_look import FirstLook
from toprope.events.conversation import Called
from toprope.events.receipt import Criterion
from toprope.execution.editor import Progress, Status
from toprope.execution.executor import Executor
from toprope.execution.repeats import Repeats
from toprope.models.base import Delta, Model
from toprope.policy.policy import Reach
from toprope.session.ceilings import Ceilings
from toprope.session.conversation import Conversation
from toprope.setups.subagents import Subagent
from toprope.tools.base import Outcome, Tool
from toprope.tools.toolbox import Toolbox, tools_for


@dataclass
class Agent:
    executor: Executor
    model: Model
    ceilings: Ceilings
    windows: dict[str, int]  # by model: those that an overflow showed to be smaller than was said
    first_look: FirstLook
    subagent_model: Callable[[], Model] | None = None  # subagents start none
    id: str = ""  # for a subagent, the call that started it
    reach: Reach = "work"
    tools: Sequence[type[Tool]] = ()  # in place of the usual ones
    finding: tuple[Criterion, ...] | None = None
    window: int = 0
    is_unattended: bool = False
    patience: float = 0  # for how many seconds it waits out a rate limit or an overload
    step_cost: float | None = None  # of its last step in this prompt
    knows_of_ceiling: bool = False
    touched: dict[str, None] = field(default_factory=dict)  # the paths of the rules that it must be told
    role: Subagent | None = None  # for a named subagent
    _streamed: str = ""

    def __post_init__(self) -> None:
        self.session, self.project = self.executor.session, self.executor.project
        self.repeats = Repeats(self.session.facts)

    @property
    def conversation(self) -> Conversation:
        return self.session.conversation(self.id)

    @property
    def toolbox(self) -> Toolbox:
        if self.tools:
            return Toolbox(self.tools)
        extra = self.executor.services.mcp_servers.offers() if self.reach == "work" else ()
        mode, delegates = self.project.mode(self.session.facts), self.subagent_model is not None
        tools = tools_for(mode, delegates=delegates, by_name=bool(self.subagents))
        return Toolbox(tools, extra, self.role.may_use) if self.role else Toolbox(tools, extra)

    @property
    def subagents(self) -> Sequence[Subagent]:
        """The named ones that it can start."""
        return self.project.setup.subagents if self.subagent_model and not self.tools else ()

    def comment(self, called: Called, outcome: Outcome) -> Outcome:
        self.finding = outcome.finding or self.finding
        return self.repeats.note(called, outcome)

    def helper(self, call_id: str, model: Model, reach: Reach = "work", tools: Sequence[type[Tool]] = ()) -> "Agent":
        """A fresh context under the same rules, gate and ceilings."""
        shared = self.ceilings, self.windows, self.first_look
        return Agent(self.executor, model, *shared, id=call_id, reach=reach, tools=tools, patience=self.patience)

    async def prepare(self) -> None:
        stated = await self.model.prepare(lambda text: self.executor.editor.show(Status(text)))
        self.window = min(stated, self.windows.get(self.model.name, stated))

    def shrink_window(self, stated: int | None) -> None:
        self.window = min(self.window, stated or self.conversation.tokens * 9 // 10)
        if stated:  # a guess serves this turn alone: the cause may have been one large image
            self.windows[self.model.name] = self.window

    def stream(self, delta: Delta) -> None:
        """A subagent's words appear on the card of the call that started it."""
        if not self.id:
            self.executor.editor.show(delta)
        elif delta.kind == "text":
            self._streamed = (self._streamed + delta.text)[-2000:]
            self.executor.editor.show(Progress(self.id, self._streamed))
