"""Logs what was found as a call's doing, and tells the user what cannot be undone."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from toprope.checkpoints.capture.snapshot import Update
from toprope.checkpoints.wording import by_reason
from toprope.errors import TopropeError
from toprope.events.files import CheckpointEvent, FilesChanged
from toprope.events.git_history import GitChange, HistoryChanged


class WatchedCall(NamedTuple):
    turn: int
    call_id: str
    head: str | None
    unsure: bool = False  # it stands for the time between two calls, while a job runs


class Reporter:
    """`notify` must not repeat a text that it has shown."""

    def __init__(self, record: Callable[[CheckpointEvent], None], notify: Callable[[str], None], store: Path) -> None:
        self._record, self._notify, self._store = record, notify, store
        self._named: set[str] = set()

    def files(self, call: WatchedCall, update: Update) -> None:
        if update.deltas:
            self._record(FilesChanged(**call._asdict(), files=tuple(update.deltas)))
        if update.unsure:
            self._record(FilesChanged(**call._replace(unsure=True)._asdict(), files=tuple(update.unsure)))

    def git(self, call: WatchedCall, change: GitChange) -> None:
        change = change.model_copy(update={"unsure": call.unsure})
        self._record(HistoryChanged(turn=call.turn, call_id=call.call_id, head=call.head, change=change))

    def skipped(self, reasons: dict[str, str]) -> None:
        """Each file is named once."""
        if news := {path: why for path, why in reasons.items() if path not in self._named}:
            self._named.update(news)
            self._notify(f"Checkpoints skip these files, so changes to them cannot be undone:\n{by_reason(news)}")

    def too_many_files(self, root: Path) -> None:
        self._notify(
            f"{root} has too many files to follow, so what commands do in its deepest folders cannot "
            "be undone. Open a project's own folder instead."
        )

    @contextmanager
    def failures(self) -> Iterator[None]:
        """Work goes on without a checkpoint, since the command that frees the disk has to run too."""
        try:
            yield
        except (OSError, TopropeError) as error:
            self._notify(f"A checkpoint in {self._store} failed, so this step cannot be undone: {error}")
