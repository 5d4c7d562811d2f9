"""A task's folder in the state: its checkout, the letters that reach it, and the locks that say who has it."""

import os
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from toprope.config.folders import Folders
from toprope.errors import NotFoundError
from toprope.events.messages import Content
from toprope.events.record import Record
from toprope.events.tasks import QuestionSettled
from toprope.session.store import Store
from toprope.system.clearing import remove_tree
from toprope.system.locks import InUseError, is_locked, wait_for_lock

_DOOR_SECONDS = 20


class Letter(Record):
    """The user's words or answers, until the task has logged them."""

    content: tuple[Content, ...] = ()
    attached: tuple[Content, ...] = ()
    links: tuple[str, ...] = ()
    answers: tuple[QuestionSettled, ...] = ()


@dataclass(frozen=True)
class TaskFolder:
    folders: Folders
    id: str

    @classmethod
    def every(cls, folders: Folders) -> list["TaskFolder"]:
        return [cls(folders, path.parent.name) for path in (folders.state / "tasks").glob("*/origin")]

    @classmethod
    def find(cls, folders: Folders, task_id: str) -> "TaskFolder":
        """The task with this id, or with the only id that begins so."""
        found = [task for task in cls.every(folders) if task_id and task.id.startswith(task_id)]
        if len(found) != 1:
            problem = "More than one task begins with" if found else "There is no task"
            raise NotFoundError(f"{problem} {task_id!r}. `toprope task list --all` lists them.")
        return found[0]

    @property
    def path(self) -> Path:
        return self.folders.state / "tasks" / self.id

    @property
    def root(self) -> Path:
        """The top of its checkout."""
        return self.path / "tree"

    @property
    def repository(self) -> Path:
        """The top of the user's checkout, which it came from and lands in."""
        return self.folders.origin_of(self.root)

    @property
    def stop_flag(self) -> Path:
        return self.path / "stop"

    @property
    def process_lock(self) -> Path:
        """Its process holds it, and writes its id there."""
        return self.path / "process"

    @property
    def is_running(self) -> bool:
        return is_locked(self.process_lock)

    @property
    def holds_work(self) -> bool:
        """A checkout, or letters that it has yet to take."""
        return self.root.exists() or any(self.path.glob("inbox/*"))

    def door(self, seconds: float = _DOOR_SECONDS) -> BinaryIO:
        """Held to post a letter, to start or end the process, to land and to drop. So no letter is left unseen."""
        if not (held := wait_for_lock(self.path / "door", seconds)):
            raise InUseError(f"Task {self.id} is being landed. Try again when that is over.")
        return held

    def post(self, letter: Letter) -> None:
        draft = self.path / f"letter-{os.urandom(4).hex()}"
        with draft.open("wb") as file:
            file.write(letter.model_dump_json().encode())
            file.flush()
            os.fsync(file.fileno())
        draft.replace(self.folders.private("tasks", self.id, "inbox") / f"{time.time_ns():020}")

    def letters(self) -> dict[str, Letter]:
        """By name, oldest first."""
        found = {}
        for path in sorted(self.path.glob("inbox/*")):
            with suppress(FileNotFoundError):  # the task has just taken it
                found[path.name] = Letter.model_validate_json(path.read_bytes())
        return found

    def discard_letter(self, name: str) -> None:
        (self.path / "inbox" / name).unlink(missing_ok=True)

    def remove_checkout(self, workspace: Path) -> None:
        """With all that was kept for it, but for the log."""
        scratch = Store(self.folders).scratch_of(self.id)
        checkpoints = self.folders.of_workspace(workspace, "checkpoints").parent
        for folder in (checkpoints, scratch, self.path / "objects", self.path / "inbox", self.root):
            with suppress(FileNotFoundError):
                remove_tree(folder)
        (self.path / "index").unlink(missing_ok=True)
