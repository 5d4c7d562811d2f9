"""Jupyter notebooks as cells. An edit rewrites the changed lines of a cell's source, and no other byte of the JSON."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from toprope.edits.encoding import with_lf
from toprope.edits.match import Replaced, replace_block
from toprope.errors import TopropeError
from toprope.text import without_escapes

_GAP = re.compile(r"[\s,:]*")
_HEADING, _OUTPUT = "\0", "\1\n"  # they stand in for what `read` shows besides sources, so that line numbers agree
_MAX_OUTPUT_LINES, _MAX_OUTPUT_WIDTH = 20, 200
_decode = json.JSONDecoder().raw_decode


@dataclass(frozen=True)
class Cell:
    kind: str
    source: str
    output: tuple[str, ...]
    start: int  # of the source's JSON value
    end: int


def parse(text: str) -> list[Cell] | None:
    """None if the text is not a notebook, and so must be handled as plain JSON."""
    try:
        if not isinstance(json.loads(text)["cells"], list):
            return None
        cells = [_cell(text, start) for _, start, _ in _values(text, _members(text, text.index("{"))["cells"][1])]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None
    return cells if cells and not any(_HEADING in cell.source for cell in cells) else None


def render(cells: list[Cell]) -> str:
    return "".join(
        f"[cell {number}: {cell.kind}]\n{cell.source}\n" + "".join(f"[out] {line}\n" for line in cell.output)
        for number, cell in enumerate(cells, start=1)
    )


def as_read(path: Path, text: str) -> str:
    """Any file's text, in the lines that `read` counts."""
    cells = parse(text) if path.suffix == ".ipynb" else None
    return with_lf(render(cells) if cells else text)


def replace_in_cells(text: str, cells: list[Cell], search: str, new: str, *, everywhere: bool) -> Replaced:
    view = "".join(f"{_HEADING}\n{cell.source}\n{_OUTPUT * len(cell.output)}" for cell in cells)
    try:
        done = replace_block(view, search, new, everywhere=everywhere)
    except TopropeError as error:
        said = str(error).replace(_HEADING, "[cell]").replace(_OUTPUT[0], "[out]")
        raise type(error)(f"{said}\nIn a notebook, a block lies within the source of one cell.") from error
    for cell, piece in reversed(list(zip(cells, done.text.split(_HEADING)[1:], strict=True))):
        source = piece.removesuffix(_OUTPUT * len(cell.output)).removeprefix("\n").removesuffix("\n")
        if source != cell.source:
            text = text[: cell.start] + _source_json(text, cell, source) + text[cell.end :]
    return replace(done, text=text)


def _source_json(text: str, cell: Cell, source: str) -> str:
    old, escaped = text[cell.start : cell.end], text.isascii() and bool(re.search(r"\\u(?!00[01])", text))
    if not old.startswith("["):
        return json.dumps(source, ensure_ascii=escaped)
    items = list(_values(old, 0))
    spelling = {value: old[start:end] for value, start, end in items}
    lines = [spelling.get(line) or json.dumps(line, ensure_ascii=escaped) for line in re.findall(r".*\n|.+", source)]
    if not lines:
        return "[]"
    opening, closing = (old[: items[0][1]], old[items[-1][2] :]) if items else ("[", "]")
    between = old[items[0][2] : items[1][1]] if len(items) > 1 else "," + (opening[1:] or " ")
    return opening + between.join(lines) + closing


def _cell(text: str, start: int) -> Cell:
    fields = _decode(text, start)[0]
    lines: list[str] = []
    for output in fields.get("outputs", ()):
        data = output.get("data", {})
        said = "".join(output.get("text") or data.get("text/plain", "")) or "\n".join(output.get("traceback", ()))
        lines += without_escapes(said).splitlines() + [f"({kind})" for kind in data if kind.startswith("image/")]
    kept = [line[:_MAX_OUTPUT_WIDTH] for line in lines[:_MAX_OUTPUT_LINES]]
    if len(lines) > len(kept):
        kept.append(f"({len(lines) - len(kept)} more lines)")
    _, begin, end = _members(text, start)["source"]
    return Cell(str(fields["cell_type"]), "".join(fields["source"]), tuple(kept), begin, end)


def _members(text: str, start: int) -> dict[object, tuple[object, int, int]]:
    values = list(_values(text, start))
    return {key[0]: value for key, value in zip(values[::2], values[1::2], strict=True)}


def _values(text: str, start: int) -> Iterator[tuple[object, int, int]]:
    """Each value, with its span, in the valid JSON array or object at `start`. Keys count as values."""
    end = start + 1
    while (gap := _GAP.match(text, end)) and text[gap.end()] not in "]}":
        value, end = _decode(text, gap.end())
        yield value, gap.end(), end
