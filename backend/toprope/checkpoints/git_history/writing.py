"""Writes refs and files into a git folder, under git's own locks and through no link. All of it blocks."""

import os
import stat
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress

from toprope.checkpoints.git_history.entries import OBJECT, REF, EntryKind, GitPath, heads, kind_of, version_of
from toprope.checkpoints.git_history.formats import without_refs
from toprope.checkpoints.git_history.mirror import GitMirror
from toprope.checkpoints.git_history.planning import GitPlan
from toprope.checkpoints.store.content import FileState, load
from toprope.checkpoints.store.shadow import Shadow
from toprope.errors import TopropeError
from toprope.system import disk

_NEEDED = ("refs/", "refs/heads/", "refs/tags/", "objects/", "objects/pack/", "objects/info/")
_LOCKED = (EntryKind.REF, EntryKind.INDEX, EntryKind.PACKED_REFS)


def carry_out(plan: GitPlan, mirror: GitMirror, shadow: Shadow, first: Collection[str]) -> None:
    """Moves whatever fails to `left`. `first` is what the folder held before the changes that are taken back."""
    removals = [path for path, target in plan.targets.items() if target is None]
    _unpack(plan, [path for path in removals if kind_of(path) is EntryKind.REF], mirror)
    # Removals make way for the rest, and a reflog is written once its ref is known to be.
    order = sorted(plan.targets, key=lambda path: (bool(plan.targets[path]), kind_of(path) is EntryKind.REFLOG, path))
    for path in order:
        if path in plan.targets:
            try:
                _write(path, plan.targets[path], mirror, shadow)
            except (OSError, TopropeError) as error:
                plan.leave(path, _reason(error))
    if "HEAD" in plan.targets and plan.targets["HEAD"] is None:
        _remove_repository(mirror, first)
    for head in heads({path: target for path, target in plan.targets.items() if target}):
        owner = GitPath.of(head).owner
        for name in () if "worktrees/" in owner else _NEEDED:
            with suppress(OSError, TopropeError), disk.enter(mirror.folder / owner / name, create=True):
                pass


def _write(path: str, target: str | None, mirror: GitMirror, shadow: Shadow) -> None:
    if target and target.startswith(REF):
        content: FileState | None = FileState(stat.S_IFREG | 0o644, f"{target.removeprefix(REF)}\n".encode())
    else:
        content = load(target and version_of(target), shadow)
    with disk.enter(mirror.folder, create=True), _locked(path, mirror):
        if content:
            _remove_empty(path, mirror)
            mirror.files.write(path, content)
        else:
            with suppress(FileNotFoundError):
                mirror.files.remove(path)
    if not content and not path.startswith("/"):
        _remove_emptied_above(path, mirror)


def _remove_emptied_above(path: str, mirror: GitMirror) -> None:
    """An empty `rebase-merge` would tell git that a rebase is under way."""
    with suppress(OSError, TopropeError):
        while (path := path.rpartition("/")[0]) and GitPath.of(f"{path}/").name not in _NEEDED:
            with disk.enter((mirror.folder / path).parent, start=mirror.folder) as parent:
                parent.remove_folder(path.rpartition("/")[2])


def _unpack(plan: GitPlan, refs: list[str], mirror: GitMirror) -> None:
    by_owner = defaultdict(set)
    for owner, name in map(GitPath.of, refs):
        by_owner[owner].add(name)
    for owner, names in by_owner.items():
        try:
            with _locked(path := f"{owner}packed-refs", mirror):
                if (old := mirror.files.read(path)) and (data := without_refs(old.data, names)) != old.data:
                    mirror.files.write(path, FileState(old.mode, data))
        except (OSError, TopropeError) as error:
            for name in names:
                plan.leave(owner + name, _reason(error))


@contextmanager
def _locked(path: str, mirror: GitMirror) -> Iterator[None]:
    if kind_of(path) not in _LOCKED:
        yield
        return
    lock = mirror.folder / f"{path}.lock"
    with disk.enter(lock.parent, start=mirror.folder, create=True) as folder:
        try:
            folder.create(lock.name, b"", durable=False)
        except FileExistsError:
            raise TopropeError(f"git has locked it; if no git is running, delete {lock} and try again") from None
        try:
            yield
        finally:
            folder.remove(lock.name)


def _remove_repository(mirror: GitMirror, first: Collection[str]) -> None:
    """What is left of one that the turn made. An object goes only if the vault has it."""
    for folder, _, names in os.walk(mirror.folder):
        for path in [(mirror.folder / folder / name).relative_to(mirror.folder).as_posix() for name in names]:
            is_new = mirror.entries.get(path) == OBJECT and path not in first and mirror.vault.has(path)
            if is_new or (not first and kind_of(path) in (EntryKind.NOISE, EntryKind.PACKED_REFS)):
                with suppress(OSError, TopropeError):
                    mirror.files.remove(path)
    _remove_empty("", mirror)


def _remove_empty(path: str, mirror: GitMirror) -> None:
    """The folder at this path, if it holds nothing but folders."""
    top = mirror.folder / path
    for folder, _, _ in os.walk(top, topdown=False) if top.resolve() == top else ():
        with suppress(OSError, TopropeError), disk.enter((top / folder).parent) as parent:
            parent.remove_folder((top / folder).name)


def _reason(error: Exception) -> str:
    return f"it cannot be written ({error.strerror})" if isinstance(error, OSError) else str(error)
