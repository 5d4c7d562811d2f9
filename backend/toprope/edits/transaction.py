"""Changing several files as one: journal, stage, apply, and on any failure roll back."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from toprope.edits.change import FileChange
from toprope.edits.journal import Journal
from toprope.edits.steps import FileWrite, WritePlan, changed_meanwhile
from toprope.errors import TopropeError
from toprope.system import disk


def step_for(change: FileChange) -> FileWrite:
    found = present = None
    with suppress(FileNotFoundError), disk.enter(change.path.parent) as folder:
        found, present = folder.stat(change.path.name), folder.read(change.path.name)
    if present != change.before:
        raise changed_meanwhile(change.path)
    is_linked = found is not None and found.st_nlink > 1 and change.after is not None
    return FileWrite(change.path, "in_place" if is_linked else "rename", change.before, change.after)


def commit(journal: Path, changes: Sequence[FileChange]) -> None:
    steps = [step_for(change) for change in changes if change.before != change.after]
    if steps:
        with transaction(journal, steps) as (_, finish):
            finish()


@contextmanager
def transaction(folder: Path, steps: Sequence[FileWrite]) -> Iterator[tuple[WritePlan, Callable[[], None]]]:
    """Applies the steps on disk. The body takes those that go through the editor, then calls the function that
    makes it all final. If the body raises, the disk is rolled back."""
    if len({step.path for step in steps}) < len(steps):
        raise ValueError("A transaction takes one change for each file")
    plan = WritePlan(f"{time.time_ns():x}{os.urandom(3).hex()}", tuple(steps), _missing_folders(steps))
    # One rename is atomic by itself, and one save is the editor's affair: their journal only finds temporary files.
    durable = len(steps) > 1 or any(step.way == "in_place" for step in steps)
    try:
        journal = Journal(folder, plan)
    except OSError as error:
        raise _failed(error, f"The edit journal in {folder}") from error

    def finish() -> None:
        plan.sync()
        if not plan.is_one_rename:
            journal.mark("done", durable=durable)

    applying, keep = False, True
    try:
        try:
            plan.stage()
            if not plan.is_one_rename:
                journal.mark("applying", durable=durable)
            applying = True
            plan.apply()
            yield plan, finish
        except BaseException as error:
            left = _roll_back(plan, journal, error) if applying else []
            keep = not _cleaned_up(plan)
            if left and isinstance(error, Exception):
                names = ", ".join(map(str, left))
                raise TopropeError(f"{error} The edit was taken back, except in {names}, changed since.") from error
            if isinstance(error, OSError):
                raise _failed(error, ", ".join(str(step.path) for step in steps[:3])) from error
            raise
        keep = not _cleaned_up(plan)
    finally:
        journal.close(keep=keep)


def _roll_back(plan: WritePlan, journal: Journal, cause: BaseException) -> list[Path]:
    with suppress(OSError):  # "done" may have been written and then have failed to sync
        journal.mark("applying", durable=False)
    try:
        return plan.roll_back()[1]
    except OSError as error:
        raise TopropeError(
            f"The edit failed ({cause}), and so did taking it back ({error}). Some files may hold it. "
            "Mend the cause and open a new session, which restores them."
        ) from error


def _cleaned_up(plan: WritePlan) -> bool:
    with suppress(OSError):
        plan.clean_up()
        return True
    return False


def _missing_folders(steps: Sequence[FileWrite]) -> tuple[Path, ...]:
    missing = set()
    for path in {step.path.parent for step in steps if step.before is None}:
        while not disk.status(path):
            missing.add(path)
            path = path.parent
    return tuple(sorted(missing))


def _failed(error: OSError, what: str) -> TopropeError:
    return TopropeError(
        f"{what} could not be written: {error.strerror or error}. No file was changed. Mend that, then try again."
    )
