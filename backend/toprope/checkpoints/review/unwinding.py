"""Working out what an undo, a revert or a redo makes of each file, and copying both sides. All of it blocks."""

from collections.abc import Iterable
from dataclasses import replace

from toprope.checkpoints.capture.checkpoints import Checkpoints
from toprope.checkpoints.review.dependents import last_copies
from toprope.checkpoints.review.file_history import FileHistory
from toprope.checkpoints.review.merging import Collision, merge
from toprope.checkpoints.review.present import Present
from toprope.checkpoints.review.renames import find_moves, find_renames
from toprope.checkpoints.review.restoring import Restored, copy_both
from toprope.checkpoints.review.weave import Scope
from toprope.checkpoints.store.content import FileState, NoCopyError, load
from toprope.checkpoints.wording import names
from toprope.events.files import FileDelta, Place, blob_of

_UNSURE = (
    "it changed while a job or another session's command ran, so it may be yours; revert that file to take it back"
)


def unwind(present: Present, scope: Scope, paths: Iterable[str], hunk: Place | None = None) -> Restored:
    """With `scope.kept` it is an undo, which takes a new file whole or not at all."""
    checkpoints, result = present.checkpoints, Restored()
    for path in paths:
        history = present.history(path)
        if not hunk and (why := history.why_left(scope)):
            result.left[path] = why
        if not scope.unsure and history.is_unsure(replace(scope, unsure=True)) and not _is_folder(history):
            result.left[path] = _UNSURE
        try:
            if history.stands(scope):
                result.done[path] = _step_back(history, scope, hunk, checkpoints)
        except (Collision, NoCopyError) as reason:
            result.left[path] = str(reason)
    removals = [path for path, file in result.done.items() if blob_of(file.before) and not file.after]
    for path, why in last_copies(checkpoints, removals).items():
        result.give_up(path, why)
    ledger, turns = checkpoints.ledger, scope.turns or ()
    for new, old in find_moves(ledger, turns, checkpoints.shadow) if result.left else ():
        if new in result.done and old in result.left and old not in result.done:
            result.give_up(new, f"it holds what was in {names([old])}, which cannot be put back")
    for new, old in find_renames(ledger, turns, checkpoints.shadow, kept=scope.kept).items():
        # A rename goes back whole. Half of it would leave two files, or none.
        is_back = old in result.done and new in result.done and not result.done[new].after
        if not is_back and old in result.done and (new in result.left or new in result.done):
            result.give_up(new, result.left.get(new) or "it has been changed since")
            result.give_up(old, f"it was renamed to {names([new])}, which stays")
    return result


def wind_forward(present: Present, files: Iterable[FileDelta]) -> Restored:
    """Makes again what these deltas took back."""
    checkpoints, result = present.checkpoints, Restored()
    for file in files:
        try:
            now = present.state(file.path)
            target = merge(load(file.after, checkpoints.shadow), now, load(file.before, checkpoints.shadow))
            result.done[file.path] = copy_both(file.path, now, target, checkpoints)
        except (Collision, NoCopyError) as reason:
            result.left[file.path] = str(reason)
    return result


def _step_back(history: FileHistory, scope: Scope, hunk: Place | None, checkpoints: Checkpoints) -> FileDelta:
    if isinstance(history.present, NoCopyError):
        raise history.present
    target = history.without(scope, hunk)
    if scope.kept and target and history.present and history.is_made_by(scope):
        raise Collision("it has been changed since")
    return copy_both(history.path, history.present, target, checkpoints)


def _is_folder(history: FileHistory) -> bool:
    return isinstance(history.present, FileState) and history.present.is_folder
