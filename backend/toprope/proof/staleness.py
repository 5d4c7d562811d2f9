"""Whether a result still speaks of the files as they are."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from toprope.checkpoints.review.present import Present
from toprope.events.receipt import Checked
from toprope.execution.executor import Executor
from toprope.workspace.git import ignored_files

_ASKED_FIRST = 100  # of the changed files: one that git does not ignore spares asking about thousands


async def is_stale(executor: Executor, files: str) -> bool:
    """`files` names a snapshot. Any change since counts, whoever made it, except to files that git ignores."""
    changed = await executor.services.checkpoints.changed_since(files) if files else None
    if changed is None:
        return True
    for part in (changed[:_ASKED_FIRST], changed[_ASKED_FIRST:]):
        if await unignored(executor, [file.path for file in part]):
            return True
    return await _has_unsaved_changes(executor)


async def unignored(executor: Executor, paths: Sequence[str]) -> list[str]:
    inside = [path for path in paths if not Path(path).is_absolute()]
    ignored = await asyncio.to_thread(ignored_files, executor.project.workspace, inside) if inside else set()
    return [path for path in inside if path not in ignored]


async def standing_checks(executor: Executor, turn: int | None = None) -> tuple[list[Checked], list[Checked]]:
    """The results that hold, and the passes that are stale. A failure stands until its check runs again."""
    facts, named = executor.session.facts, executor.project.checks(executor.session.facts)
    if turn is None:
        results = [run.result for check, run in facts.checks.items() if check in named]
    else:
        results = list(facts.checks_of_turn.get(turn, {}).values())
    gone = {files for files in {each.files for each in results if each.passed} if await is_stale(executor, files)}
    stale = [each for each in results if each.passed and each.files in gone]
    return [each for each in results if each not in stale], stale


async def _has_unsaved_changes(executor: Executor) -> bool:
    """Commands see only the disk."""
    services = executor.services
    present = await Present.look(services.checkpoints, services.files, list(services.checkpoints.ledger.files))
    return bool(present.unsaved)
