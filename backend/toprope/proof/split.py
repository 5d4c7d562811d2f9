"""The session's changes split into tests, build files and code, each with its old version."""

import asyncio
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import chain
from typing import Literal

from toprope.checkpoints.review.file_history import FileHistory
from toprope.checkpoints.review.present import Present
from toprope.checkpoints.review.weave import Scope
from toprope.checkpoints.store.content import FileState, NoCopyError, store
from toprope.checkpoints.store.shadow import blob_id
from toprope.context.project import Check, Project
from toprope.events.files import NO_COPY, FileDelta
from toprope.execution.executor import Executor
from toprope.policy.paths import Patterns
from toprope.proof.conventions import holds_test_cases, is_build_file, is_test, scripts_of
from toprope.proof.staleness import unignored

Role = Literal["test", "build", "code"]


@dataclass(frozen=True)
class OldFile:
    delta: FileDelta  # from the version on disk to the old one, which is NO_COPY if there is no copy of it
    state: FileState | None = None
    present: FileState | None = None
    is_entangled: bool = False  # it keeps lines of the user's that stood among the session's


Swap = dict[str, OldFile]  # by path: what a mix has in place of the files on disk


@dataclass
class Split:
    roles: dict[str, Role] = field(default_factory=dict)  # of each changed file
    old_tests: Swap = field(default_factory=dict)  # with the build files
    old_code: Swap = field(default_factory=dict)
    old_build: Swap = field(default_factory=dict)  # as they were with the old code
    had_tests: bool = False

    @property
    def needs_old_tests(self) -> bool:
        only_adds_cases = all(
            old.delta.after is None and holds_test_cases(path) for path, old in self.old_tests.items()
        )
        return self.had_tests and not only_adds_cases

    @property
    def has_new_tests(self) -> bool:
        return "test" in self.roles.values()


def role_finder(project: Project, checks: Iterable[Check]) -> Callable[[str], Role]:
    patterns = [Patterns(b.folder, b.block.tests, b.source) for b in project.rulebook.bindings() if b.block.tests]
    scripts = {script for check in checks for script in scripts_of(*check)}

    def role_of(path: str) -> Role:
        if is_test(path) or any(each.cover(project.workspace / path, is_dir=False) for each in patterns):
            return "test"
        return "build" if path in scripts or is_build_file(path) else "code"

    return role_of


async def split_changes(executor: Executor, checks: Iterable[Check]) -> Split:
    """As commands see them: on disk, whatever is unsaved in an editor."""
    project, facts, checkpoints = executor.project, executor.session.facts, executor.services.checkpoints
    role_of, split, present = role_finder(project, checks), Split(), Present(checkpoints)
    paths = await unignored(executor, list(checkpoints.ledger.files))
    everything = Scope(kept=True)
    unaccepted = Scope([turn for turn in checkpoints.ledger.paths if turn > facts.account.accepted_turn])

    def look(entries: Mapping[str, bool]) -> None:
        for path in checkpoints.ledger.files_among(paths):
            history, role = present.history(path), role_of(path)
            if history.stands(everything):
                split.roles[path] = role
            if project.paths.locks(project.workspace / path):  # the sandbox would not let it be swapped
                continue
            if role != "code" and history.stands(unaccepted):
                split.old_tests[path] = _old(history, unaccepted)
            if role != "test" and path in split.roles:
                (split.old_code if role == "code" else split.old_build)[path] = _old(history, everything)
        had = (path for path, old in split.old_tests.items() if old.delta.after)
        unchanged = (path for path, is_folder in entries.items() if not is_folder and path not in split.old_tests)
        split.had_tests = bool(split.old_tests) and any(role_of(path) == "test" for path in chain(had, unchanged))

    await asyncio.to_thread(look, project.tree.entries.copy())
    return split


def _old(history: FileHistory, scope: Scope) -> OldFile:
    try:
        if isinstance(history.present, NoCopyError):
            raise history.present
        state = history.without(scope)
    except NoCopyError:
        return OldFile(FileDelta.of(history.path, history.version, NO_COPY))
    delta = FileDelta.of(history.path, history.version, store(state, blob_id))
    return OldFile(delta, state, history.present, history.is_entangled(scope))
