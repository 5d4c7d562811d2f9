"""Which files of a git folder came, went or changed. While nothing does, asking is one read from the kernel."""

import os
from collections import defaultdict
from pathlib import Path

from toprope.checkpoints.git_history.entries import EntryKind, kind_of
from toprope.system.inotify import FolderEvent, Watches
from toprope.system.paths import Stamp, identity, is_folder, stamp
from toprope.workspace.fingerprint import fingerprint, settled

_UNSETTLED, _IMMUTABLE = -1, -2


class GitFolderWatch:
    def __init__(self, root: Path) -> None:
        self._root, self._identity = root, identity(root)
        self._watches = Watches(root)
        self._files: dict[str, dict[str, int]] = {}  # by folder: each path with its fingerprint
        self._inner: dict[str, set[str]] = defaultdict(set)
        self._watched: set[str] = set()
        self._unwatched = {""}
        self._stamps: dict[str, Stamp | None] = {}  # of unwatched folders that hold only objects
        self._events: set[FolderEvent] | None = set()  # since the last `changes`; None if the kernel lost track

    def is_quiet(self) -> bool:
        """Whether `changes` is sure to be empty. It lists no folder."""
        self._take_events()
        return self._events == set() and not self._unwatched

    def changes(self) -> dict[str, bool]:
        """Each path, with whether a file is there now. The first call gives them all."""
        changed: dict[str, bool] = {}
        self._take_events()
        events, self._events = self._events, set()
        if events is None:
            self._identity = identity(self._root)
            self._forget("", changed)
            self._unwatched, events = {""}, set()
        touched = {f"{event.folder}/{event.name}".lstrip("/") for event in events}
        for path in touched & self._files.keys():  # the name may be another folder's by now
            self._forget(path, changed)
        for folder in sorted({event.folder for event in events} | self._unwatched):
            if not folder or folder in self._files:
                self._list(folder, touched, changed)
        return changed

    def close(self) -> None:
        self._watches.close()

    def _take_events(self) -> None:
        new = self._watches.drain()
        if new is None or self._identity != identity(self._root):
            self._events = None
        elif self._events is not None:
            self._events |= new

    def _list(self, folder: str, touched: set[str], changed: dict[str, bool]) -> None:
        if not is_folder(place := self._root / folder):
            self._forget(folder, changed)
            self._unwatched.add("")
            return
        is_followed = folder in self._watched
        if is_followed or self._watches.add(folder):
            self._watched.add(folder)
            self._unwatched.discard(folder)
        else:
            self._unwatched.add(folder)
        known, files, inner, now = self._files.setdefault(folder, {}), {}, set(), stamp(place)
        if self._stamps.get(folder) == now:
            return
        try:
            with os.scandir(place) as found:
                for entry in found:
                    path = f"{folder}/{entry.name}" if folder else entry.name
                    if entry.is_dir(follow_symlinks=False):
                        inner.add(path)
                    elif is_followed and path in known and path not in touched:
                        files[path] = known[path]
                    elif (mark := _mark(path, entry)) is not None:
                        files[path] = mark
                        if mark == _UNSETTLED or mark != known.get(path) or path in touched:
                            changed[path] = True
            if not inner and set(files.values()) == {_IMMUTABLE} and settled(place.lstat()):
                self._stamps[folder] = now
        except OSError:  # what cannot be listed is not gone, so look again next time
            self._watched.discard(folder)
            self._watches.remove(folder)
            self._unwatched.add(folder)
            return
        changed |= dict.fromkeys(known.keys() - files.keys(), False)
        for path in self._inner[folder] - inner:
            self._forget(path, changed)
        self._files[folder], self._inner[folder] = files, inner
        for path in inner - self._files.keys():
            self._list(path, touched, changed)

    def _forget(self, folder: str, changed: dict[str, bool]) -> None:
        changed |= dict.fromkeys(self._files.pop(folder, ()), False)
        self._watches.remove(folder)
        self._watched.discard(folder)
        self._unwatched.discard(folder)
        self._stamps.pop(folder, None)
        for path in self._inner.pop(folder, ()):
            self._forget(path, changed)


def _mark(path: str, entry: os.DirEntry[str]) -> int | None:
    kind = kind_of(path)
    if kind is EntryKind.OBJECT:
        return _IMMUTABLE if entry.is_file(follow_symlinks=False) else None
    if kind is EntryKind.NOISE or not (entry.is_symlink() or entry.is_file()):
        return None
    status = entry.stat(follow_symlinks=False)
    return fingerprint(status) if settled(status) else _UNSETTLED
