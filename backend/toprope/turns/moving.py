"""Lets a session go on after its folder was renamed or moved."""

from collections.abc import Iterable
from pathlib import Path

from toprope.config.folders import Folders
from toprope.context.project import Project
from toprope.errors import SetupError
from toprope.events.conversation import News
from toprope.events.format import Event
from toprope.events.session import Moved, Notice
from toprope.events.tasks import Landed
from toprope.session.session import Session
from toprope.session.store import OpenLog
from toprope.system.paths import real


def place_of(opened: OpenLog, folders: Folders, here: Path | None) -> Path:
    """Where a session goes on: in its own folder, or `here` if that is gone."""
    if opened.workspace.is_dir():
        return real(opened.workspace)  # a link may have been left in the old place
    if root := folders.worktree_root(opened.workspace):
        # Its work was meant to stay apart from the user's own files.
        raise SetupError(
            f"Session {opened.id} worked in the worktree {root}, which was removed. "
            f"Start a new session; `toprope log {opened.id}` still shows this one."
        )
    if landing := describe_landing(opened.id, opened.events):
        raise SetupError(f"{landing} Its checkout is gone, and `toprope log {opened.id}` shows what it did.")
    if folders.task_root(opened.workspace):
        raise SetupError(
            f"Task {opened.id} has no checkout: it has not begun, or was dropped. "
            f"`toprope task list --all` says which, and `toprope log {opened.id}` shows what it did."
        )
    if here is None:
        raise SetupError(
            f"Session {opened.id} belongs to {opened.workspace}, which is gone. If it was moved, "
            f"run `toprope run --resume {opened.id} TASK` in its new place."
        )
    return real(here)


def describe_landing(session_id: str, events: Iterable[Event]) -> str | None:
    """Where the work of a task has gone, if it has landed."""
    commit = next((event.commit[:12] for event in events if isinstance(event, Landed)), None)
    return commit and f"Task {session_id} has landed as commit {commit}: `git show {commit}` shows its changes."


def record_move(session: Session, previous: Path, project: Project) -> str:
    """Returns the notice for the caller to show, unless it replays the log, which holds it."""
    from toprope.checkpoints.store.moving import bring_checkpoints  # few openings need it

    workspace = project.workspace
    bring_checkpoints(project.folders.of_workspace(previous, "checkpoints"), project.state_folder("checkpoints"))
    news = (
        f"The workspace was moved from {previous} to {workspace}. Use the new path from now on, "
        "and read a file again before you change it."
    )
    notice = f"This session has moved from {previous} to {workspace}, with its checkpoints."
    if not project.config.trusted:
        notice += " Trust does not move with a folder: `toprope trust` gives it here."
    if session.facts.approvals:
        notice += " What you allowed for the session will ask again."
    moved = Moved(workspace=str(workspace), previous=str(previous))
    session.record(moved, News(text=news, lasting=True), Notice(text=notice), flush=True, shown=False)
    return notice
