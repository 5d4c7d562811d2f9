"""What a session's log says of each file, and of each turn. No I/O."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from toprope.events.files import (
    CheckpointEvent,
    Disowned,
    FileDelta,
    FilesChanged,
    HunksKept,
    Kept,
    Rebased,
    Redone,
    TakenBack,
    WatchEnded,
    WatchStarted,
    blob_of,
    path_named,
)
from toprope.events.git_history import GitChange, HistoryChanged


class FileEvent(NamedTuple):
    """One file's part in an event."""

    event: FilesChanged | Kept | TakenBack | Redone | None  # None: it counts as the user's own edit
    file: FileDelta
    reversal: int = -1  # the number of the `TakenBack` that it is, or that it reverses
    is_watched: bool = False  # a program did it, and not an edit


@dataclass
class Reversal:
    number: int
    event: TakenBack
    files: dict[str, FileDelta]  # those that have not been redone
    is_tried: bool = False
    git_left: frozenset[str] | None = None  # what a redo has left of its changes to git, if one has tried

    @property
    def has_git(self) -> bool:
        return bool(self.event.git) and self.git_left != frozenset()

    @property
    def can_be_redone(self) -> bool:
        return bool(self.files) or self.has_git


class Ledger:
    def __init__(self, logged: Iterable[CheckpointEvent]) -> None:
        self._clear()
        for event in logged:
            self.apply(event)

    def _clear(self) -> None:
        self.files: dict[str, list[FileEvent]] = {}  # by path, oldest first
        self.paths: dict[int, set[str]] = {}  # for each turn that changed any, or changed git
        self.heads: dict[int, str | None] = {}  # for each of those, the user's HEAD before it did
        self.undone: dict[int, frozenset[str]] = {}  # the turns that an undo has tried, with the paths that it left
        self.git: dict[int, list[GitChange]] = {}  # by turn
        self.git_undone: dict[int, frozenset[str]] = {}  # like `undone`, for an undo that took git back too
        self.reversals: list[Reversal] = []
        self.turns_that_deleted: set[int] = set()
        self.has_keeps = False
        self.old_keeps: set[str] = set()  # format 1's hunks, until they are converted
        self.open_watches: dict[str, WatchStarted] = {}
        self.last_watch: WatchStarted | None = None
        self.since_last_watch: list[FileDelta] = []

    def apply(self, event: CheckpointEvent) -> None:
        match event:
            case WatchStarted():
                self.open_watches[event.call_id] = self.last_watch = event
                self.since_last_watch = []
            case WatchEnded():
                self.open_watches.pop(event.call_id, None)
            case FilesChanged():
                self.heads.setdefault(event.turn, event.head)
                self.paths.setdefault(event.turn, set()).update(file.path for file in event.files)
                self.undone.pop(event.turn, None)
                if not all(file.after for file in event.files):
                    self.turns_that_deleted.add(event.turn)
                self.since_last_watch += event.files
                self._add(event, event.files, is_watched=event.unsure or event.call_id in self.open_watches)
            case HistoryChanged(turn=turn, change=change):
                self.heads.setdefault(turn, event.head)
                self.paths.setdefault(turn, set())
                self.undone.pop(turn, None)
                self.git_undone.pop(turn, None)
                # After a kill, recovery may find again what the call had just recorded.
                self.git[turn] = [*(each for each in self.git.get(turn, ()) if not _is_redundant(each, change)), change]
            case Disowned(file=file):
                self.files[file.path][-1] = FileEvent(None, file)
            case Kept():
                self.has_keeps = True
                self.old_keeps.clear()
                self._add(event, event.files)
            case TakenBack():
                number = len(self.reversals)
                self.reversals.append(Reversal(number, event, {file.path: file for file in event.deltas}))
                self._add(event, event.files, number)
                self._add(None, [part.file for part in event.parts])
                if event.undone:
                    self.undone |= dict.fromkeys(event.turns, frozenset(map(path_named, event.left)))
                if event.git_left is not None:
                    self.git_undone |= dict.fromkeys(event.turns, frozenset(map(path_named, event.git_left)))
            case Redone() if self.reversals:
                self._redo(event)
            case Rebased():
                self._clear()
            case HunksKept():
                self.old_keeps.update(event.hunks)

    def paths_of(self, turns: Iterable[int]) -> list[str]:
        return sorted({path for turn in turns for path in self.paths.get(turn, ())})

    def files_among(self, paths: Iterable[str]) -> list[str]:
        """Those that were a file at any time."""
        return [path for path in paths if not all(each.file.only_folder for each in self.files[path])]

    def changes_to(self, path: str) -> list[tuple[int, FileDelta]]:
        """The session's own, each with its turn."""
        return [(each.event.turn, each.file) for each in self.files[path] if isinstance(each.event, FilesChanged)]

    def unkept_changes_to(self, path: str) -> list[tuple[int, FileDelta]]:
        """Those that no keeping of the whole file has followed."""
        changes: list[tuple[int, FileDelta]] = []
        for event, file, *_ in self.files[path]:
            if isinstance(event, FilesChanged):
                changes.append((event.turn, file))
            elif isinstance(event, Kept) and event.hunk is None:
                changes = [(turn, each) for turn, each in changes if event.turn not in (None, turn)]
        return changes

    def is_deletion_pending(self, path: str) -> bool:
        return not self.files[path][-1].file.after and any(not file.after for _, file in self.unkept_changes_to(path))

    def left_to_undo(self, turn: int) -> set[str]:
        """With the paths in which an earlier undo found nothing to do, as it does on another branch."""
        if (left := self.undone.get(turn)) is None:
            return self.paths[turn]
        undos = (each for each in self.reversals if each.event.undone and turn in each.event.turns)
        return self.paths[turn] - {path for each in undos for path in each.files if path not in left}

    def git_changes(self, before: int | None = None) -> list[GitChange]:
        """What the commands of earlier turns did. With no turn, all of it and what undo did too."""
        changes = [change for turn in sorted(self.git) if before is None or turn < before for change in self.git[turn]]
        return changes + [change for each in self.reversals if before is None for change in each.event.git]

    def blobs(self) -> set[str]:
        files = (each.file for events in self.files.values() for each in events)
        return {blob_of(side) for file in files for side in (file.before, file.after)}

    def _add(
        self,
        event: FilesChanged | Kept | TakenBack | Redone | None,
        files: Iterable[FileDelta],
        reversal: int = -1,
        is_watched: bool = False,
    ) -> None:
        for file in files:
            self.files.setdefault(file.path, []).append(FileEvent(event, file, reversal, is_watched))

    def _redo(self, event: Redone) -> None:
        if event.number is None:
            reversal = next((each for each in reversed(self.reversals) if not each.is_tried), self.reversals[0])
            reversal.files.clear()
        else:
            reversal = self.reversals[event.number]
        reversal.is_tried = True
        self._add(event, event.files, reversal.number)
        for file in event.files:
            reversal.files.pop(file.path, None)
        reversal.git_left = frozenset(map(path_named, event.git_left))
        for turn in reversal.event.turns if reversal.event.undone and (event.files or event.git) else ():
            self.undone.pop(turn, None)
            if event.git:
                self.git_undone.pop(turn, None)


def _is_redundant(earlier: GitChange, later: GitChange) -> bool:
    return bool(earlier.start.listing) and earlier.start == later.start and earlier.deltas == later.deltas
