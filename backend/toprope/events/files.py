"""What checkpoints write to a session's log. Contents are in the shadow repository; these only name them."""

import os
import re
from typing import Literal
from urllib.parse import unquote_to_bytes

from toprope.events.git_history import GitChange, GitMark, HistoryChanged
from toprope.events.record import Record, storable

# What was at a path: "MODE BLOB" for a file or a link and "MODE" for a folder, with `st_mode` in octal and a git
# blob id. NO_COPY is a file of which there is no copy, SHUT a folder whose inside is not copied, and None is nothing.
Version = str | None
NO_COPY = "unsaved"
SHUT = "shut"


def is_folder_version(version: Version) -> bool:
    return version is not None and version.isdigit()


def blob_of(version: Version) -> str:
    """Empty if the version has no content."""
    return (version or "").partition(" ")[2]


def name_of(path: str) -> str:
    """A path as the log holds it: with %, and bytes that are not UTF-8, written as %XX."""
    return re.sub("[%\udc80-\udcff]", lambda match: f"%{ord(match[0]) & 0xFF:02X}", path)


def path_named(name: str) -> str:
    return os.fsdecode(unquote_to_bytes(name)) if "%" in name else name


class FileDelta(Record):
    name: str
    before: Version
    after: Version

    @classmethod
    def of(cls, path: str, before: Version, after: Version) -> "FileDelta":
        return cls(name=name_of(path), before=before, after=after)

    @property
    def path(self) -> str:
        """Relative to the workspace, or absolute if outside it."""
        return path_named(self.name)

    @property
    def only_folder(self) -> bool:
        return all(version in (None, SHUT) or is_folder_version(version) for version in (self.before, self.after))


class WatchStarted(Record):
    """A call with unknown effects is about to run. With no `WatchEnded` after it, the process died meanwhile."""

    type: Literal["watch_started"] = "watch_started"
    turn: int
    call_id: str
    snapshot: str  # the blob that lists the workspace as it was
    pulse: str  # the file in the shadow repository whose time says when the process was last alive
    head: str | None = None
    claimed: int | None = None  # the length of the file of other people's writes
    git: GitMark | None = None  # the repository as it was


class WatchEnded(Record):
    type: Literal["watch_ended"] = "watch_ended"
    call_id: str


class FilesChanged(Record):
    type: Literal["files_changed"] = "files_changed"
    turn: int
    call_id: str
    files: tuple[FileDelta, ...]
    head: str | None = None  # the user's HEAD before the call
    unsure: bool = False  # a job, or another session's command, ran meanwhile: they may be somebody else's

    @property
    def paths(self) -> tuple[str, ...]:
        """The files, without the folders that came or went with them."""
        return tuple(storable(file.path) for file in self.files if not file.only_folder)


class Disowned(Record):
    """The editor reported, a moment late, that the last change to this file was the user's save."""

    type: Literal["disowned"] = "disowned"
    file: FileDelta


Place = tuple[int, int]  # of a hunk: its first line in the older text, and in the newer


class Kept(Record):
    """The user accepted changes. Each file is named with the version that they saw, on both sides."""

    type: Literal["kept"] = "kept"
    files: tuple[FileDelta, ...]
    turn: int | None = None  # None for the whole session
    hunk: Place | None = None


class PartlyReverted(Record):
    turn: int
    file: FileDelta


class TakenBack(Record):
    """An undo, a rewind or a revert. Each delta leads from what was there to what replaced it."""

    type: Literal["taken_back"] = "taken_back"
    turns: tuple[int, ...]
    undone: bool  # an undo or a rewind, which take what was kept too
    files: tuple[FileDelta, ...] = ()
    hunk: Place | None = None
    unsure: bool = False  # it took unsure changes too
    left: tuple[str, ...] = ()  # the names of files that still hold some of it, for the next undo to try again
    parts: tuple[PartlyReverted, ...] = ()  # format 1: files that lost only some hunks
    git: tuple[GitChange, ...] = ()  # what it did to the repository
    git_left: tuple[str, ...] | None = None  # like `left`. None unless it was asked to take git back too

    @property
    def deltas(self) -> tuple[FileDelta, ...]:
        return (*self.files, *(part.file for part in self.parts))


class Redone(Record):
    """A `TakenBack` was reversed, for these files."""

    type: Literal["redone"] = "redone"
    files: tuple[FileDelta, ...]
    number: int | None = None  # which one, counting from 0. In format 1 it is the latest, and is used up
    git: tuple[GitChange, ...] = ()
    git_left: tuple[str, ...] = ()


class Rebased(Record):
    """The files as they are now are the baseline: no earlier change counts as the session's."""

    type: Literal["rebased"] = "rebased"


class HunksKept(Record):
    """Format 1 only. The first opening follows it with the `Kept` events that say the same."""

    type: Literal["hunks_kept"] = "hunks_kept"
    hunks: tuple[str, ...]


CheckpointEvent = (
    WatchStarted | WatchEnded | FilesChanged | HistoryChanged | Disowned | Kept | TakenBack | Redone | Rebased
    | HunksKept
)  # fmt: skip
