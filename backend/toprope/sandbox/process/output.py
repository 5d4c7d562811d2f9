"""A command's output: both ends in memory for the model, and the whole on disk for paging."""

import contextlib
import os
import re
import tempfile
from pathlib import Path
from typing import BinaryIO

from toprope.config.masks import StreamMask, mask
from toprope.events.messages import MAX_OUTPUT
from toprope.text import without_escapes

MAX_NOTES = 3_000  # characters of a result that are kept free for what Toprope has to say
_END = (MAX_OUTPUT - MAX_NOTES - 600) // 2
_MAX_FILE = 16_000_000
_MAX_FOLDER = 128_000_000
_CONTROLS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]")


class Output:
    def __init__(self, folder: Path, secrets: tuple[str, ...]) -> None:
        self._folder, self._secrets, self._mask = folder, secrets, StreamMask(secrets)
        self._head, self._tail, self._size = b"", b"", 0
        self._file: BinaryIO | None = None
        self._path: str | None = None

    def add(self, piece: bytes) -> None:
        self._keep(self._mask.feed(piece))

    def finish(self) -> None:
        self._keep(self._mask.finish())

    def newest(self) -> str:
        return self._readable((self._head + self._tail)[-2000:])

    def unread(self) -> str:
        return self._readable(self._head + self._tail)

    def take(self) -> str:
        """What has come since the last take."""
        self._close()
        head, tail, size, path = self._head, self._tail, self._size, self._path
        self._head, self._tail, self._size, self._path = b"", b"", 0, None
        if size <= 2 * _END:
            return self._readable(head + tail)
        kept = "The whole output is" if size <= _MAX_FILE else f"The first {_MAX_FILE // 10**6} MB are"
        where = f" {kept} in {path}" if path else ""
        return f"{self._readable(head)}\n[... {size - 2 * _END:,} bytes cut.{where} ...]\n{self._readable(tail)}"

    def _keep(self, data: bytes) -> None:
        before, self._size = self._size, self._size + len(data)
        try:
            if before <= 2 * _END < self._size:
                self._open().write(self._head + self._tail)
            if self._file and before < _MAX_FILE:
                self._file.write(data[: _MAX_FILE - before])
        except OSError:  # a full disk costs the copy, and not the command
            self._close()
            self._path = None
        room = _END - len(self._head)
        self._head += data[:room]
        self._tail = (self._tail + data[room:][-_END:])[-_END:]

    def _open(self) -> BinaryIO:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        total = _MAX_FILE
        for path in sorted(self._folder.iterdir(), key=os.path.getmtime, reverse=True):
            total += path.stat().st_size
            if total > _MAX_FOLDER:
                path.unlink()
        descriptor, self._path = tempfile.mkstemp(".txt", "", self._folder)
        self._file = os.fdopen(descriptor, "wb")
        return self._file

    def _close(self) -> None:
        file, self._file = self._file, None
        if file:
            with contextlib.suppress(OSError):
                file.close()

    def _readable(self, data: bytes) -> str:
        """The text as a terminal would leave it: no colours, and only the last state of a progress bar."""
        text = _CONTROLS.sub("", without_escapes(data.decode(errors="replace")))
        if "\r" in text:
            text = "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n"))
        return mask(text, self._secrets)  # again, as a colour may have stood in the middle of one
