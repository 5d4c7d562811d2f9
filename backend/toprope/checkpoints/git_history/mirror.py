"""A git folder as it was when last looked at: refs by their value, files in the shadow, objects in the vault."""

import hashlib
import os
import stat
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path
from threading import Event

from toprope.checkpoints.git_history.changed_files import GitFolderWatch
from toprope.checkpoints.git_history.entries import OBJECT, REF, EntryKind, GitPath, blob_in, kind_of, meaning
from toprope.checkpoints.git_history.formats import index_digest, packed_refs
from toprope.checkpoints.git_history.vault import Vault
from toprope.checkpoints.store.content import FileState, NoCopyError, store
from toprope.checkpoints.store.manifest import load_manifest, save_manifest
from toprope.checkpoints.store.retention import Retention
from toprope.checkpoints.store.shadow import Shadow
from toprope.checkpoints.store.working_files import WorkingFiles
from toprope.events.files import NO_COPY, name_of, path_named
from toprope.events.git_history import GitChange, GitDelta, GitMark

_LONGEST_REF = 1024


@dataclass(frozen=True)
class GitHistoryStore:
    workspace: Path
    shadow: Shadow
    retention: Retention
    secrets: Callable[[], Sequence[str]]
    closing: Event = field(default_factory=Event)  # the next session keeps what this one did not get to

    def folder_of(self, mark: GitMark) -> Path:
        return Path(os.path.normpath(self.workspace / path_named(mark.folder)))

    def entries_at(self, mark: GitMark) -> dict[str, str] | None:
        """None if the listing was pruned."""
        return found.entries if (found := load_manifest(self.shadow, mark.listing)) else None


class GitMirror:
    """For one thread at a time. `pointers` are files outside the folder that lead to it, as a linked worktree's."""

    def __init__(self, folder: Path, copies: GitHistoryStore, pointers: Iterable[str] = ()) -> None:
        self.folder, self._copies, self._pointers = folder, copies, tuple(pointers)
        self._name = name_of(Path(os.path.relpath(folder, copies.workspace)).as_posix())
        vault = copies.shadow.folder.with_name("history") / hashlib.sha256(self._name.encode()).hexdigest()[:12]
        self.vault = Vault(vault, folder, copies.retention.budget // 2)
        self.files = WorkingFiles(folder, copies.retention.budget // 4, copies.secrets)
        self.entries: dict[str, str] = {}
        self.uncovered: set[str] = set()  # there is no copy of these
        self._watch = GitFolderWatch(folder)
        self._loose: dict[str, str] = {}
        self._packed: dict[str, dict[str, str]] = {}  # by the file that holds them
        self._listing = ""
        self._pending: dict[str, bool] = {}  # seen, and not yet stored
        self._is_new = True

    @property
    def mark(self) -> GitMark:
        return GitMark(folder=self._name, listing=self._listing)

    def is_current(self) -> bool:
        """Whether an `update` is sure to find nothing."""
        return not (self._is_new or self._pending or self._pointers) and self._watch.is_quiet()

    def update(self) -> GitChange | None:
        """Takes in what has changed. None if that is nothing which an undo would put back."""
        self._pending |= self._watch.changes() | dict.fromkeys(self._pointers, True)
        if not self._pending and not self._is_new:
            return None
        start = self.mark
        with self._copies.retention.writing():
            found = self._read_pending()
            changed = {path: new for path, new in found.items() if meaning(new) != meaning(self.entries.get(path, ""))}
            if changed:
                self._listing = save_manifest(self._copies.shadow, self._listing, dict(sorted(changed.items())))
                self._copies.retention.hold([self._listing, *map(blob_in, changed.values())])
        old = {path: self.entries.pop(path, "") for path in changed}
        self.entries |= {path: entry for path, entry in changed.items() if entry}
        self._pending, self._is_new = {}, False
        return difference(start, old, self.mark, changed)

    def changed_at(self, path: str) -> float:
        """By the file system's clock. Nothing dates a deletion."""
        is_packed = path in self.entries and kind_of(path) is EntryKind.REF and path not in self._loose
        try:
            return (self.folder / (f"{GitPath.of(path).owner}packed-refs" if is_packed else path)).lstat().st_ctime
        except OSError:
            return 0

    def close(self) -> None:
        self._watch.close()

    def _read_pending(self) -> dict[str, str]:
        """An empty entry is for what is gone."""
        found, refs, objects = {}, set[str](), {}
        with self._copies.shadow.batch(sum(kind_of(path) is EntryKind.REFLOG for path in self._pending)) as put:
            for path, is_there in self._pending.items():
                self.uncovered.discard(path)
                if (kind := kind_of(path)) is EntryKind.OBJECT:
                    objects[path] = OBJECT if is_there else ""
                    continue
                try:
                    state = self.files.read(path) if is_there else None
                except NoCopyError:
                    self.uncovered.add(path)
                    found[path] = NO_COPY
                    continue
                if kind is EntryKind.PACKED_REFS:
                    refs |= self._read_packed(path, state)
                    found[path] = ""
                elif kind is EntryKind.REF:
                    self._loose[path] = _ref_entry(state) or _file_entry(kind, state, put)
                    if not self._loose[path]:
                        del self._loose[path]
                    refs.add(path)
                else:
                    found[path] = _file_entry(kind, state, put)
        for path in refs:
            packed = self._packed.get(f"{GitPath.of(path).owner}packed-refs", {})
            found[path] = self._loose.get(path) or packed.get(path, "")
        self._link(objects)
        return found | objects

    def _read_packed(self, path: str, state: FileState | None) -> set[str]:
        owner, old = GitPath.of(path).owner, self._packed.get(path, {})
        listed = packed_refs(state.data) if state else {}
        self._packed[path] = {owner + name: REF + target for name, target in listed.items()}
        return old.keys() | self._packed[path].keys()

    def _link(self, objects: dict[str, str]) -> None:
        present = {path for path, entry in objects.items() if entry}
        known = self.vault.names() if self._is_new else set()
        self.vault.retire((known | objects.keys()) - present)
        new = takewhile(lambda _: not self._copies.closing.is_set(), sorted(present - known))
        self.uncovered.update(self.vault.keep(new))


def difference(start: GitMark, old: dict[str, str], end: GitMark, new: dict[str, str]) -> GitChange | None:
    deltas, dropped_objects = [], False
    for path in sorted(old.keys() | new.keys()):
        before, after = old.get(path) or None, new.get(path) or None
        if OBJECT in (before, after):
            dropped_objects |= after is None
        elif meaning(before) != meaning(after):
            deltas.append(GitDelta(name=name_of(path), before=before, after=after))
    if not deltas and not dropped_objects:
        return None
    return GitChange(start=start, end=end, deltas=tuple(deltas), dropped_objects=dropped_objects)


def _ref_entry(state: FileState | None) -> str:
    """Empty for anything but one line of text, which is then copied like any file."""
    if not state or not stat.S_ISREG(state.mode) or len(state.data) > _LONGEST_REF:
        return ""
    text = state.data.decode(errors="replace").strip()
    return REF + text if text and text.isprintable() and "\ufffd" not in text else ""


def _file_entry(kind: EntryKind, state: FileState | None, put: Callable[[bytes], str]) -> str:
    if not state or state.is_folder:
        return ""
    version = store(state, put) or ""
    return f"{version} {index_digest(state.data)}" if kind is EntryKind.INDEX else version
