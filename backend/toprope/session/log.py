"""One session's append-only log: a SQLite file of its own, so that damage to one session costs no other."""

import hashlib
import os
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from toprope.errors import NotFoundError, TopropeError
from toprope.events.conversation import Prompt, Replied
from toprope.events.files import FilesChanged, Redone, TakenBack
from toprope.events.format import FORMAT, Event, parse_event
from toprope.events.receipt import Conclusion, Receipted
from toprope.events.session import Moved, Started, StoppedBy, Titled, TurnEnded
from toprope.events.tasks import TaskEvent

# Most events are a few hundred bytes, and each writes two whole pages.
_SETTINGS = "PRAGMA page_size = 1024; PRAGMA journal_mode = WAL;"
_TABLES = f"""
BEGIN;
CREATE TABLE events (seq INTEGER PRIMARY KEY, time REAL NOT NULL, body BLOB NOT NULL, hash BLOB NOT NULL);
CREATE TABLE summary (workspace TEXT, title TEXT, updated REAL, cost REAL, head BLOB);
CREATE TABLE task_events (seq INTEGER PRIMARY KEY);
INSERT INTO summary VALUES ('', '', 0, 0, x'');
PRAGMA user_version = {FORMAT};
COMMIT;
"""


# Format 1 lacks it. It is made with the first event that this release adds.
_OUTCOME = "CREATE TABLE IF NOT EXISTS outcome AS SELECT NULL AS verdict, NULL AS stopped_by"


_MESSAGES = """
SELECT json_extract(block.value, '$.text')
FROM (SELECT CAST(body AS TEXT) AS event FROM events),
    json_each(event, CASE json_extract(event, '$.type') WHEN 'prompt' THEN '$.content' ELSE '$.blocks' END) AS block
WHERE json_extract(event, '$.type') IN ('prompt', 'reply') AND json_extract(event, '$.agent') = ''
    AND json_extract(block.value, '$.type') = 'text'
"""


class StoreError(TopropeError):
    """A log cannot be read or written."""


@dataclass(frozen=True)
class Summary:
    """Derived from the events and stored beside them, so that a listing reads one row."""

    id: str
    workspace: str
    title: str
    updated: float
    cost_usd: float
    verdict: Conclusion | None = None  # of the last receipt; None if changes were taken back since
    stopped_by: StoppedBy | None = None


@dataclass(frozen=True)
class Entry:
    seq: int
    time: float
    event: Event


class Log:
    """The writer. Whoever opens one holds the session's lock."""

    def __init__(self, path: Path, *, create: bool = False, make_room: Callable[[], bool] = lambda: False) -> None:
        """`make_room` says whether it freed space on a full disk."""
        self.path, self._has_written, self._make_room = path, False, make_room
        if create:
            os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
        self._head = b"" if create else _head(path)
        with _explained(path):
            self._db = sqlite3.connect(path)
            if create:
                # An empty session is not worth a wait for the disk.
                self._db.executescript(f"PRAGMA synchronous = OFF; {_SETTINGS} {_TABLES}")
            self._db.execute("PRAGMA synchronous = NORMAL")
            self._db.execute("PRAGMA cache_size = -256")

    def append(self, *events: Event, flush: bool = False) -> None:
        """On return the events survive a kill; with `flush`, a power cut too."""
        entries = [(time.time(), event) for event in events]
        try:
            self.copy(entries, flush=flush)
        except StoreError:
            if not self._make_room():
                raise
            self.copy(entries, flush=flush)

    def copy(self, entries: Iterable[tuple[float, Event]], *, flush: bool = False) -> None:
        head, is_work = self._head, False
        try:
            if flush:
                self._db.execute("PRAGMA synchronous = FULL")
            with self._db:
                if not self._has_written:  # an older release must refuse the log, and not call it damaged
                    self._db.execute(f"PRAGMA user_version = {FORMAT}")
                    self._db.execute(_OUTCOME)
                for when, event in entries:
                    body = event.model_dump_json().encode()
                    head = _link(head, when, body)
                    self._db.execute("INSERT INTO events VALUES (NULL, ?, ?, ?)", (when, body, head))
                    self._summarise(event)
                    is_work = is_work or not isinstance(event, Titled)
                updated = time.time() if is_work else None
                self._db.execute("UPDATE summary SET head = ?, updated = coalesce(?, updated)", (head, updated))
            self._head, self._has_written = head, True
            if flush:
                self._db.execute("PRAGMA synchronous = NORMAL")
        except sqlite3.Error as error:
            raise StoreError(f"Cannot write the session's log {self.path}: {error}. Nothing runs unlogged.") from error

    def _summarise(self, event: Event) -> None:
        if isinstance(event, TaskEvent):  # so that listing tasks reads none of their conversations
            self._db.execute("INSERT INTO task_events SELECT max(seq) FROM events")
        match event:
            case Started(workspace=workspace) | Moved(workspace=workspace):
                self._db.execute("UPDATE summary SET workspace = ?", (workspace,))
            case Titled(title=title):
                self._db.execute("UPDATE summary SET title = ?", (title,))
            case Replied(cost_usd=cost):
                self._db.execute("UPDATE summary SET cost = cost + ?", (cost,))
            case FilesChanged(paths=[_, *_]):
                self._db.execute("UPDATE outcome SET verdict = 'unchecked'")
            case TakenBack(files=[_, *_]) | Redone(files=[_, *_]):
                self._db.execute("UPDATE outcome SET verdict = NULL")
            case Receipted(receipt=receipt):
                self._db.execute("UPDATE outcome SET verdict = ?", (receipt.standing_verdict,))
            case Prompt(agent="", local=False, steering=False):
                self._db.execute("UPDATE outcome SET stopped_by = NULL")
            case TurnEnded(stopped_in_brief=str(cause)):
                self._db.execute("UPDATE outcome SET stopped_by = ?", (cause,))

    def close(self) -> None:
        self._db.close()


def read_summary(path: Path) -> Summary:
    with _reading(path) as db:
        return _summary(db, path)


def read_task_events(path: Path) -> tuple[Summary, list[Event]]:
    with _reading(path) as db:
        rows = db.execute(
            "SELECT CAST(body AS BLOB) FROM events WHERE seq IN (SELECT seq FROM task_events) ORDER BY seq"
        )
        try:
            return _summary(db, path), [parse_event(body) for (body,) in rows]
        except ValidationError as error:
            raise _damaged(path, "an event cannot be read") from error


def _summary(db: sqlite3.Connection, path: Path) -> Summary:
    row = db.execute("SELECT workspace, title, updated, cost FROM summary").fetchone()
    if db.execute("SELECT 1 FROM sqlite_master WHERE name = 'outcome'").fetchone():
        row += db.execute("SELECT verdict, stopped_by FROM outcome").fetchone()
    return Summary(path.parent.name, *row)


def read_entries(path: Path, *, after: int = 0) -> Iterator[Entry]:
    """Yields the events in order, and raises at the first sign of damage."""
    with _reading(path) as db:
        db.execute("BEGIN")  # one snapshot, in case the session is running
        (head,) = db.execute("SELECT hash FROM events WHERE seq = ?", (after,)).fetchone() or (b"",)
        if after and not head:
            raise NotFoundError(f"Session {path.parent.name} has no event {after}.")
        rows = db.execute("SELECT seq, time, CAST(body AS BLOB), hash FROM events WHERE seq > ? ORDER BY seq", (after,))
        for seq, when, body, stored in rows:
            if (head := _link(head, when, body)) != stored:
                raise _damaged(path, f"event {seq} does not match its hash")
            try:
                yield Entry(seq, when, parse_event(body))
            except ValidationError as error:
                raise _damaged(path, f"event {seq} cannot be read") from error
        if db.execute("SELECT head FROM summary").fetchone() != (head,):
            raise _damaged(path, "its last events are missing")


def read_messages(path: Path) -> list[str]:
    """What the user and the model said to each other, for a search. The hashes are not checked."""
    with _reading(path) as db:
        rows = db.execute(_MESSAGES).fetchall()
    return [text for (text,) in rows]


def _head(path: Path) -> bytes:
    with _reading(path) as db:
        return bytes(db.execute("SELECT head FROM summary").fetchone()[0])


def _link(head: bytes, when: float, body: bytes) -> bytes:
    return hashlib.sha256(head + repr(when).encode() + body).digest()


@contextmanager
def _reading(path: Path) -> Iterator[sqlite3.Connection]:
    with _explained(path), closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as db:
        (version,) = db.execute("PRAGMA user_version").fetchone()
        if version > FORMAT:
            raise StoreError(
                f"Session {path.parent.name} was saved by a newer Toprope (format {version}; this one reads {FORMAT}). "
                "Upgrade to open it. It was left as it is."
            )
        yield db


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        raise StoreError(f"Cannot open the session's log {path}: {error}. It was left as it is.") from error
    except (sqlite3.Error, TypeError) as error:
        raise _damaged(path, str(error)) from error


def _damaged(path: Path, why: str) -> StoreError:
    name = path.parent.name
    return StoreError(
        f"Session {name} is damaged: {why}. {path} was left as it is; `toprope log {name}` shows what can be read."
    )
