"""What checkpoints write to a session's log about the git repository."""

from typing import Literal

from toprope.events.record import Record


class GitMark(Record):
    """A git folder at one moment."""

    folder: str  # from the workspace, written as a file's name is
    listing: str  # the blob that lists its refs, files and objects


class GitDelta(Record):
    """A ref, loose or packed, as "= TARGET". Any other file as "MODE BLOB", and an index with a digest after that."""

    name: str  # from the git folder, written as a file's name is
    before: str | None
    after: str | None


class GitChange(Record):
    start: GitMark
    end: GitMark
    deltas: tuple[GitDelta, ...] = ()
    dropped_objects: bool = False
    unsure: bool = False  # a job, or another session's command, ran meanwhile


class HistoryChanged(Record):
    type: Literal["history_changed"] = "history_changed"
    turn: int
    call_id: str
    change: GitChange
    head: str | None = None  # the user's HEAD before the call
