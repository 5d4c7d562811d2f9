"""A program that searches where there is neither ripgrep nor a git that can, and answers in ripgrep's format.

It is a process of its own so that a pattern which never ends can be stopped. Its argument is a `GrepRequest` as JSON.
"""

import json
import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Literal, TypedDict

from pathspec import GitIgnoreSpec

_SNIFFED = 8000  # bytes in which a NUL marks a binary file


class GrepRequest(TypedDict):
    wanted: Literal["files", "files_with_bytes", "lines"]
    pattern: str
    starts: list[str]  # relative to the working folder
    ignored_too: bool


def main(request: GrepRequest) -> None:
    files = (file for start in request["starts"] for file in _files(Path(start), request["ignored_too"]))
    in_lines = re.compile(request["pattern"])
    in_bytes = re.compile(request["pattern"].encode()) if request["wanted"] == "files_with_bytes" else None
    for file in files:
        with suppress(OSError):
            if request["wanted"] == "lines":
                for line, column in _matches(file, in_lines):
                    sys.stdout.buffer.write(b"%s\0%d:%d:\n" % (os.fsencode(file), line, column))
            elif not in_bytes or _holds(file, in_bytes):
                sys.stdout.buffer.write(os.fsencode(file) + b"\0")
        sys.stdout.buffer.flush()


def _matches(file: Path, pattern: re.Pattern[str]) -> Iterator[tuple[int, int]]:
    with file.open("rb") as source:
        if b"\0" in source.read(_SNIFFED):
            return
        source.seek(0)
        for number, line in enumerate(source, 1):
            text = line.rstrip(b"\r\n").decode(errors="replace")
            if found := pattern.search(text):
                yield number, len(text[: found.start()].encode()) + 1


def _holds(file: Path, pattern: re.Pattern[bytes]) -> bool:
    with file.open("rb") as source:
        return any(pattern.search(line) for line in source)


def _files(start: Path, ignored_too: bool) -> Iterator[Path]:
    pending = [start]
    while pending:
        path = pending.pop()
        with suppress(OSError):
            if path.name == ".git" or _is_link(path) or (not ignored_too and _is_ignored(path)):
                continue
            if path.is_dir():
                pending += sorted(path.iterdir(), reverse=True)
            elif path.is_file():
                yield path


def _is_link(path: Path) -> bool:
    """A junction counts, as Windows gives it a tag that says that it stands for another name."""
    return path.is_symlink() or bool(getattr(path.lstat(), "st_reparse_tag", 0) & 0x20000000)


@cache
def _is_ignored(path: Path) -> bool:
    """The nearest .gitignore that speaks of it decides."""
    if path.parts and _is_ignored(path.parent):
        return True
    ending = "/" if path.is_dir() else ""
    for folder in path.parents:
        if (verdict := _ignores(folder).check_file(path.relative_to(folder).as_posix() + ending).include) is not None:
            return verdict
    return False


@cache
def _ignores(folder: Path) -> GitIgnoreSpec:
    spec = GitIgnoreSpec.from_lines([])
    for file in (folder / ".git/info/exclude", folder / ".gitignore"):
        for line in file.read_text("utf-8-sig", "replace").splitlines() if file.is_file() else ():
            with suppress(ValueError, re.error):  # git passes over such a line too
                spec += GitIgnoreSpec.from_lines([line])
    return spec


if __name__ == "__main__":
    try:
        main(json.loads(sys.argv[1]))
    except re.error as error:
        sys.stderr.write(str(error))
        sys.exit(2)
