"""Which of the changes in a task's checkout are its work, and so would land."""

import asyncio
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import PurePosixPath

from toprope.events.conversation import Result
from toprope.events.files import FilesChanged, path_named
from toprope.events.format import Event
from toprope.events.tasks import TaskPrepared
from toprope.tasks.opened import OpenTask


@dataclass(frozen=True)
class Work:
    """Paths are from the top of the repository."""

    tree: str
    unreviewed: list[str]  # in the tree, and not in the session's diff
    left_out: list[str]  # not in the tree, and not to be thrown away unasked


async def gather_work(task: OpenTask) -> Work:
    project, root, prepared = task.runner.project, task.folder.root, task.facts.prepared or TaskPrepared()
    project.reload()
    await project.sync()
    await task.runner.ready()  # after a kill, this logs what the last command had done
    recorded, written = _paths_in_log(task, task.runner.session.read_events())
    copied, set_up = (_as_paths(names) for names in (prepared.copied, prepared.set_up))
    indexed = {task.from_top(name) for name in project.tree.entries}

    def is_generated(path: str) -> bool:
        """As `__pycache__` is, where no `.gitignore` says so."""
        return project.tree.complete and (root / path).is_relative_to(task.workspace) and path not in indexed

    changes, wanted, left_out = await asyncio.to_thread(task.checkout.changes), {}, []
    for path, letter in changes.items():
        is_provided = _lies_in(path, copied) or _lies_in(path, set_up)
        if path not in recorded and (is_provided or (letter == "A" and is_generated(path.removesuffix("/")))):
            continue
        if path.endswith("/") or _lies_in(path, copied) or project.paths.keeps_out_of_git(root, path):
            left_out.append(path)
        else:
            wanted[path] = letter

    def finish() -> Work:
        deleted = {path for path, letter in wanted.items() if letter == "D"}
        tree = task.checkout.write_tree(present=wanted.keys() - deleted, deleted=deleted)
        tracked = set(task.checkout.git.names("ls-files"))
        ignored = [path for path in written - changes.keys() - tracked if (root / path).exists()]
        unreviewed = sorted(set(task.checkout.differing(task.facts.base, tree)) - recorded)
        return Work(tree, unreviewed, sorted({*left_out, *ignored, *task.checkout.used_submodules()}))

    return await asyncio.to_thread(finish)


def may_hold_work(task: OpenTask) -> bool:
    """Blocks, and needs no open session. It errs towards yes."""
    if not (prepared := task.facts.prepared):
        return False
    provided = _as_paths((*prepared.copied, *prepared.set_up))
    has_changes = any(not _lies_in(path, provided) for path in task.checkout.changes())
    return has_changes or bool(task.facts.merge or task.checkout.set_aside())


def _paths_in_log(task: OpenTask, events: Iterable[Event]) -> tuple[set[str], set[str]]:
    """All that the session has changed since the set-up, and the part that the model wrote with its own tools."""
    recorded: set[str | None] = set()
    written: set[str | None] = set()
    for event in events:
        match event:
            case TaskPrepared():
                recorded.clear()
            case FilesChanged():
                recorded.update(task.from_top(file.path) for file in event.files)
            case Result():
                written.update(task.from_top(diff.path) for diff in event.diffs)
    return set(filter(None, recorded)), set(filter(None, written))


def _as_paths(names: Iterable[str]) -> set[PurePosixPath]:
    return {PurePosixPath(path_named(name)) for name in names}


def _lies_in(name: str, places: Collection[PurePosixPath]) -> bool:
    path = PurePosixPath(name)
    return any(place in places for place in (path, *path.parents))
