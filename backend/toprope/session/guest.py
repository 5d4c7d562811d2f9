"""What a hosted session knows of its guest, derived from the log."""

from collections.abc import Sequence
from typing import NamedTuple

from toprope.errors import TopropeError
from toprope.events.conversation import Called, News, Prompt, Replied, Result
from toprope.events.format import Event
from toprope.events.guest import Briefed, Handed, Hosted, ThinkingDropped
from toprope.events.messages import Content, Text, ToolCall
from toprope.events.permissions import Decision
from toprope.session.conversation import as_told, tagged
from toprope.text import code

# A guest that is killed in mid-call may keep no trace of that call.
_CUT_OFF = "Your call {call} was interrupted. It may have had part of its effect: look before you repeat it."


class _Owed(NamedTuple):
    blocks: Sequence[Content]
    typed: Sequence[Content] = ()  # the user's own words, if they began a turn


def impossible_under(guest: str, wish: str) -> TopropeError:
    """For a wish that needs the conversation in our own hands."""
    return TopropeError(
        f"{wish} is not possible in a hosted session, since {guest} keeps the conversation itself. "
        "Undo and rewinding the files work, and a new session starts afresh."
    )


class GuestFacts:
    def __init__(self) -> None:
        self.name = ""  # empty where Toprope's own loop drives
        self.session = ""  # the guest's id for it
        self.briefings: dict[str, str] = {}  # by the opening of each conversation
        self.stale_thinking: set[str] = set()
        self._owed: list[_Owed] = []  # the prompts and news that it has not heard
        self._is_own = False
        self._titles: dict[str, str] = {}  # of the calls of its last reply, unless they were kept from it

    @property
    def owed_blocks(self) -> int:
        """As `Handed` counts them, which is with those that `next_prompt` leaves out."""
        return sum(len(owed.blocks) for owed in self._owed)

    def next_prompt(self) -> list[Content]:
        """A message whose turn failed, and which the user has sent again, is in it once."""
        prompt: list[Content] = []
        for index, owed in enumerate(self._owed):
            again = (later for later in self._owed[index + 1 :] if owed.typed and later.typed == owed.typed)
            repeated = [block for later in again for block in later.blocks]
            prompt += (block for block in owed.blocks if block not in repeated)
        return prompt

    def refuse(self, wish: str) -> None:
        if self.name:
            raise impossible_under(self.name, wish)

    def apply(self, event: Event) -> None:
        match event:
            case Hosted():
                self.name = event.name
            case Prompt(agent="", local=False) if self.name:
                self._owed.append(_Owed(as_told(event), () if event.steering else event.content))
            case Prompt(agent="", local=False):
                self._is_own, self._owed = True, []
            case News(agent="") if not self._is_own:  # some comes before it is known who will drive
                self._owe_news(event.text)
            case Handed():
                self.session, heard = event.guest_session, event.blocks
                while self._owed and heard > 0:
                    heard -= len(self._owed.pop(0).blocks)
            case Briefed():
                self.briefings[event.opening] = event.text
            case ThinkingDropped():
                self.stale_thinking.update(event.digests)
            case Replied(agent="", is_step=True) if self.name:
                self._titles = {block.id: block.name for block in event.blocks if isinstance(block, ToolCall)}
            case Called() if event.call_id in self._titles:
                self._titles[event.call_id] = event.title
            case Decision(allowed=False):
                self._titles.pop(event.call_id, None)
            case Result(interrupted=True) if title := self._titles.get(event.call_id):
                self._owe_news(_CUT_OFF.format(call=code(title[:1000])))

    def _owe_news(self, text: str) -> None:
        self._owed.append(_Owed([Text(text=tagged(text))]))
