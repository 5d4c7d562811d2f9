"""The `project` tool: what no-shell mode needs in place of a shell."""

import asyncio
import os
import stat
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from toprope.edits.change import FileChange
from toprope.errors import TopropeError
from toprope.events.messages import MAX_OUTPUT
from toprope.policy.effects import Effect, Read, Write
from toprope.policy.paths import within
from toprope.system import disk
from toprope.system.paths import children, is_folder
from toprope.tools.base import Outcome, Tool, ToolContext
from toprope.workspace.git import git

MAX_PATHS = 2_000
MAX_BYTES = 100_000_000  # all of it is held in memory, for undo


class ProjectTool(Tool):
    """Move or delete a file or folder, show git's status, diff or log, or run the project's checks."""

    name = "project"
    kind = "other"

    action: Literal["move", "delete", "status", "diff", "log", "check"]
    path: str = Field(default="", description="What to move or delete; narrows status, diff and log")
    to: str = Field(default="", description="The whole new path")

    @model_validator(mode="after")
    def _has_its_paths(self) -> Self:
        if self.action in ("move", "delete") and not self.path:
            raise ValueError(f"{self.action} needs `path`")
        if bool(self.to) != (self.action == "move"):
            raise ValueError("`to` is for move, which needs it")
        return self

    def title(self, context: ToolContext) -> str:
        match self.action:
            case "move":
                return f"Move {self.path} to {self.to}"
            case "delete":
                return f"Delete {self.path}"
            case "check":
                return "Run the project's checks"
        return f"git {self.action} {self.path}".strip()

    def effects(self, context: ToolContext) -> Sequence[Effect]:
        if self.action == "check":
            return []  # each check passes the gate by itself
        if self.action not in ("move", "delete"):
            return [Read(context.resolve(self.path or "."))]
        source = _entry(context, self.path)
        if not context.policy.paths.reaches(source, write=True) and is_folder(source):
            raise TopropeError(f"{source} is a folder outside the workspace. Ask the user to {self.action} it.")
        paths = _all_under(source, context)
        moved = [_entry(context, self.to) / path.relative_to(source) for path in paths] if self.to else []
        return [Write(path) for path in paths + moved]

    async def run(self, context: ToolContext) -> Outcome:
        match self.action:
            case "move":
                return await self._move(context)
            case "delete":
                return await self._delete(context)
            case "check":
                return await context.run_checks()
        return Outcome(_cut(await asyncio.to_thread(self._show, context)) or "[Nothing]")

    async def _move(self, context: ToolContext) -> Outcome:
        source, target = _entry(context, self.path), _entry(context, self.to)
        found = await self._gather(context, source)
        if target == source:
            raise TopropeError(f"Both paths name {context.name(source)}. To change its case, move it twice.")
        if os.path.lexists(target):
            raise TopropeError(f"{context.name(target)} exists. Give the whole new path, or delete that first.")
        if within(target, source) is not None:
            raise TopropeError(f"{context.name(source)} cannot be moved into itself.")
        arrived = [FileChange(target / old.path.relative_to(source), None, old.before, old.mode) for old in found]
        await context.intend([*found, *arrived])
        # A rename is atomic, and keeps modes and links, which writing the bytes anew would not.
        with disk.enter(source.parent) as old, disk.enter(target.parent, create=True) as new:
            names = (source, target) if old.fd is None else (source.name, target.name)
            os.rename(*names, src_dir_fd=old.fd, dst_dir_fd=new.fd)
        context.changes.extend([*found, *arrived])
        return Outcome(f"Moved {context.name(source)} to {context.name(target)}.")

    async def _delete(self, context: ToolContext) -> Outcome:
        source = _entry(context, self.path)
        found = await self._gather(context, source)
        files = [change for change in found if stat.S_ISREG(change.mode or 0)]
        await context.intend(found)
        await context.files.commit(files)
        context.changes.extend(files)
        for change in reversed([change for change in found if not stat.S_ISREG(change.mode or 0)]):
            with disk.enter(change.path.parent) as parent:
                (parent.remove_folder if stat.S_ISDIR(change.mode or 0) else parent.remove)(change.path.name)
            context.changes.append(change)
        return Outcome(f"Deleted {context.name(source)}.")

    async def _gather(self, context: ToolContext, source: Path) -> list[FileChange]:
        """The removal of each path, outer ones first."""
        if not os.path.lexists(source):
            raise TopropeError(f"{context.name(source)} does not exist. Check the path.")
        paths = _all_under(source, context)
        if sum(path.lstat().st_size for path in paths) > MAX_BYTES:
            raise TopropeError(f"{context.name(source)} holds over {MAX_BYTES // 10**6} MB. Ask the user to do this.")
        return await asyncio.to_thread(lambda: list(map(_removal, paths)))

    def _show(self, context: ToolContext) -> str:
        workspace = context.workspace
        scope = ["--", f":(literal){context.resolve(self.path or '.')}"]
        if self.action == "status":
            return git(["status", "--short", "--branch", *scope], workspace)
        if not git(["rev-parse", "--revs-only", "HEAD"], workspace):
            return "There is no commit yet."
        if self.action == "log":
            return git(["log", "--max-count=30", "--date=short", "--format=%h %ad %an: %s", *scope], workspace)
        diff = ["diff", "HEAD", "--relative", "--no-renames"]
        changed = git([*diff, "--name-only", "-z", *scope], workspace).split("\0")[:-1]
        hidden = [name for name in changed if context.policy.paths.hides(workspace / name)]
        shown = git([*diff, *scope, *(f":(exclude,literal){name}" for name in hidden)], workspace)
        return shown + "".join(f"[{name} is hidden.]\n" for name in hidden)


def _entry(context: ToolContext, path: str) -> Path:
    entry = context.resolve_entry(path)
    if within(context.workspace, entry) is not None:
        raise TopropeError(f"{path} is the workspace, or holds it. Name something inside.")
    return entry


def _all_under(source: Path, context: ToolContext) -> list[Path]:
    def walk(path: Path) -> Iterator[Path]:
        yield path
        for child in children(path) if is_folder(path) else ():
            yield from walk(child)

    if len(paths := list(islice(walk(source), MAX_PATHS + 1))) > MAX_PATHS:
        raise TopropeError(f"{context.name(source)} holds more than {MAX_PATHS} paths. Take it in parts.")
    return paths


def _removal(path: Path) -> FileChange:
    mode = path.lstat().st_mode
    if stat.S_ISLNK(mode):
        return FileChange(path, os.fsencode(path.readlink()), None, mode)
    return FileChange(path, disk.read(path) if stat.S_ISREG(mode) else b"", None, mode)


def _cut(text: str) -> str:
    if len(text) <= MAX_OUTPUT:
        return text
    half = MAX_OUTPUT // 2 - 40
    return f"{text[:half]}\n[... {len(text) - 2 * half:,} characters cut ...]\n{text[-half:]}"
