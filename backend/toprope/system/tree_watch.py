"""One watch on a whole tree, for systems without inotify: FSEvents on macOS, and directory changes on Windows.

Their events come late, but in order. So to learn all that has happened, this makes and removes an empty folder, the
barrier, and reads on until that shows. The barrier lies in the tree, since two watches keep no order between them.
"""

import os
import sys
import time
from collections.abc import Generator
from contextlib import closing
from pathlib import Path

from toprope.system.inotify import FolderEvent
from toprope.system.lookalikes import folded

_BARRIER = ".toprope-barrier-"
_PATIENCE = 2.0  # seconds for the barrier to show
# macOS may drop events in a burst, and watchfiles does not pass on its warning.
_BURST = 100


class TreeWatch:
    """It stands in for `inotify.Watches`. Once watching has failed, `add` answers False."""

    is_instant = False

    def __init__(self, root: Path) -> None:
        self._root = root
        self._batches: Generator[set[FolderEvent] | None, None, None] | None = None
        self._has_ended = False

    def add(self, folder: str) -> bool:
        return self._batches is not None

    def remove(self, folder: str) -> None:
        """No folder has a watch of its own."""

    def drain(self) -> set[FolderEvent] | None:
        """All that happened since the last call, or None if some may be lost. The first call starts the watch."""
        if self._has_ended:
            return set()
        try:
            events = self._read_to_barrier()
        except (OSError, RuntimeError, ValueError):  # a root that is read-only or gone, or a name that is not Unicode
            self.close()
            return None
        return None if events is None or len(events) > _BURST or _has_two_spellings(events) else events

    def close(self) -> None:
        if self._batches:
            self._batches.close()
        self._batches, self._has_ended = None, True

    def _read_to_barrier(self) -> set[FolderEvent] | None:
        if self._batches is None:
            self._batches = _batches(self._root)
            next(self._batches)
        barrier = self._root / f"{_BARRIER}{os.urandom(6).hex()}"
        barrier.mkdir()
        barrier.rmdir()
        events, deadline, has_shown = set[FolderEvent](), time.monotonic() + _PATIENCE, False
        while not has_shown:
            if time.monotonic() > deadline:
                raise TimeoutError
            if (batch := next(self._batches)) is None:  # the barrier may be among the lost
                return None
            has_shown = any(event.name == barrier.name for event in batch)
            events |= {event for event in batch if not event.name.startswith(_BARRIER)}
        return events


def _batches(root: Path) -> Generator[set[FolderEvent] | None, None, None]:
    """Each is what has come since the last, or None if the system says that some are lost."""
    if sys.platform == "win32":
        from toprope.system import windows_changes

        yield from windows_changes.batches(root)
    else:
        import watchfiles  # not at the top: Linux never needs it here

        watch = watchfiles.watch(
            root,
            watch_filter=None,
            step=1,
            debounce=1,
            rust_timeout=1,
            yield_on_timeout=True,
            force_polling=False,
            ignore_permission_denied=True,
        )
        with closing(watch):
            for changes in watch:
                batch = set()
                for change, path in changes:
                    folder, _, name = Path(path).relative_to(root).as_posix().rpartition("/")
                    if name != ".":
                        batch.add(FolderEvent(folder, name, replaced=change != watchfiles.Change.modified))
                yield batch


def _has_two_spellings(events: set[FolderEvent]) -> bool:
    """After `mv a A`, a volume that ignores case still finds `a`. Only a listing shows which name is there."""
    paths = {f"{event.folder}/{event.name}" for event in events}
    return len(set(map(folded, paths))) < len(paths)
