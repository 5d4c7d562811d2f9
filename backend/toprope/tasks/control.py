"""Starting, telling, answering, stopping and dropping tasks, for every front end. All of it blocks."""

import os
import signal
import sys
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from toprope.config.folders import Folders
from toprope.config.keys import how_to_give_key
from toprope.config.settings import OWN_AGENT
from toprope.context.project import Project
from toprope.errors import ApiKeyError, NotFoundError, SetupError, TopropeError
from toprope.events.files import FilesChanged
from toprope.events.messages import Content, Text
from toprope.events.receipt import CheckAdded
from toprope.events.session import Titled
from toprope.events.tasks import QuestionSettled, TaskOptions, TaskPrepared, TaskStarted
from toprope.hosting.profiles import find_profile
from toprope.hosting.program import GuestProgram
from toprope.models.catalog import has_key
from toprope.models.names import provider_of
from toprope.policy.gate import Action, guest_verdict
from toprope.sandbox.probe import why_no_sandbox
from toprope.session.facts import Facts
from toprope.session.lock import lock_session
from toprope.session.log import StoreError, read_entries
from toprope.session.store import Store, new_session_id
from toprope.system.clearing import remove_tree
from toprope.system.locks import wait_for_lock
from toprope.tasks.folder import Letter, TaskFolder
from toprope.tasks.process import spawn_worker
from toprope.tasks.repository import Repository
from toprope.tasks.status import TaskStatus, status_of
from toprope.turns.message import UserMessage
from toprope.workspace.mentions import with_relative_mentions

_STATUS_SECONDS = 0.02
_STOP_SECONDS = 30  # for a turn to wind down, before its process is killed


@dataclass(frozen=True)
class NewTask:
    id: str
    warnings: list[str]


class Tasks:
    """A task's process gets `environ`, which is the only way that a key reaches it."""

    def __init__(self, environ: Mapping[str, str]) -> None:
        self._environ, self._folders = environ, Folders.find(environ)
        self._store = Store(self._folders)

    def start(self, cwd: Path, message: UserMessage, options: TaskOptions, checks: Sequence[str] = ()) -> NewTask:
        """Whatever is wrong is found before anything is made."""
        if sys.platform == "win32":
            raise SetupError("Tasks need Linux or macOS. On Windows, run Toprope in WSL.")
        project = self._project_in(cwd)
        if self._folders.task_root(project.workspace):
            raise SetupError("This is the checkout of a task. Start the new one from your own.")
        repository = Repository.around(project.workspace, runs_filters=project.config.trusted)
        base = repository.head()
        repository.require_filters()
        settings = project.config.settings
        model, agent = options.model or settings.model, options.agent or settings.agent
        options = options.model_copy(update={"model": model, "agent": agent})
        self._require_key(options)
        _require_guest(options, project)
        uncommitted = ThreadPoolExecutor(1).submit(repository.uncommitted)
        folder = TaskFolder(self._folders, new_session_id())
        workspace = folder.root / project.workspace.relative_to(repository.top)
        opened, for_task = self._store.create(workspace, folder.id), partial(_for_task, project)
        try:
            opened.log.append(
                TaskStarted(base=base, options=options, goal=for_task(message.demands.goal)),
                Titled(title=message.title(for_task)),
                *(CheckAdded(command=project.redact(command)) for command in dict.fromkeys(checks)),
            )
        finally:
            opened.release()
        self._folders.private("tasks", folder.id)
        with folder.door():
            self._folders.set_origin(folder.root, repository.top)
            self._wake(folder, _letter(message, project, workspace), project.workspace)
        return NewTask(folder.id, _what_is_left_out(repository, uncommitted))

    def tell(self, folder: TaskFolder, message: UserMessage) -> None:
        with folder.door():
            status = status_of(folder)
            self._deliver(status, _letter(message, self._project(status), status.workspace))

    def answer(self, folder: TaskFolder, allowed: bool, number: int | None = None) -> None:
        with folder.door():
            status = status_of(folder)
            if not (numbers := [each.number for each in status.questions if number in (None, each.number)]):
                which = "question" if number is None else f"question {number}"
                raise NotFoundError(f"Task {folder.id} has no open {which}. `toprope task list` shows them.")
            self._deliver(status, Letter(answers=tuple(QuestionSettled(number=n, allowed=allowed) for n in numbers)))

    def stop(self, folder: TaskFolder) -> bool:
        """Returns, once its process has gone, whether there was one."""
        with folder.door():
            if not folder.is_running:
                return False
            folder.stop_flag.touch()
        if not _wait_for_exit(folder):
            with suppress(ValueError, ProcessLookupError):
                os.kill(int(folder.process_lock.read_bytes()), signal.SIGKILL)
            if not _wait_for_exit(folder):
                raise TopropeError(f"Task {folder.id} has not stopped yet: git is still at work for it. Try again.")
        return True

    def what_dropping_loses(self, folder: TaskFolder) -> str | None:
        try:
            status = status_of(folder)
            if status.state == "running":
                return f"Task {folder.id} is running."
            if not folder.root.exists():
                return None
            if status.state == "landed":
                keeps = status.facts.landing and status.facts.landing.keeps_checkout
                return f"The checkout of task {folder.id} holds files that did not land." if keeps else None
            return f"Task {folder.id} has changes that have not landed." if self._has_changes(status) else None
        except TopropeError as error:
            return f"Task {folder.id} may hold work. {error}"

    def drop(self, folder: TaskFolder) -> None:
        """Its log stays, as that of any session."""
        self.stop(folder)
        with folder.door():
            if folder.is_running:
                raise TopropeError(f"Task {folder.id} has just been started again, so it was not dropped.")
            workspace = folder.root
            with suppress(StoreError):
                workspace = status_of(folder).workspace
            folder.remove_checkout(workspace)
            remove_tree(folder.path)

    def _has_changes(self, status: TaskStatus) -> bool:
        from toprope.tasks.opened import OpenTask  # only dropping needs these
        from toprope.tasks.work import may_hold_work

        has_changed = False
        for entry in read_entries(self._store.log_of(status.folder.id)):
            if isinstance(entry.event, TaskPrepared | FilesChanged):
                has_changed = isinstance(entry.event, FilesChanged) and bool(status.facts.prepared)
        with status.folder.door() as door:
            return has_changed or may_hold_work(OpenTask(status, self._environ, door.fileno()))

    def _deliver(self, status: TaskStatus, letter: Letter) -> None:
        """The caller holds the door."""
        folder = status.folder
        if status.state == "landed":
            raise SetupError(f"Task {folder.id} has landed. Start a new one.")
        if folder.is_running:
            if folder.stop_flag.exists():
                raise TopropeError(f"Task {folder.id} is being stopped. Try again in a moment.")
            folder.post(letter)
            return
        project = self._project(status)
        self._require_key(status.facts.options)
        _require_guest(status.facts.options, project)
        lock_session(self._store.log_of(folder.id).parent).release()  # an editor may have it open
        self._wake(folder, letter, project.workspace)

    def _wake(self, folder: TaskFolder, letter: Letter, cwd: Path) -> None:
        """The lock is taken here and handed on, so the task counts as running from before its process exists."""
        if not (lock := wait_for_lock(folder.process_lock, _STOP_SECONDS)):
            raise TopropeError(f"Task {folder.id} has a process already.")
        with lock:
            lock.truncate(0)
            folder.stop_flag.unlink(missing_ok=True)
            folder.post(letter)
            environ = dict(self._environ)
            if environ.get("TOPROPE_HOME"):  # it may be relative to another folder
                environ["TOPROPE_HOME"] = str(self._folders.state)
            spawn_worker(folder.id, lock.fileno(), environ, cwd)

    def _project(self, status: TaskStatus) -> Project:
        """The folder that the task was started in, or the top of its repository if that is gone."""
        origin = self._folders.origin_of(status.workspace)
        return self._project_in(origin if origin.is_dir() else status.folder.repository)

    def _project_in(self, folder: Path) -> Project:
        return Project(self._folders, folder.resolve(), self._environ, {})

    def _require_key(self, options: TaskOptions) -> None:
        if options.model and not has_key(options.model, self._environ):
            provider = provider_of(options.model)
            raise ApiKeyError(f"There is no API key for {provider}, and a task stores none.", how_to_give_key(provider))


def _require_guest(options: TaskOptions, project: Project) -> None:
    """Raises for what the task's turn would meet, in the same order, while the user is still there to read it."""
    if not options.agent or options.agent == OWN_AGENT:
        return
    settings = project.config.settings
    profile = find_profile(options.agent, settings)
    mode, no_sandbox = options.mode or settings.mode, why_no_sandbox(project.workspace)
    verdict = guest_verdict(replace(project.policy(Facts()), mode=mode, no_sandbox=no_sandbox), options.agent)
    if verdict.action is Action.DENY:
        raise SetupError(f"{verdict.rule.text}.")
    GuestProgram.find(options.agent, profile, options.model or settings.model, project)


def _what_is_left_out(repository: Repository, uncommitted: Future[list[str]]) -> list[str]:
    """In a large tree, git's answer would take longer than all the rest of a start."""
    warnings = []
    try:
        if uncommitted.result(_STATUS_SECONDS):
            warnings.append("It starts from your last commit: your uncommitted changes are not in it.")
    except (TimeoutError, TopropeError):
        warnings.append("It starts from your last commit: any uncommitted changes are not in it.")
    if (repository.top / ".gitmodules").exists():
        warnings.append("Submodules are empty in its checkout, and no change to one lands.")
    return warnings


def _for_task(project: Project, text: str) -> str:
    """With no key in it, and with the user's files named as those of the task's own checkout."""
    return project.redact(with_relative_mentions(text, project.workspace))


def _letter(message: UserMessage, project: Project, workspace: Path) -> Letter:
    origin = project.workspace

    def for_task(blocks: Sequence[Content]) -> tuple[Content, ...]:
        return tuple(Text(text=_for_task(project, each.text)) if isinstance(each, Text) else each for each in blocks)

    links = (workspace / link.relative_to(origin) if link.is_relative_to(origin) else link for link in message.links)
    names = tuple(project.redact(str(link)) for link in links)
    return Letter(content=for_task(message.content), attached=for_task(message.attached), links=names)


def _wait_for_exit(folder: TaskFolder) -> bool:
    """The flag is gone if it has exited and been started again."""
    deadline = time.monotonic() + _STOP_SECONDS
    while folder.is_running and folder.stop_flag.exists():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True
