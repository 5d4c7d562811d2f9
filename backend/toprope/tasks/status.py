"""Where a task stands, derived from its log, its inbox and whether its process lives."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from toprope.config.folders import Folders
from toprope.errors import TopropeError
from toprope.events.format import Event
from toprope.events.receipt import Conclusion, Receipt, Receipted
from toprope.events.tasks import (
    Landed,
    LandingBegun,
    LandingRefused,
    MergeBegun,
    MergeEnded,
    QuestionParked,
    QuestionSettled,
    TaskEnded,
    TaskOptions,
    TaskPrepared,
    TaskResumed,
    TaskStarted,
)
from toprope.session.log import StoreError, Summary, read_entries, read_task_events
from toprope.session.store import Store
from toprope.tasks.folder import TaskFolder
from toprope.tasks.repository import Repository

State = Literal["waiting", "done", "failed", "stopped", "running", "landed"]  # in the order of a listing


class TaskFacts:
    """What the log says."""

    def __init__(self, events: Iterable[Event]) -> None:
        self.options, self.goal = TaskOptions(), ""
        self.base = ""  # the commit that its changes count from
        self.prepared: TaskPrepared | None = None
        self.questions: dict[int, QuestionParked] = {}
        self.answers: dict[int, bool] = {}
        self.ended: TaskEnded | None = None  # None from the start of a turn to its end
        self.owed_merge: LandingRefused | None = None  # until its branch is merged in
        self.merge: MergeBegun | None = None  # that has not ended
        self.conflicts: set[str] = set()  # of every merge
        self.landing: LandingBegun | None = None  # the last
        self.commit: str | None = None  # that it landed as
        self.is_landing_logged = False
        self.failed_at_landing = False  # the checks did, on the files that it has now
        for event in events:
            self.apply(event)

    @property
    def open_questions(self) -> list[QuestionParked]:
        return [question for number, question in self.questions.items() if number not in self.answers]

    def apply(self, event: object) -> None:
        match event:
            case TaskStarted():
                self.options, self.goal, self.base = event.options, event.goal, event.base
            case TaskPrepared():
                self.prepared = event
            case TaskResumed():
                self.ended, self.failed_at_landing = None, False
            case TaskEnded():
                self.ended = event
            case QuestionParked():
                self.questions[event.number] = event
            case QuestionSettled():
                self.answers[event.number] = event.allowed
            case LandingRefused():
                self.owed_merge = event
                self.failed_at_landing |= event.onto == self.base  # the merge was made, so it is no conflict
            case MergeBegun():
                self.merge, self.base = event, event.onto
                self.conflicts.update(event.conflicts)
            case MergeEnded():
                self.merge = self.owed_merge = None
            case LandingBegun():
                self.landing, self.failed_at_landing = event, False
            case Landed():
                self.commit, self.is_landing_logged = event.commit, True


@dataclass(frozen=True)
class TaskStatus:
    folder: TaskFolder
    summary: Summary
    facts: TaskFacts
    state: State

    @property
    def workspace(self) -> Path:
        return Path(self.summary.workspace)

    @property
    def verdict(self) -> Conclusion | None:
        if self.state == "running":
            return None
        if self.facts.failed_at_landing:
            return "failing"
        return (self.facts.ended and self.facts.ended.verdict) or self.summary.verdict

    @property
    def questions(self) -> list[QuestionParked]:
        return [] if self.state == "landed" else self.facts.open_questions


def status_of(folder: TaskFolder, *, sees_process: bool = True) -> TaskStatus:
    """The task's own process leaves itself out with `sees_process`."""
    was_running, letters = folder.is_running, folder.letters()
    summary, events = read_task_events(Store(folder.folders).log_of(folder.id))
    facts = TaskFacts([*events, *(answer for letter in letters.values() for answer in letter.answers)])
    if facts.ended and letters.keys() - facts.ended.unread:  # it was started again, and got no further
        facts.ended = None
    if facts.landing and not facts.commit:  # the landing was killed, before the branch moved or after
        with suppress(TopropeError):
            if Repository.around(folder.repository).has_held(facts.landing.commit):
                facts.commit = facts.landing.commit
    is_running = sees_process and (was_running or folder.is_running)
    return TaskStatus(folder, summary, facts, "running" if is_running else _resting_state(facts))


def _resting_state(facts: TaskFacts) -> State:
    if facts.commit:
        return "landed"
    if not (ended := facts.ended) or ended.stop == "cancelled":
        return "stopped"
    if ended.stopped_by == "error":
        return "failed"
    if facts.open_questions:
        return "waiting"
    return "stopped" if ended.stopped_by else "done"


def last_receipt(events: Iterable[Event]) -> Receipt | None:
    return next(reversed([event.receipt for event in events if isinstance(event, Receipted)]), None)


def final_receipt(folder: TaskFolder) -> Receipt | None:
    """That of a task which has landed, and so may have no files to make another from."""
    if status_of(folder).state != "landed":
        return None
    return last_receipt(entry.event for entry in read_entries(Store(folder.folders).log_of(folder.id)))


def list_tasks(folders: Folders, here: Path, *, every: bool) -> tuple[list[TaskStatus], list[StoreError]]:
    """Those that wait for the user first, then the newest, and what is wrong with those that cannot be read."""
    top = next((folder for folder in (here, *here.parents) if (folder / ".git").exists()), None)
    found, problems = [], []
    for folder in TaskFolder.every(folders):
        if every or folder.repository == top:
            try:
                found.append(status_of(folder))
            except StoreError as problem:
                problems.append(problem)
    wanted = [task for task in found if every or task.state != "landed"]
    return sorted(wanted, key=lambda task: (get_args(State).index(task.state), -task.summary.updated)), problems
