"""The session's changes as they are shown: file by file, and as a diff. All of it blocks."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache

from toprope.checkpoints.ledger import FileEvent
from toprope.checkpoints.review.file_history import FileHistory
from toprope.checkpoints.review.hunks import ChangedFile, Comparison, compare_history
from toprope.checkpoints.review.patch import patch
from toprope.checkpoints.review.present import Present
from toprope.checkpoints.review.weave import Scope
from toprope.checkpoints.store.content import FileState, NoCopyError, load
from toprope.events.files import FilesChanged, Kept, TakenBack
from toprope.events.record import storable


def changed_files(
    present: Present, turn: int | None, paths: Iterable[str], renames: Mapping[str, str]
) -> Iterator[ChangedFile]:
    scope, new_names = _scope(turn), {old: new for new, old in renames.items()}
    for path in not_taken_back(present, paths):
        if turn is None and _came_and_went(present, path):
            continue
        if path in new_names and is_rename(present, scope, path, new_names[path]):
            continue
        if path in renames and is_rename(present, scope, renames[path], path):
            yield _renamed(present, scope, renames[path], path)
        elif file := _changed(present, turn, path):
            yield file


def unified_diff(present: Present, turn: int | None, paths: Iterable[str], *, binary: bool) -> str:
    found = (compare_history(present.history(path), _scope(turn)) for path in paths)
    return "".join(patch(each, hidden=_is_hidden(present, each.path), binary=binary) for each in found if each)


def is_rename(present: Present, scope: Scope, old: str, new: str) -> bool:
    """Whether the one is still deleted, and the other still there, by the scope's doing."""
    gone, made = present.history(old), present.history(new)
    is_deleted = gone.present is None and (gone.stands(scope) or gone.stands(replace(scope, kept=False)))
    return is_deleted and isinstance(made.present, FileState) and made.is_made_by(scope)


def not_taken_back(present: Present, paths: Iterable[str]) -> Iterator[str]:
    """Leaves out each file whose only change was taken back, with no more since. It spares replaying thousands."""
    ledger, root = present.checkpoints.ledger, present.checkpoints.disk.root
    is_gone = cache(lambda folder: not os.path.lexists(root / folder))  # one look answers for all that it held
    for path in paths:
        if not _ends_taken_back(events := ledger.files[path]):
            yield path
        elif (version := events[-1].file.after) is None and is_gone(path.rpartition("/")[0]):
            continue
        elif not present.is_at(path, version):
            yield path


def awaits_review(present: Present, turn: int | None, path: str) -> bool:
    if _ends_kept(present.checkpoints.ledger.files[path], turn):  # it spares replaying the file
        return False
    return any(not file.kept for file in changed_files(present, turn, [path], {}))


def _ends_taken_back(events: Sequence[FileEvent]) -> bool:
    first, last = events[0], events[-1]
    return (
        isinstance(last.event, TakenBack)
        and (last.file.before, last.file.after) == (first.file.after, first.file.before)
        and not any(isinstance(each.event, FilesChanged) for each in events[1:])
    )


def _ends_kept(events: Sequence[FileEvent], turn: int | None) -> bool:
    """Whether the last event kept all that the turn, or the whole session, did to the file."""
    if not isinstance(last := events[-1].event, Kept) or last.hunk is not None:
        return False
    turns = (each.event.turn for each in events if isinstance(each.event, FilesChanged))
    return last.turn in (None, turn) or all(each == last.turn for each in turns)


def _came_and_went(present: Present, path: str) -> bool:
    """Whether the session only made the file, and somebody has deleted it since."""
    first, *later = present.checkpoints.ledger.files[path]
    return not (later or first.file.before or os.path.lexists(present.checkpoints.disk.root / path))


def _scope(turn: int | None) -> Scope:
    return Scope(None if turn is None else {turn}, kept=True)


def _changed(present: Present, turn: int | None, path: str) -> ChangedFile | None:
    scope, now = _scope(turn), present.history(path)
    history = as_left_by(turn, present, path) if turn is not None and now.why_left(scope) else now
    # A change that reverses a kept one leaves the file as it began, and is still to be reviewed.
    whole, pending = compare_history(history, scope), replace(scope, kept=False)
    is_kept = not history.stands(pending)
    comparison = whole if is_kept or (whole and history.is_text) else compare_history(history, pending)
    if not comparison:
        return None
    stretches = history.stretches(scope) if history.is_text else comparison.stretches(kept=is_kept)
    file = comparison.shown(stretches, hidden=_is_hidden(present, path))
    return replace(file, kept=is_kept, current=history is now, unsure=now.is_unsure(scope))


def as_left_by(turn: int, present: Present, path: str) -> FileHistory:
    events, shadow = present.checkpoints.ledger.files[path], present.checkpoints.shadow
    last = max(n for n, each in enumerate(events) if isinstance(each.event, FilesChanged) and each.event.turn == turn)
    try:
        return FileHistory(events[: last + 1], load(events[last].file.after, shadow), shadow)
    except NoCopyError as reason:
        return FileHistory(events[: last + 1], reason, shadow)


def _renamed(present: Present, scope: Scope, old: str, new: str) -> ChangedFile:
    gone, made, pending = present.history(old), present.history(new), replace(scope, kept=False)
    is_kept, hidden = not gone.stands(pending), _is_hidden(present, old) or _is_hidden(present, new)
    if is_kept and made.is_text and (comparison := compare_history(made, pending)):
        stretches = [stretch for stretch in made.stretches(scope) if not stretch.kept]
        shift, is_kept = 0, False
        for stretch in stretches:  # the kept lines are on both sides here
            stretch.place = stretch.place[1] + shift, stretch.place[1]
            shift += len(stretch.removed) - len(stretch.added)
    else:
        source = compare_history(gone, scope if is_kept else pending)
        assert source and isinstance(made.present, FileState)
        comparison = Comparison(new, source.before, made.present, source.has_copies)
        stretches = comparison.stretches(kept=is_kept)
    file = comparison.shown(stretches, hidden=hidden)
    return replace(file, kept=is_kept, renamed_from=storable(old), unsure=made.is_unsure(scope))


def _is_hidden(present: Present, path: str) -> bool:
    return present.checkpoints.hides(present.checkpoints.disk.root / path)
