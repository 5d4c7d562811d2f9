"""Which turns of a log still stand after its rewinds and refusals."""

from collections.abc import Iterable

from toprope.errors import NotFoundError
from toprope.events.conversation import News, Prompt, Replied
from toprope.events.format import Event
from toprope.events.session import RewindUndone, Rewound


def after_rewinds(events: Iterable[Event]) -> list[Event]:
    """The events that still belong to the conversation."""
    kept: list[Event] = []
    starts: dict[int, int] = {}
    earlier: list[tuple[list[Event], dict[int, int]]] = []
    for event in events:
        match event:
            case Rewound(turn=turn) if turn in starts:
                earlier.append((kept, starts))
                kept = _cut_at(kept, starts[turn])
                starts = {other: index for other, index in starts.items() if other < turn}
            case RewindUndone() if earlier:
                kept, starts = earlier.pop()
            case Prompt(agent="", local=False, steering=False):
                starts[event.turn] = len(kept)
                earlier.clear()
        kept.append(event)
    return kept


def is_refused_reply(event: Event) -> bool:
    return isinstance(event, Replied) and event.stop == "refused" and event.is_step and not event.agent


def without_refused_turns(events: Iterable[Event]) -> list[Event]:
    """What a model may be sent. A turn that it has refused would have it refuse every later one too."""
    kept: list[Event] = []
    start = 0
    for event in events:
        if isinstance(event, Prompt) and not (event.agent or event.local or event.steering):
            start = len(kept)
        kept.append(event)
        if is_refused_reply(event):
            kept = _cut_at(kept, start)
    return kept


def _cut_at(events: list[Event], index: int) -> list[Event]:
    return [*events[:index], *(news for news in events[index:] if isinstance(news, News) and news.lasting)]


def require_turn(events: Iterable[Event], turn: int) -> None:
    if not any(isinstance(event, Prompt) and event.turn == turn > 0 for event in after_rewinds(events)):
        raise NotFoundError(f"This conversation has no turn {turn}.")
