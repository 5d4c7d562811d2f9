"""Deleting a session, which may be a task's."""

from contextlib import suppress

from toprope.config.folders import Folders
from toprope.session.store import Store
from toprope.system.clearing import remove_tree
from toprope.system.locks import InUseError
from toprope.tasks.folder import TaskFolder


def delete_session(folders: Folders, session_id: str) -> None:
    store = Store(folders)
    task = TaskFolder(folders, store.find(session_id).parent.name)
    if task.holds_work:
        raise InUseError(f"Session {task.id} is a task with work of its own. Land it or drop it first.")
    store.delete(task.id)
    with suppress(OSError):  # most sessions have no such folder
        remove_tree(task.path)
