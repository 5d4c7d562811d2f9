"""What goes into a turn, and what comes out."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from toprope.events.conversation import Chip, Prompt
from toprope.events.messages import Content, Text, text_of
from toprope.events.session import Interruption, StoppedBy, StopReason
from toprope.session.session import Session
from toprope.text import fenced, shortened

if TYPE_CHECKING:
    from toprope.turns.answer import AnswerSchema


@dataclass(frozen=True)
class Demands:
    """What the user asks of one prompt, besides its words."""

    require: Literal["passed", "proven"] | None = None
    goal: str = ""  # a request for the planner
    is_unattended: bool = False  # nobody waits for the answer, so slow checks are mixed too
    answer_schema: "AnswerSchema | None" = None
    patience: float = 0  # for how many seconds a rate limit or an overload is waited out


@dataclass(frozen=True)
class UserMessage:
    content: tuple[Content, ...]
    attached: tuple[Content, ...] = ()
    demands: Demands = Demands()
    links: tuple[Path, ...] = ()  # files that it names, and that are yet to be attached
    chips: tuple[Chip, ...] = ()
    skills: dict[str, str] = field(default_factory=dict)  # by path: the text of one that it invokes

    @property
    def text(self) -> str:
        return text_of(self.content).strip()

    def title(self, redact: Callable[[str], str]) -> str:
        """For a session that begins with it."""
        subject = self.text or (Path(self.chips[0].uri).name if self.chips else "An image")
        return shortened(" ".join(redact(subject[:500]).split()), 80)

    def as_prompt(self, session: Session, *, steering: bool = False, local: bool = False) -> Prompt:
        def redacted(blocks: tuple[Content, ...]) -> tuple[Content, ...]:
            return tuple(Text(text=session.redact(b.text)) if isinstance(b, Text) else b for b in blocks)

        turn = session.facts.turn if steering or local else session.facts.turn + 1
        chips = tuple(
            Chip(uri=session.redact(chip.uri), text=chip.text and session.redact(chip.text), is_open=chip.is_open)
            for chip in self.chips
        )
        skills = {session.redact(path): session.redact(text) for path, text in self.skills.items()}
        content, attached = redacted(self.content), redacted(self.attached)
        return Prompt(
            turn=turn, content=content, attached=attached, chips=chips, skills=skills, steering=steering, local=local
        )


def attachment(source: str, text: str) -> Text:
    return Text(text=f"Attached, from {source}:\n{fenced(text)}")


@dataclass(frozen=True)
class Ending:
    stop: StopReason
    stopped_by: StoppedBy | Interruption | None = None
    checks_passed: bool | None = None
    falls_short: bool = False  # of the verdict that was required, or of the goal
    answer: str | None = None  # None if the model was stopped, or its last words do not fit the schema
