"""What stands in for the composer while the user is asked something. Each has its own text, and starts empty."""

import asyncio
from collections.abc import Callable, Mapping
from typing import Generic, TypeVar

from prompt_toolkit.application import get_app
from prompt_toolkit.filters import Condition
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.key_binding import KeyBindings
from prompt_toolkit.layout import FormattedTextControl, HSplit, Window
from prompt_toolkit.widgets import TextArea

from toprope.display.plain import inert

T = TypeVar("T")
_PICKER_ROWS = 8


class Dialog(Generic[T]):
    """Esc and Ctrl-C end it with None."""

    def __init__(self, prompt: str, *, is_secret: bool = False) -> None:
        self.result: asyncio.Future[T | None] = asyncio.get_running_loop().create_future()
        self.field = TextArea(prompt=[("bold", prompt)], password=is_secret, dont_extend_height=True)
        self.keys = self.field.control.key_bindings = KeyBindings()
        self.keys.add("escape")(lambda _: self.finish(None))
        self.keys.add("c-c")(lambda _: self.finish(None))
        self.keys.add("enter")(lambda _: self.on_enter())
        below = Window(FormattedTextControl(self.below), dont_extend_height=True)
        self.container = HSplit([self.field, below])

    def on_enter(self) -> None:
        pass

    def below(self) -> StyleAndTextTuples:
        return []

    def finish(self, result: T | None) -> None:
        if not self.result.done():
            self.result.set_result(result)


class TextField(Dialog[str]):
    def on_enter(self) -> None:
        if text := self.field.text.strip():
            self.finish(text)


class KeyChoice(Dialog[str]):
    """Ends at once with one of the keys."""

    def __init__(self, prompt: str, meanings: Mapping[str, str]) -> None:
        super().__init__(prompt)
        self._meanings = meanings
        self.keys.add("<any>")(lambda event: self.finish(event.data) if event.data in meanings else None)

    def below(self) -> StyleAndTextTuples:
        return _legend(self._meanings)


class Approval(TextField):
    """Ends with a line of text. No letter answers before Enter, since "a" may be the start of "a test first"."""

    def __init__(self, *, offers_always: bool, next_mode: Callable[[], None]) -> None:
        super().__init__("Allow? ")
        self._offers_always = offers_always
        is_empty = Condition(lambda: not self.field.text)
        self.keys.add("c-y", filter=is_empty)(lambda _: self.finish("yes"))
        self.keys.add("c-n", filter=is_empty)(lambda _: self.finish("no"))
        self.keys.add("s-tab")(lambda _: next_mode())

    def below(self) -> StyleAndTextTuples:
        always = {"a": "always"} if self._offers_always else {}
        typed = _legend({"y": "yes", **always, "n": "no", "or": "what to do instead, then Enter"})
        return [
            *typed,
            ("", "\n"),
            *_legend({"Ctrl-Y": "yes", "Ctrl-N": "no", "Shift-Tab": "next mode", "Esc": "stop"}),
        ]


class Picker(Dialog[T]):
    """A list that narrows as the user types."""

    def __init__(self, prompt: str, labels: Mapping[T, str], current: T | None = None) -> None:
        super().__init__(f"{prompt} ")
        self._labels = {value: inert(label).replace("\n", " ") for value, label in labels.items()}
        self._matches = list(labels)
        self._row = self._matches.index(current) if current is not None and current in labels else 0
        self.field.buffer.on_text_changed += self._narrow
        self.keys.add("up")(lambda _: self._move(-1))
        self.keys.add("down")(lambda _: self._move(1))

    def on_enter(self) -> None:
        if self._matches:
            self.finish(self._matches[self._row])

    def below(self) -> StyleAndTextTuples:
        first = max(0, self._row + 1 - _PICKER_ROWS)
        rows: StyleAndTextTuples = [
            ("bold ansicyan", f"\u203a {self._labels[value]}\n")
            if row == self._row
            else ("", f"  {self._labels[value]}\n")
            for row, value in enumerate(self._matches[first : first + _PICKER_ROWS], first)
        ]
        place = f"{self._row + 1} of {len(self._matches)}" if self._matches else "Nothing matches"
        return [*rows, *_legend({"Enter": "choose", "Esc": "back", "": place})]

    def _move(self, step: int) -> None:
        self._row = (self._row + step) % max(1, len(self._matches))

    def _narrow(self, _: object) -> None:
        words = self.field.text.lower().split()
        self._matches = [value for value, label in self._labels.items() if all(word in label.lower() for word in words)]
        self._row = 0


def _legend(meanings: Mapping[str, str]) -> StyleAndTextTuples:
    """In a narrow window it takes more rows, and parts no key from its meaning."""
    legend: StyleAndTextTuples = []
    room = width = get_app().output.get_size().columns
    for key, meaning in meanings.items():
        if (size := len(f"{key} {meaning}  ")) > room:
            legend.append(("", "\n"))
            room = width
        legend += [("bold", key), ("dim", f" {meaning}  ")]
        room -= size
    return legend
