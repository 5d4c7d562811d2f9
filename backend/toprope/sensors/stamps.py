"""Noticing what has changed on disk under a language server, since most leave the watching to their client."""

import os
from collections.abc import Container, Iterable
from contextlib import suppress
from pathlib import Path

MAX_ENTRIES = 20_000
_SKIPPED = frozenset({"node_modules", "__pycache__", "venv", "target", "dist", "build"})

Stamps = dict[str, tuple[int, int]]  # path -> the time of its last change, and its size


def stamp_sources(workspace: Path, suffixes: Container[str]) -> Stamps:
    """Breadth first, so that in a huge tree it is the deepest files that are missed."""
    stamps: Stamps = {}
    folders, room = [str(workspace)], MAX_ENTRIES
    for folder in folders:
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                if (room := room - 1) < 0:
                    return stamps
                if entry.is_dir(follow_symlinks=False):
                    if not entry.name.startswith(".") and entry.name not in _SKIPPED:
                        folders.append(entry.path)
                elif entry.name[entry.name.rfind(".") :] in suffixes:
                    _stamp(entry, stamps)
    return stamps


def stamp_matches(workspace: Path, patterns: Iterable[str]) -> Stamps:
    stamps: Stamps = {}
    for pattern in patterns:
        for path in workspace.glob(pattern):
            _stamp(path, stamps)
    return stamps


def _stamp(file: Path | os.DirEntry[str], stamps: Stamps) -> None:
    with suppress(OSError):
        status = file.stat()
        stamps[os.fspath(file)] = (status.st_mtime_ns, status.st_size)
