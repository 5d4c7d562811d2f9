"""Git's own file formats, read here because git would obey a config that a command may have written."""

import hashlib
import os
import zlib
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import BinaryIO

from toprope.checkpoints.store.packs import hash_of_start

_CHUNK = 1 << 20
_ALGORITHMS = {20: "sha1", 32: "sha256"}  # by the length of an id


def packed_refs(data: bytes) -> dict[str, str]:
    lines = (line.partition(" ") for line in os.fsdecode(data).split("\n") if "\0" not in line)
    return {name: target for target, _, name in lines if name.startswith("refs/") and ".." not in name}


def without_refs(data: bytes, names: Collection[str]) -> bytes:
    """`packed-refs` less these, and less the line after a tag that says what it peels to."""
    kept, is_dropped = [], False
    for line in data.splitlines(keepends=True):
        if not line.startswith(b"^"):
            is_dropped = os.fsdecode(line.rstrip(b"\n").partition(b" ")[2]) in names
        if not is_dropped:
            kept.append(line)
    return b"".join(kept)


def index_digest(data: bytes) -> str:
    """Covers what is staged, and not the files' times. An index that cannot be parsed counts by its bytes."""
    is_sha256 = hashlib.sha256(data[:-32]).digest() == data[-32:]
    try:
        staged = b"".join(_staged(data, 32 if is_sha256 else 20))
    except (ValueError, IndexError):
        staged = data
    return hashlib.sha256(staged).hexdigest()[:32]


def _staged(data: bytes, id_size: int) -> Iterator[bytes]:
    if not data.startswith(b"DIRC"):
        raise ValueError("not an index")
    version, start = data[7], 12
    for _ in range(int.from_bytes(data[8:12])):
        flags = start + 40 + id_size
        name = flags + (4 if data[flags] & 0x40 else 2)
        while version == 4 and data[name] & 0x80:  # the length of the prefix that it does not share with the last
            name += 1
        end = data.index(0, name + 1 if version == 4 else name) + 1
        yield data[start + 24 : start + 28] + data[start + 40 : end]
        start = end if version == 4 else end + (start - end) % 8
    if data[start : start + 4] == b"link":  # a split index has most of its entries in another file
        yield data[start : start + 8 + int.from_bytes(data[start + 4 : start + 8])]


def is_sound_object(path: Path, file: BinaryIO) -> bool:
    """Whether an object has the hash that names it, or a pack the one that ends it."""
    if path.suffix in (".pack", ".idx", ".mtimes"):
        return any(_ends_with_its_hash(file, size) for size in _ALGORITHMS)
    if path.suffix:
        return True
    if len(path.name) == 64:  # Git LFS stores contents as they are
        return hash_of_start(file, file.seek(0, os.SEEK_END), "sha256").hex() == path.name
    name, inflater = path.parent.name + path.name, zlib.decompressobj()
    digest = hashlib.new(_ALGORITHMS.get(len(name) // 2, "sha1"))
    try:
        while not inflater.eof and (packed := inflater.unconsumed_tail or file.read(_CHUNK)):
            digest.update(inflater.decompress(packed, _CHUNK))
        digest.update(inflater.flush())
    except zlib.error:
        return False
    return inflater.eof and digest.hexdigest() == name


def _ends_with_its_hash(file: BinaryIO, size: int) -> bool:
    return hash_of_start(file, file.seek(0, os.SEEK_END) - size, _ALGORITHMS[size]) == file.read()
