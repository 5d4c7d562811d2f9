"""A second name for each of a repository's object files, or a copy where the two lie on different file systems."""

import os
import shutil
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from toprope.checkpoints.git_history.formats import is_sound_object
from toprope.errors import TopropeError
from toprope.system import disk, sharing

_GRACE = 86400  # seconds for which the size budget spares what may be the only copy of a repository


class Vault:
    """`kept` mirrors the repository. What leaves the repository moves to `gone`, and is dated by that move."""

    def __init__(self, folder: Path, repository: Path, budget: int) -> None:
        self._folder, self._repository, self._budget = folder, repository, budget
        self._kept, self._gone = folder / "kept", folder / "gone"
        self._copied: int | None = None

    def names(self) -> set[str]:
        return {name for name, _ in _files(self._kept)}

    def has(self, name: str) -> bool:
        return (self._kept / name).exists() or (self._gone / name).exists()

    def keep(self, names: Iterable[str]) -> list[str]:
        """Returns those that could be neither linked nor copied."""
        failed = []
        for name in names:
            try:
                self._keep(name)
            except (FileExistsError, FileNotFoundError):  # another session has kept it, or git has removed it
                pass
            except (OSError, TopropeError):
                failed.append(name)
        return failed

    def retire(self, names: Iterable[str]) -> None:
        for name in names:
            with suppress(OSError):
                (self._gone / name).parent.mkdir(parents=True, exist_ok=True)
                sharing.replace(self._kept / name, self._gone / name)
                sharing.remove(self._kept / name)  # a rename between two names of one file leaves both

    def put_back(self, names: Collection[str]) -> tuple[int, list[str]]:
        """Returns how many were missing and are back, and those of which there is no sound copy."""
        count, lost = 0, []
        for name in sorted(names, key=lambda name: name.endswith(".idx")):  # git finds a pack by its index
            try:
                count += self._put_back(name)
            except (OSError, TopropeError):
                lost.append(name)
        return count, lost

    def tidy(self, max_age: float) -> None:
        gone = sorted(((status.st_ctime, status.st_size, name) for name, status in _files(self._gone)), reverse=True)
        total = 0
        for moved, size, name in gone:
            total += size
            if (age := time.time() - moved) > max_age or (total > self._budget and age > _GRACE):
                sharing.remove(self._gone / name)

    def _keep(self, name: str) -> None:
        source, target = self._repository / name, self._kept / name
        if not target.parent.is_dir():
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            target.parent.mkdir(parents=True, exist_ok=True)
        with disk.enter(source.parent, start=self._repository) as folder:
            try:
                os.link(source.name if folder.fd else source, target, src_dir_fd=folder.fd, follow_symlinks=False)
            except (FileExistsError, FileNotFoundError):
                raise
            except OSError:
                self._copy(folder, source.name, target)

    def _copy(self, folder: disk.Folder, name: str, target: Path) -> None:
        if self._copied is None:
            self._copied = sum(status.st_size for _, status in _files(self._kept) if status.st_nlink == 1)
        with folder.open(name) as file:
            if self._copied + (size := os.fstat(file.fileno()).st_size) > self._budget:
                raise TopropeError("there is no room for it")
            partial = self._gone / f"partial-{os.urandom(6).hex()}"  # if a kill leaves it there, it expires
            self._gone.mkdir(exist_ok=True)
            try:
                with partial.open("xb") as copy:
                    shutil.copyfileobj(file, copy)
                partial.replace(target)
            finally:
                partial.unlink(missing_ok=True)
        self._copied += size

    def _put_back(self, name: str) -> bool:
        """As a copy, and that is what is checked: a linked original may still be open to a job."""
        target = self._repository / name
        source = next((path for path in (self._kept / name, self._gone / name) if path.exists()), None)
        with disk.enter(target.parent, create=True) as folder:
            if present := folder.stat(target.name):
                if not source or present.st_size == source.lstat().st_size:
                    return False
                with folder.open(target.name) as file:
                    if is_sound_object(target, file):
                        return False
            if not source:
                raise TopropeError("its copy has expired")
            folder.create(temporary := f"tmp_obj_{os.urandom(6).hex()}", b"", durable=False)
            try:
                with source.open("rb") as original, folder.open(temporary, update=True) as copy:
                    shutil.copyfileobj(original, copy)
                    copy.seek(0)
                    if not is_sound_object(target, copy):
                        raise TopropeError("its copy is damaged")
                    if hasattr(os, "fchmod"):
                        os.fchmod(copy.fileno(), 0o444)
                folder.rename(temporary, target.name)
            finally:
                folder.remove(temporary)
        self.retire([name])  # so that the next look links the new file, and the old one can expire
        return True


def _files(top: Path) -> Iterator[tuple[str, os.stat_result]]:
    for folder, _, names in os.walk(top):
        inside = Path(folder).relative_to(top).as_posix()
        for name in names:
            with suppress(OSError):
                yield name if inside == "." else f"{inside}/{name}", os.lstat(f"{folder}/{name}")
