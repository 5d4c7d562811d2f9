"""A workspace with sessions in it that run real commands, and no model."""

import asyncio
import os
from pathlib import Path

import pytest
from pydantic import TypeAdapter

from support.posix import sh
from toprope.checkpoints.capture.checkpoints import Checkpoints
from toprope.checkpoints.review.review import Review
from toprope.config.settings import CheckpointBudgets
from toprope.edits.change import FileChange
from toprope.events.files import CheckpointEvent
from toprope.workspace.tree import Tree

EVENT = TypeAdapter(CheckpointEvent)


class Session:
    """Methods that it lacks are those of `Review`, run to their end."""

    def __init__(self, desk, history=(), *, folder=None, own=(), **budgets):
        self.desk, self.log, self.notices, self.calls = desk, list(history), [], len(history)
        self.checkpoints = Checkpoints(
            folder=folder or desk.state,
            tree=desk.tree,
            budgets=CheckpointBudgets(**budgets),
            logged=history,
            record=lambda event: self.log.append(EVENT.validate_json(event.model_dump_json())),
            notify=self.notices.append,
            hides=lambda path: path.name == ".env",
            secrets=lambda: [desk.key],
            own=own,
        )
        self.review = Review(self.checkpoints)

    def __getattr__(self, name):
        return lambda *args, **options: self.desk.wait(getattr(self.review, name)(*args, **options))

    def changes(self, *args):
        return self.desk.wait(self.review.changes(*args)).files

    def call_id(self):
        self.calls += 1
        return f"call-{self.calls}"

    def run(self, turn, script):
        async def watched():
            async with self.checkpoints.watching(turn, self.call_id()):
                self.desk.sh(script)

        self.desk.wait(watched())

    async def editing(self, turn, name, text):
        path = self.desk.root / name
        before = path.read_bytes() if path.exists() else None
        self.desk.write(name, text)
        await self.checkpoints.edited(turn, self.call_id(), [FileChange(path, before, path.read_bytes())])

    def edit(self, turn, name, text):
        self.desk.wait(self.editing(turn, name, text))

    def swap(self, turn, name, old, new):
        self.edit(turn, name, self.desk.read(name).replace(old, new))

    def close(self):
        self.desk.wait(self.checkpoints.close())


class Desk:
    key = "dummy-key-for-tests"
    lines = "".join(f"line {number}.\n" for number in range(20))

    def __init__(self, folder, runner):
        self.folder, self.root, self.state, self.wait = folder, folder / "project", folder / "state", runner.run
        self.root.mkdir()
        (folder / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.invalid\n")
        self.tree, self.sessions = Tree(self.root), []

    def session(self, *args, **options):
        self.sessions.append(Session(self, *args, **options))
        return self.sessions[-1]

    def sh(self, script):
        return sh(script, self.root)

    def write(self, name, content):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_bytes(content.encode() if isinstance(content, str) else content)

    def read(self, name):
        return (self.root / name).read_bytes().decode()

    def swap(self, name, old, new):
        self.write(name, self.read(name).replace(old, new))

    def files(self):
        paths = [Path(folder, name) for folder, inner, files in os.walk(self.root) for name in inner + files]
        return {
            path.relative_to(self.root).as_posix(): (
                path.lstat().st_mode,
                path.readlink() if path.is_symlink() else path.is_dir() or path.read_bytes(),
            )
            for path in paths
        }

    def stored(self):
        """A second name for one of git's objects takes no room."""
        files = [path.stat() for path in self.state.rglob("*") if path.is_file()]
        return sum(file.st_size for file in files if file.st_nlink == 1)


@pytest.fixture
def desk(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    with asyncio.Runner() as runner:
        desk = Desk(tmp_path, runner)
        yield desk
        for session in desk.sessions:
            session.close()
        desk.tree.close()
