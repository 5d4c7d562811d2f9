"""What each path in a git folder is to git, and what its entry in a listing means. No I/O."""

import re
from collections.abc import Mapping
from enum import Enum, auto
from typing import NamedTuple

OBJECT = "object"  # the entry of a file that lies in the vault
REF = "= "
_SYMBOLIC = f"{REF}ref: "
_FOLDERS = {"refs", "logs", "objects", "hooks", "info", "lfs", "reftable", "rebase-merge", "rebase-apply", "sequencer"}
_OBJECT = re.compile(
    r"objects/[0-9a-f]{2}/[0-9a-f]{38,62}|objects/pack/[^.]+\.(pack|idx|promisor|mtimes)|lfs/objects/../../[0-9a-f]{64}"
)
_NOISE = re.compile(
    r".*\.lock|objects/(?!info/alternates$).*|lfs/.*|info/refs|gc\.(log|pid)|FETCH_HEAD|\w+_EDITMSG|fsmonitor--daemon.*"
)
_CONTROL = re.compile(r"hooks(/.*(?<!\.sample))?|config(\.worktree)?|commondir|info/attributes|/.*")


class EntryKind(Enum):
    OBJECT = auto()
    REF = auto()
    PACKED_REFS = auto()
    REFLOG = auto()
    INDEX = auto()
    CONTROL = auto()  # it decides what git runs
    NOISE = auto()  # git makes it again, or needs it for a moment only
    OTHER = auto()


class GitPath(NamedTuple):
    owner: str  # the folder of a linked worktree or a submodule, with its slash, or nothing
    name: str

    @classmethod
    def of(cls, path: str) -> "GitPath":
        if not path.startswith(("worktrees/", "modules/")):
            return cls("", path)
        parts = path.split("/")
        cut = next((index for index in range(2, len(parts)) if parts[index] in _FOLDERS), len(parts) - 1)
        return cls("/".join(parts[:cut]) + "/", "/".join(parts[cut:]))


def kind_of(path: str) -> EntryKind:
    name = GitPath.of(path).name
    if _OBJECT.fullmatch(name):
        return EntryKind.OBJECT
    if _NOISE.fullmatch(name):
        return EntryKind.NOISE
    if name == "HEAD" or name.startswith("refs/"):
        return EntryKind.REF
    if name.startswith("logs/"):
        return EntryKind.REFLOG
    if _CONTROL.fullmatch(name):
        return EntryKind.CONTROL
    return {"index": EntryKind.INDEX, "packed-refs": EntryKind.PACKED_REFS}.get(name, EntryKind.OTHER)


def meaning(entry: str | None) -> str | None:
    """What two entries are compared by. `git status` rewrites an index, and leaves its digest as it was."""
    return entry.rpartition(" ")[2] if entry and not entry.startswith(REF) and entry.count(" ") == 2 else entry


def version_of(entry: str) -> str:
    return " ".join(entry.split(" ")[:2])


def blob_in(entry: str | None) -> str:
    return "" if not entry or entry.startswith(REF) else version_of(entry).partition(" ")[2]


def branch_of(head: str, entries: Mapping[str, str]) -> str | None:
    """The ref that a HEAD names. A linked worktree's lies in the repository that it belongs to."""
    if not (entry := entries.get(head, "")).startswith(_SYMBOLIC):
        return None
    return re.sub(r"worktrees/[^/]+/$", "", GitPath.of(head).owner) + entry.removeprefix(_SYMBOLIC)


def checked_out(owner: str, entries: Mapping[str, str]) -> tuple[str | None, str | None]:
    """What a worktree's HEAD says, and where its branch stands."""
    return entries.get(f"{owner}HEAD"), entries.get(branch_of(f"{owner}HEAD", entries) or "")


def heads(entries: Mapping[str, str]) -> list[str]:
    return [path for path in entries if path.endswith("HEAD") and GitPath.of(path).name == "HEAD"]
