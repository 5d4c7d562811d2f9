"""A short look at the workspace for the first message, which saves the model its first few steps."""

import asyncio
import os
import sys
import time
from datetime import date
from itertools import accumulate
from pathlib import Path

from toprope.context.prompts import prompt
from toprope.errors import TopropeError
from toprope.events.record import storable
from toprope.policy.paths import PathRules
from toprope.system.programs import find_program
from toprope.system.shells import find_shell
from toprope.workspace.git import git

_LIFE = 60  # seconds
_WAIT = 0.3  # for git in a very large repository
_PYTHON = "python" if sys.platform == "win32" else "python3"  # there `python3` only opens the Store
_PROGRAMS = (_PYTHON, "uv", "node", "npm", "pnpm", "cargo", "go", "java", "make", "gcc")


class FirstLook:
    def __init__(self, workspace: Path, *, in_worktree: bool = False) -> None:
        self._workspace = workspace
        self.notes = [prompt("worktree")] if in_worktree else []  # these outlast a compaction
        self._repository: tuple[float, asyncio.Future[str]] | None = None
        self._programs: list[str] = []

    def start(self) -> asyncio.Future[str]:
        """Git and PATH are slow to ask, so that is done while the user types."""
        if not self._repository or time.monotonic() - self._repository[0] > _LIFE:
            looking = asyncio.get_running_loop().run_in_executor(None, _describe_repository, self._workspace)
            self._repository = time.monotonic(), looking
            self._programs = [name for name in _PROGRAMS if find_program(name, self._workspace)]
        return self._repository[1]

    async def describe(self, paths: PathRules) -> str:
        await asyncio.wait([repository := self.start()], timeout=_WAIT)
        folder = _describe_folder(paths, self._programs)
        return "\n".join([folder, repository.result() if repository.done() else "", *self.notes])


def _describe_folder(paths: PathRules, programs: list[str]) -> str:
    workspace = paths.workspace
    with os.scandir(workspace) as entries:
        found = [(entry.name, entry.is_dir()) for entry in entries if entry.name != ".git"]
    found.sort(key=lambda entry: (entry[0].startswith("."), not entry[1], entry[0]))
    names = [
        f"{name}/" if is_dir else name for name, is_dir in found[:100] if not paths.hides(workspace / name, is_dir)
    ]
    shell = find_shell(workspace) if sys.platform == "win32" else None
    system = f"Windows; the shell is {shell.name}" if shell else sys.platform
    others = "".join(f"Also open in the editor (changes there ask): {root}\n" for root in paths.other_roots)
    return storable(
        f"Workspace: {workspace} ({system}, {date.today()})\n{others}"
        f"Top level: {_fit(names, 450) or 'empty'}\n"
        f"On PATH: {' '.join(programs)}"
    )


def _describe_repository(workspace: Path) -> str:
    try:
        branch, *changed = git(["status", "--short", "--branch", "--untracked-files=no"], workspace).splitlines()
    except TopropeError:
        return "Git: no repository"
    state = "uncommitted: " + _fit([line.strip() for line in changed], 200) if changed else "no uncommitted changes"
    return storable(f"Git: {branch.removeprefix('## '):.80}; {state}")


def _fit(items: list[str], room: int) -> str:
    shown = sum(size <= room for size in accumulate(len(os.fsencode(item)) + 2 for item in items))
    return ", ".join([*items[:shown], "and more"] if shown < len(items) else items)
