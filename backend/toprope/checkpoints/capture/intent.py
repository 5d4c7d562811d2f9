"""What an edit is about to write, so that a kill between the writing and the log leaves it possible to undo."""

import stat
from contextlib import suppress

from toprope.checkpoints.ledger import Ledger
from toprope.checkpoints.store.content import FileState, NoCopyError, load
from toprope.checkpoints.store.shadow import Shadow
from toprope.checkpoints.store.working_files import WorkingFiles
from toprope.edits.change import FileChange
from toprope.events.files import FileDelta, FilesChanged


class Intent:
    """One file for a session, whose calls write one at a time."""

    def __init__(self, shadow: Shadow, session: str, *, is_copy: bool) -> None:
        self._shadow, self._path, self._is_copy = shadow, shadow.folder / f"intent-{session}", is_copy

    def write(self, edit: FilesChanged) -> None:
        self._path.write_bytes(edit.model_dump_json().encode())

    def read(self) -> FilesChanged | None:
        try:
            return FilesChanged.model_validate_json(self._path.read_bytes())
        except (OSError, ValueError):  # if it was cut short, no file had been touched
            return None

    def clear(self) -> None:
        """A copy of the session, as `toprope diff` opens, leaves it: the real log has yet to get the edit."""
        if not self._is_copy:
            with suppress(OSError):
                self._path.unlink()

    def unlogged(self, edit: FilesChanged, disk: WorkingFiles, ledger: Ledger) -> list[FileChange]:
        """What of it reached the disk, but not the log."""
        changes = []
        for delta in edit.files:
            with suppress(NoCopyError):
                before, after = load(delta.before, self._shadow), load(delta.after, self._shadow)
                if not _is_logged(edit, delta, ledger) and disk.read(delta.path) != before:
                    mode = _mode(before, after)
                    changes.append(FileChange(disk.root / delta.path, _data(before), _data(after), mode))
        return changes


def _data(state: FileState | None) -> bytes | None:
    return state.data if state else None


def _mode(before: FileState | None, after: FileState | None) -> int | None:
    """None for a new file, whose mode was not known until it was made."""
    if before:
        return before.mode
    return after.mode if after and not stat.S_ISREG(after.mode) else None


def _is_logged(edit: FilesChanged, delta: FileDelta, ledger: Ledger) -> bool:
    events = (each.event for each in ledger.files.get(delta.path, ()))
    return any(
        isinstance(each, FilesChanged) and (each.turn, each.call_id) == (edit.turn, edit.call_id) for each in events
    )
