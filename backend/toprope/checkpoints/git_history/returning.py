"""Takes changes to git back, be they a turn's or an undo's. All of it blocks."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from toprope.checkpoints.git_history.entries import OBJECT, REF, GitPath, checked_out
from toprope.checkpoints.git_history.mirror import GitHistoryStore, GitMirror
from toprope.checkpoints.git_history.planning import GitPlan, keep_out_planted, net_changes, plan_return
from toprope.checkpoints.git_history.writing import carry_out
from toprope.errors import TopropeError
from toprope.events.files import path_named
from toprope.events.git_history import GitChange
from toprope.system import disk
from toprope.system.paths import children


@dataclass
class GitReturn:
    """Paths are from the workspace, as in `.git/refs/heads/main`."""

    done: list[GitChange] = field(default_factory=list)
    left: dict[str, str] = field(default_factory=dict)  # path -> why
    objects: int = 0  # files of them that were put back

    @property
    def did_something(self) -> bool:
        return bool(self.done or self.objects)


def _from_workspace(folder: str, path: str) -> str:
    return Path(path_named(folder), path).as_posix()


def has_effect(changes: Sequence[GitChange]) -> bool:
    return any(change.dropped_objects for change in changes) or bool(net_changes(changes))


def take_back(
    copies: GitHistoryStore,
    changes: Sequence[GitChange],
    only: Collection[str] | None = None,
    earlier: Sequence[GitChange] = (),
) -> GitReturn:
    """`only` is what an earlier try left. `earlier` is what the session's commands did before these changes."""
    result = GitReturn()
    for folder in dict.fromkeys(change.start.folder for change in reversed(changes)):
        here, before = ([each for each in group if each.start.folder == folder] for group in (changes, earlier))
        try:
            _take_back(copies, here, only, before, result)
        except (OSError, TopropeError) as error:
            result.left[_from_workspace(folder, "")] = str(error)
    return result


def _take_back(
    copies: GitHistoryStore,
    changes: Sequence[GitChange],
    only: Collection[str] | None,
    earlier: Sequence[GitChange],
    result: GitReturn,
) -> None:
    start, net = changes[0].start, net_changes(changes)
    first, last = copies.entries_at(start), copies.entries_at(changes[-1].end)
    if first is None or last is None:
        raise TopropeError("its copy was pruned or is damaged")
    if only is not None and _from_workspace(start.folder, "") not in only:
        net = {path: each for path, each in net.items() if _is_among(path, start.folder, only)}
    with closing(GitMirror(copies.folder_of(start), copies, [path for path in net if path[0] == "/"])) as mirror:
        mirror.update()
        plan = plan_return(net, last, mirror.entries)
        keep_out_planted(plan, earlier)
        if plan.targets or (only is None and _wants_objects(changes, last, mirror.folder)):
            count, lost = mirror.vault.put_back([path for path, entry in first.items() if entry == OBJECT])
            result.objects += count
            if lost:
                _leave_dangling(plan, mirror.folder)
                plan.left["objects"] = f"there is no sound copy of {len(lost):,} of its files; run `git fsck`"
        carry_out(plan, mirror, copies.shadow, first)
        if (change := mirror.update()) and plan.targets:
            result.done.append(change)
        result.left |= {_from_workspace(start.folder, path): why for path, why in plan.left.items()}


def _wants_objects(changes: Sequence[GitChange], last: Mapping[str, str], folder: Path) -> bool:
    """Not if the user has since thrown that history away, as by starting the repository anew."""
    if any(change.dropped_objects for change in changes):
        return True
    head, branch = checked_out("", last)
    return not _is_missing((branch or head or "").removeprefix(REF), folder / "objects", {})


def _is_among(path: str, folder: str, paths: Collection[str]) -> bool:
    owner, name = GitPath.of(path)
    return any(
        _from_workspace(folder, each) in paths for each in (path, owner + name.removeprefix("logs/"), owner or path)
    )


def _leave_dangling(plan: GitPlan, folder: Path) -> None:
    """A ref to an object that is not there would break most of git's commands."""
    indexes: dict[Path, bytes] = {}
    for path, target in list(plan.targets.items()):
        owner = GitPath.of(path).owner
        objects = folder / ("" if owner.startswith("worktrees/") else owner) / "objects"
        name = (target or "").removeprefix(REF)
        if name != target and _is_missing(name, objects, indexes):
            plan.leave(path, "there is no sound copy of its commit")


def _is_missing(name: str, objects: Path, indexes: dict[Path, bytes]) -> bool:
    """`indexes` keeps what was read of each folder's packs."""
    if not name or (objects / name[:2] / name[2:]).exists():
        return False
    if objects not in indexes:
        packs = [pack for pack in children(objects / "pack") if pack.suffix == ".pack"]
        indexes[objects] = b"".join(disk.read(pack.with_suffix(".idx")) or b"" for pack in packs)
    try:
        return bytes.fromhex(name) not in indexes[objects] and not (objects / "info/alternates").exists()
    except ValueError:  # it names another ref
        return False
