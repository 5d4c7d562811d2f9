"""Carrying the indentation that the model gave a block over to the indentation that the file has."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise

_TAB = 4

Reindent = Callable[[str], str]


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def reindenter(
    lines: Sequence[str], search: Sequence[str], replace: Sequence[str], around: str, *, whole: bool
) -> Reindent | None:
    """How the model's indentation maps to the file's, or None if `search` and the file's `lines` nest differently.

    `around` is the file near the block. `whole` says that the block starts where its first line does."""
    pairs = [(indent_of(given), indent_of(real)) for given, real in zip(search, lines, strict=True) if given.strip()]
    rest = pairs[1:] if search[0].strip() else pairs
    if not whole:
        return _mapping(rest, replace, around)
    # Models often begin a block at its first word, and give the other lines their true indentation.
    if search[0].strip() and not pairs[0][0] and pairs[0][1] and rest and all(given for given, _ in rest):
        if all(given == real for given, real in rest):
            return _mapping(rest, replace, around)
        return _mapping(pairs, replace, around) or _mapping(rest, replace, around)
    return _mapping(pairs, replace, around)


def _mapping(pairs: list[tuple[str, str]], replace: Sequence[str], around: str) -> Reindent | None:
    table = dict(pairs)
    levels = sorted({(_width(given), _width(real)) for given, real in pairs})
    if any(low[0] == high[0] or low[1] >= high[1] for low, high in pairwise(levels)):
        return None
    if all(given == real for given, real in pairs):
        return lambda indent: indent
    tabs = any("\t" in real for real in table.values()) if any(table.values()) else "\n\t" in around
    if len(levels) > 1:
        scale = (levels[1][1] - levels[0][1]) / (levels[1][0] - levels[0][0])
    else:  # one level shows a shift, but not how wide a level is on each side
        given_step = _step([next(iter(table)) + ".", *replace])
        real_step = _TAB if tabs else _step(around.split("\n"))
        given, real = levels[0]
        is_whole_levels = given_step and real_step and not given % given_step and not real % real_step
        scale = real_step / given_step if is_whole_levels else 1

    def reindent(indent: str) -> str:
        if indent in table:
            return table[indent]
        given, real = max((level for level in levels if level[0] <= _width(indent)), default=levels[0])
        width = max(0, real + round((_width(indent) - given) * scale))
        return "\t" * (width // _TAB) + " " * (width % _TAB) if tabs else " " * width

    return reindent


def _step(lines: Iterable[str]) -> int:
    """The commonest width of one level, or 0. Other widths align a continued line, and are no levels."""
    widths = [_width(indent_of(line)) for line in lines if line.strip()]
    steps = Counter(abs(high - low) for low, high in pairwise(widths))
    return max((step for step in (4, 2, 3) if steps[step]), key=steps.__getitem__, default=0)


def _width(indent: str) -> int:
    return len(indent.expandtabs(_TAB))
