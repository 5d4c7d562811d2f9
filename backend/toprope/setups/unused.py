"""What was found and is not used, so that nothing is dropped in silence."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from toprope.errors import TopropeError
from toprope.policy.paths import within
from toprope.text import code


class Unused(NamedTuple):
    path: Path
    why: str  # a clause, which may be about a part of the file


def describe_unused(unused: Iterable[Unused], workspace: Path, most_files: int | None = None) -> list[str]:
    """One sentence of Markdown for each reason."""
    by_reason: dict[str, list[str]] = {}
    for path, why in dict.fromkeys(unused):
        by_reason.setdefault(" ".join(why.split()), []).append(code(within(path, workspace) or str(path)))
    lines = []
    for why, names in by_reason.items():
        shown = names[:most_files]
        more = f" and {len(names) - len(shown):,} more" if len(shown) < len(names) else ""
        lines.append(f"{', '.join(shown)}{more}: {why}.")
    return lines


def unreadable(path: Path, error: TopropeError | str) -> Unused:
    return Unused(path, str(error).replace(str(path), "it").rstrip("."))
