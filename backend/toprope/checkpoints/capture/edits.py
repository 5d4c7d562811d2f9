"""Turns the bytes that an edit replaces into stored versions, with the modes and new folders that go with them."""

import asyncio
import stat
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from toprope.checkpoints.capture.snapshot import Snapshot, Update
from toprope.checkpoints.store.content import FileState, NoCopyError, store
from toprope.checkpoints.store.retention import Retention
from toprope.checkpoints.store.shadow import Shadow
from toprope.checkpoints.store.working_files import WorkingFiles
from toprope.edits.change import FileChange
from toprope.events.files import NO_COPY, FileDelta, Version
from toprope.policy.paths import within
from toprope.system.uncancelled import to_the_end

T = TypeVar("T")
_KEPT_KINDS = (stat.S_IFREG, stat.S_IFLNK, stat.S_IFDIR)
_FEW_FILES, _FEW_BYTES = 8, 200_000


class EditStore:
    """An edit comes here twice: as it is meant, before it is written, and then as it turned out."""

    def __init__(self, disk: WorkingFiles, shadow: Shadow, retention: Retention, snapshot: Snapshot) -> None:
        self._disk, self._shadow, self._retention, self._snapshot = disk, shadow, retention, snapshot
        self._blobs: dict[bytes, str] = {}  # of the edit that is under way

    async def run(self, changes: Sequence[FileChange], storing: Callable[[], T]) -> T:
        """In a thread, unless that would take longer than the storing itself."""
        size = sum(len(data or b"") for change in changes for data in (change.before, change.after))
        if len(changes) <= _FEW_FILES and size <= _FEW_BYTES and not self._retention.is_busy:
            return storing()
        return await to_the_end(asyncio.to_thread(storing))

    def store(self, changes: Sequence[FileChange]) -> Update:
        """It blocks."""
        update = Update()
        with self._retention.writing():
            for change in changes:
                if change.before != change.after and stat.S_IFMT(change.mode or stat.S_IFREG) in _KEPT_KINDS:
                    update.deltas.append(self._delta(change, update.skipped))
        update.deltas += self._new_folders([change.path for change in changes if change.before is None])
        return update

    def end_edit(self) -> None:
        self._blobs.clear()

    def _delta(self, change: FileChange, skipped: dict[str, str]) -> FileDelta:
        path, mode = within(change.path, self._disk.root) or change.path.as_posix(), change.mode or _mode(change.path)

        def version(data: bytes | None) -> Version:
            try:
                return None if data is None else store(FileState(mode, self._disk.check(data)), self._put)
            except NoCopyError as reason:
                skipped[path] = str(reason)
                return NO_COPY

        return FileDelta.of(path, version(change.before), version(change.after))

    def _put(self, data: bytes) -> str:
        if data not in self._blobs:
            blob = self._shadow.put(data)
            self._retention.hold([blob])
            self._blobs[data] = blob
        return self._blobs[data]

    def _new_folders(self, created: Collection[Path]) -> list[FileDelta]:
        """Those that the snapshot does not know, and that hold nothing but what this edit created."""
        new, deltas = set(created), []
        for folder in sorted({parent for path in created for parent in path.parents} - new, reverse=True):
            path = within(folder, self._disk.root)
            with suppress(OSError):
                if path and path not in self._snapshot.entries and new.issuperset(folder.iterdir()):
                    new.add(folder)
                    deltas.append(FileDelta.of(path, None, f"{folder.lstat().st_mode:o}"))
        return deltas


def _mode(path: Path) -> int:
    """An edit keeps a file's mode, so the present one serves for both sides."""
    with suppress(OSError):
        if stat.S_ISREG(mode := path.lstat().st_mode):
            return mode
    return stat.S_IFREG | 0o644
