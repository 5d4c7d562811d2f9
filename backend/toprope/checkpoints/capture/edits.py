"""Turns the bytes that an edit replaced into stored versions, with the modes and new folders that go with them."""

import stat
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

from toprope.checkpoints.capture.snapshot import Snapshot, Update
from toprope.checkpoints.store.content import FileState, NoCopyError, store
from toprope.checkpoints.store.shadow import Shadow
from toprope.checkpoints.store.working_files import WorkingFiles
from toprope.edits.change import FileChange
from toprope.events.files import NO_COPY, FileDelta, Version
from toprope.policy.paths import within

_KEPT_KINDS = (stat.S_IFREG, stat.S_IFLNK, stat.S_IFDIR)
_FEW_FILES, _FEW_BYTES = 8, 200_000


def is_small(changes: Sequence[FileChange]) -> bool:
    """Whether storing them takes about as long as starting a thread for it."""
    size = sum(len(data or b"") for change in changes for data in (change.before, change.after))
    return len(changes) <= _FEW_FILES and size <= _FEW_BYTES


def store_edit(changes: Sequence[FileChange], disk: WorkingFiles, shadow: Shadow, snapshot: Snapshot) -> Update:
    update = Update()

    def version(path: str, data: bytes | None, mode: int) -> Version:
        try:
            return None if data is None else store(FileState(mode, disk.check(data)), shadow.put)
        except NoCopyError as reason:
            update.skipped[path] = str(reason)
            return NO_COPY

    for change in changes:
        if change.before != change.after and stat.S_IFMT(change.mode or stat.S_IFREG) in _KEPT_KINDS:
            path = within(change.path, disk.root) or change.path.as_posix()
            mode = change.mode or _mode(change.path)
            before, after = (version(path, data, mode) for data in (change.before, change.after))
            update.deltas.append(FileDelta.of(path, before, after))
    update.deltas += _new_folders([change.path for change in changes if change.before is None], disk, snapshot)
    return update


def _mode(path: Path) -> int:
    """An edit keeps a file's mode, so the present one serves for both sides."""
    with suppress(OSError):
        if stat.S_ISREG(mode := path.lstat().st_mode):
            return mode
    return stat.S_IFREG | 0o644


def _new_folders(created: Collection[Path], disk: WorkingFiles, snapshot: Snapshot) -> list[FileDelta]:
    """Those that the snapshot does not know, and that hold nothing but what this edit created."""
    new, deltas = set(created), []
    for folder in sorted({parent for path in created for parent in path.parents} - new, reverse=True):
        path = within(folder, disk.root)
        with suppress(OSError):
            if path and path not in snapshot.entries and new.issuperset(folder.iterdir()):
                new.add(folder)
                deltas.append(FileDelta.of(path, None, f"{folder.lstat().st_mode:o}"))
    return deltas
