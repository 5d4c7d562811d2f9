"""Keeps the shadow repository within its size and age budgets while many processes share it.

Each run of a session lists the blobs that it needs in a file of its own, its hold, and locks that file while it
lives. Pruning drops the holds that are too old, then the oldest until the rest fit, and never one that is locked.
"""

import os
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from toprope.checkpoints.store.manifest import LAST_SNAPSHOT, LAST_SNAPSHOT_OF_FIRST_RELEASE, load_manifest
from toprope.checkpoints.store.shadow import Shadow
from toprope.config.settings import CheckpointBudgets
from toprope.system.locks import is_locked, share_lock, try_lock

MB = 1_000_000
_PRUNE_ABOVE, _PRUNE_TO, _LOOK_EVERY = 0.8, 0.6, 0.05  # shares of the size budget
_SNAPSHOT = "snapshot:"


class Retention:
    def __init__(self, shadow: Shadow, budgets: CheckpointBudgets) -> None:
        self.name = os.urandom(8).hex()
        self.budget = int(budgets.max_total_mb * MB)
        self._shadow = shadow
        self._max_age = budgets.max_age_days * 86400
        self._holds, self._writing = shadow.folder / "holds", shadow.folder / "writing"
        self._hold: BinaryIO | None = None
        self._size = 0
        self._written: int | None = None  # `shadow.written` when the size was measured

    @property
    def room(self) -> int:
        return self.budget - self._size - (self._shadow.written - (self._written or 0))

    @property
    def is_busy(self) -> bool:
        """Whether `writing` would have to wait, as it does while any session prunes."""
        return is_locked(self._writing)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Keeps pruning out between the writing of a blob and the holding of it."""
        if self._hold is None or not self._holds.is_dir():  # a restored backup may lack the empty folders
            self._shadow.create()
            self._holds.mkdir(exist_ok=True)
        with self._writing.open("ab", buffering=0) as file:
            share_lock(file.fileno())
            if self._hold is None:
                self._hold = (self._holds / self.name).open("ab", buffering=0)
                share_lock(self._hold.fileno())
                self._hold.write(b"\n")  # Windows lets nobody else read the byte that is locked
            yield

    def hold(self, blobs: Iterable[str]) -> None:
        if self._hold:
            self._hold.write("".join(f"{blob}\n" for blob in blobs if blob).encode())

    def hold_snapshot(self, listing: str) -> None:
        """With all that it lists, in place of the snapshot held before."""
        self.hold([_SNAPSHOT + listing])

    def beat(self) -> None:
        with suppress(OSError):
            os.utime(self._holds / self.name)

    def last_beat(self, name: str) -> float:
        try:
            return (self._holds / name).stat().st_mtime
        except OSError:
            return 0

    def tidy(self) -> None:
        """Prunes if a budget calls for it. Cheap unless much was written since it last looked."""
        if self._written is not None and self._shadow.written - self._written < self.budget * _LOOK_EVERY:
            return
        self._size, self._written = self._shadow.size(), self._shadow.written
        if self._size > self.budget * _PRUNE_ABOVE or any(map(self._expired, self._holds.iterdir())):
            with self._writing.open("ab", buffering=0) as file:
                if try_lock(file.fileno()):
                    self._prune()
                    self._size = self._shadow.size()

    def close(self) -> None:
        if self._hold:
            with self._hold, suppress(OSError):
                self.hold_snapshot("")  # only a session that was killed needs its snapshot later
            self._hold = None

    def _prune(self) -> None:
        sizes = self._shadow.sizes()
        kept: set[str] = set()
        borrowed: set[str] = set()
        total, full = 0, False
        holds = [(_is_live(hold), self.last_beat(hold.name), hold) for hold in self._holds.iterdir()]
        for live, _, hold in sorted(holds, reverse=True):
            if live or not (full or self._expired(hold)):
                held = self._held_by(hold)
                more = (held & sizes.keys()) - kept
                total += sum(sizes[blob] for blob in more)
                full = total > self.budget * _PRUNE_TO
                if live or not full:
                    kept |= more
                    borrowed |= held - sizes.keys()
                    continue
            hold.unlink()
        # These may name blobs that are about to go.
        for name in (LAST_SNAPSHOT, LAST_SNAPSHOT_OF_FIRST_RELEASE, "edits"):
            (self._shadow.folder / name).unlink(missing_ok=True)
        self._shadow.keep_only(kept)
        self._shadow.loans.keep_only(borrowed)

    def _held_by(self, hold: Path) -> set[str]:
        with hold.open("rb") as file:
            if sys.platform == "win32" and _is_live(hold):
                file.seek(1)
            lines = file.read().decode(errors="replace").split()
        blobs = set(lines)
        newest = next((line for line in reversed(lines) if line.startswith(_SNAPSHOT)), "")
        if listing := load_manifest(self._shadow, newest.removeprefix(_SNAPSHOT)):
            blobs.update(listing.chain, (entry.rpartition(" ")[2] for entry in listing.entries.values()))
        return blobs

    def _expired(self, hold: Path) -> bool:
        return time.time() - self.last_beat(hold.name) > self._max_age and not _is_live(hold)


def _is_live(hold: Path) -> bool:
    with suppress(OSError), hold.open("rb") as file:
        return not try_lock(file.fileno())
    return False
