"""A changed file as it is shown for review. No I/O."""

import hashlib
import os
import stat
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from toprope.checkpoints.review.file_history import FileHistory
from toprope.checkpoints.review.lines import LineEdit, apply, compare, joined, split
from toprope.checkpoints.review.weave import Scope, Stretch
from toprope.checkpoints.store.content import FileState, NoCopyError
from toprope.events.record import storable

FileStatus = Literal["added", "modified", "deleted"]
Withheld = Literal["binary", "hidden", "unsaved"]


@dataclass(frozen=True)
class Hunk:
    """Lines count from 1 and keep their endings. With no lines on a side, its start is the line that follows."""

    id: str  # stays the same when other hunks are kept or reverted
    before_start: int
    after_start: int
    removed: tuple[str, ...]
    added: tuple[str, ...]
    kept: bool


@dataclass(frozen=True)
class ChangedFile:
    """`before` and `after` differ by the hunks alone."""

    path: str
    status: FileStatus
    added: int = 0
    removed: int = 0
    before: str | None = None  # empty for a file that is absent; None if withheld
    after: str | None = None
    hunks: tuple[Hunk, ...] = ()
    kept: bool = False
    withheld: Withheld | None = None
    current: bool = True  # False if `after` is the file as the turn left it, because later work overlaps
    unsure: bool = False
    renamed_from: str | None = None
    mode_before: str | None = None  # as `chmod` takes them; given only if they differ
    mode_after: str | None = None


@dataclass(frozen=True)
class Comparison:
    """Two states of a file that differ by the session's changes alone."""

    path: str
    before: FileState | None
    after: FileState | None
    has_copies: bool = True  # without them, the two states say only whether something was there

    @property
    def withheld(self) -> Withheld | None:
        if not self.has_copies:
            return "unsaved"
        return "binary" if b"\0" in data_of(self.before) or b"\0" in data_of(self.after) else None

    def stretches(self, *, kept: bool = False) -> list[Stretch]:
        """From the two texts alone."""
        old, found, shift = split(data_of(self.before)), [], 0
        for start, end, lines in compare(old, split(data_of(self.after))):
            found.append(Stretch((start, start + shift), kept, [], old[start:end], list(lines)))
            shift += len(lines) - (end - start)
        return found

    def shown(self, stretches: Sequence[Stretch], *, hidden: bool) -> ChangedFile:
        file = ChangedFile(
            storable(self.path), "added" if self.before is None else "deleted" if self.after is None else "modified"
        )
        if self.before and self.after and self.before.mode != self.after.mode:
            file = replace(
                file, mode_before=f"{self.before.mode & 0o7777:o}", mode_after=f"{self.after.mode & 0o7777:o}"
            )
        if withheld := "hidden" if hidden else self.withheld:
            return replace(file, withheld=withheld)
        hunks = tuple(
            Hunk(hunk_id(self.path, s), s.place[0] + 1, s.place[1] + 1, _texts(s.removed), _texts(s.added), s.kept)
            for s in stretches
            if s.removed or s.added
        )
        edits = (LineEdit(s.place[1], s.place[1] + len(s.added), tuple(s.removed)) for s in stretches)
        return replace(
            file,
            added=sum(len(hunk.added) for hunk in hunks),
            removed=sum(len(hunk.removed) for hunk in hunks),
            before=joined(apply(split(data_of(self.after)), edits)).decode(errors="replace"),
            after=data_of(self.after).decode(errors="replace"),
            hunks=hunks,
        )


def compare_history(history: FileHistory, scope: Scope) -> Comparison | None:
    """The present beside what taking back the scope would make of it. None if no file differs."""
    if not history.stands(scope):
        return None
    present = history.present
    try:
        if isinstance(present, NoCopyError):
            raise present
        before, after = (None if side and side.is_folder else side for side in (history.without(scope), present))
    except NoCopyError:
        was_there = history.without_version(scope)
        outline = FileState(stat.S_IFREG | 0o644)
        return Comparison(history.path, outline if was_there else None, outline if present else None, has_copies=False)
    return None if before == after else Comparison(history.path, before, after)


def hunk_id(path: str, stretch: Stretch) -> str:
    numbers = [line.number for line in stretch.lines if line.present or line.removed] or stretch.place
    parts = [os.fsencode(path), repr(numbers).encode(), *stretch.removed, b"", *stretch.added]
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:12]


def data_of(state: FileState | None) -> bytes:
    return state.data if state else b""


def _texts(lines: Iterable[bytes]) -> tuple[str, ...]:
    return tuple(line.decode(errors="replace") for line in lines)
