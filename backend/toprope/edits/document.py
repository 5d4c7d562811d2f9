"""A text file as the model meets it: on disk, or with the editor's unsaved text in its place."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from toprope.edits.encoding import UTF_8, Encoding


@dataclass(frozen=True)
class Document:
    path: Path
    data: bytes | None = None  # on disk; None if there is no file
    text: str | None = None  # None if there is neither a file nor a buffer
    encoding: Encoding = UTF_8
    buffer: str | None = None  # the editor's own spelling of the text, if it has the file
    unsaved: bool = False
    obstacle: str | None = None  # why it cannot be changed


@dataclass(frozen=True)
class Revision:
    document: Document
    text: str

    @cached_property
    def data(self) -> bytes:
        """The text in the file's own encoding. Raises if that cannot hold it."""
        return self.document.encoding.encode(self.text)


def digest(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=16).hexdigest()
