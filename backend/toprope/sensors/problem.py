"""A diagnostic, from the editor or from a language server."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Problem:
    path: Path
    line: int  # from 1
    severity: str  # "error" or "warning"
    message: str


def new_problems(before: Iterable[Problem], after: Iterable[Problem]) -> list[Problem]:
    """Compares by message and not by line, since an edit moves the problems below it."""
    old = Counter((problem.path, problem.message) for problem in before)
    added = []
    for problem in after:
        old[problem.path, problem.message] -= 1
        if old[problem.path, problem.message] < 0:
            added.append(problem)
    return added
