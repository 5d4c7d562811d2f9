"""The sessions on this machine: one folder each."""

import logging
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from toprope import __version__
from toprope.config.folders import Folders
from toprope.errors import NotFoundError
from toprope.events.format import Event
from toprope.events.session import Forked, Moved, Rewound, Started
from toprope.session.guest import GuestFacts
from toprope.session.lock import lock_session
from toprope.session.log import Entry, Log, StoreError, Summary, read_entries, read_summary
from toprope.session.rewinds import require_turn
from toprope.system.clearing import remove_tree
from toprope.system.locks import FolderLock

_LOG, _SCRATCH = "log.sqlite", "scratch"


@dataclass(frozen=True)
class OpenLog:
    """A session that this process may write to."""

    folder: Path
    log: Log
    events: list[Event]
    lock: FolderLock
    is_copy: bool = False  # what is written to it is thrown away

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def workspace(self) -> Path:
        return Path(next(event.workspace for event in reversed(self.events) if isinstance(event, Started | Moved)))

    @property
    def scratch(self) -> Path:
        """Holds the sandbox's /tmp, and the whole output of commands."""
        return self.folder / _SCRATCH

    def release(self) -> None:
        self.log.close()
        self.lock.release()


def new_session_id() -> str:
    return os.urandom(6).hex()


class Store:
    def __init__(self, folders: Folders) -> None:
        self._folders = folders

    def create(self, workspace: Path, session_id: str | None = None) -> OpenLog:
        opened = self._begin(self._new_folder(session_id))
        opened.events.append(Started(workspace=str(workspace), version=__version__))
        opened.log.append(*opened.events)
        return opened

    def open(self, session_id: str) -> OpenLog:
        path = self.find(session_id)
        lock = lock_session(path.parent)
        try:
            events = [entry.event for entry in read_entries(path)]
            return OpenLog(path.parent, Log(path, make_room=self._make_room), events, lock)
        except BaseException:
            lock.release()
            raise

    def fork(self, session_id: str, turn: int | None = None) -> OpenLog:
        """Copies the whole log, so that the fork keeps the mark of untrusted text and can undo what it inherited."""
        path = self.find(session_id)
        entries, guest = list(read_entries(path)), GuestFacts()
        for entry in entries:
            guest.apply(entry.event)
        guest.refuse("A fork")
        if turn is not None:
            require_turn((entry.event for entry in entries), turn)
        added: list[Event] = [Forked(parent=path.parent.name), *([] if turn is None else [Rewound(turn=turn)])]
        opened = self._begin(self._new_folder(), entries)
        opened.log.append(*added)
        opened.events.extend(added)
        return opened

    def copy(self, session_id: str, parent: Path) -> OpenLog:
        """The same session in another folder, where no listing finds it."""
        path = self.find(session_id)
        (folder := parent / path.parent.name).mkdir()
        return replace(self._begin(folder, list(read_entries(path))), is_copy=True)

    def append(self, session_id: str, event: Event) -> None:
        """Adds to a session that is not open."""
        opened = self.open(session_id)
        try:
            opened.log.append(event)
        finally:
            opened.release()

    def delete(self, session_id: str) -> None:
        """For a session that may be a task's, `tasks/deleting.py` comes first."""
        folder = self.find(session_id).parent
        lock = lock_session(folder)
        try:
            # The log goes last, so that a session whose files stay can be deleted again.
            for inner in [path for path in folder.iterdir() if path.is_dir() and not path.is_symlink()]:
                remove_tree(inner)
            (folder / _LOG).unlink()
        finally:
            lock.release()
        with suppress(OSError):
            remove_tree(folder)

    def find(self, session_id: str) -> Path:
        """The log of the session with this id, or with the only id that begins so."""
        found = [path for path in self._logs() if session_id and path.parent.name.startswith(session_id)]
        if len(found) != 1:
            problem = "More than one session begins with" if found else "There is no session"
            raise NotFoundError(f"{problem} {session_id!r}. `toprope sessions` lists them.")
        return found[0]

    def log_of(self, session_id: str) -> Path:
        """Like `find`, for a whole id, and without a look at every session."""
        return self._folders.state / "sessions" / session_id / _LOG

    def scratch_of(self, session_id: str) -> Path:
        return self.log_of(session_id).with_name(_SCRATCH)

    def summaries(self, workspace: Path | None = None) -> tuple[list[Summary], list[StoreError]]:
        """The sessions, newest first, and what is wrong with those that cannot be read."""
        found, problems = [], []
        for path in self._logs():
            try:
                found.append(read_summary(path))
            except StoreError as problem:
                problems.append(problem)
        wanted = [summary for summary in found if workspace is None or summary.workspace == str(workspace)]
        return sorted(wanted, key=lambda summary: -summary.updated), problems

    def started_in(self, folder: Path) -> tuple[list[Summary], list[StoreError]]:
        """Like `summaries`, with the sessions that went from this folder into a worktree."""
        found, problems = self.summaries()
        places = ((summary, Path(summary.workspace)) for summary in found)
        return [summary for summary, place in places if folder in (place, self._folders.origin_of(place))], problems

    def latest(self, folder: Path) -> str:
        """A session whose worktree was removed counts only if there is no other, and a task never does."""
        started = self.started_in(folder)[0]
        used = [each for each in started if each.title and not self._folders.task_root(Path(each.workspace))]
        if not used:
            raise NotFoundError(f"There is no earlier session in {folder}. `toprope sessions --all` lists every one.")
        return next((summary for summary in used if Path(summary.workspace).is_dir()), used[0]).id

    def _logs(self) -> list[Path]:
        self._make_room()  # SQLite needs some even to read
        return list((self._folders.state / "sessions").glob(f"*/{_LOG}"))

    def _new_folder(self, session_id: str | None = None) -> Path:
        self._make_room()
        return self._folders.private("sessions", session_id or new_session_id())

    def _begin(self, folder: Path, entries: Sequence[Entry] = ()) -> OpenLog:
        lock = lock_session(folder)
        log = Log(folder / _LOG, create=True, make_room=self._make_room)
        if entries:
            log.copy((entry.time, entry.event) for entry in entries)
        return OpenLog(folder, log, [entry.event for entry in entries], lock)

    def _make_room(self) -> bool:
        if note := self._folders.make_room():
            logging.warning("%s", note)
        return bool(note)
