"""Landing: the merge is made in the task's checkout, the checks run on it, and only then does the branch move."""

import asyncio
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Literal

from toprope.checkpoints.wording import names
from toprope.errors import TopropeError
from toprope.events.files import name_of
from toprope.events.receipt import Checked
from toprope.events.record import storable
from toprope.events.tasks import Landed, LandingBegun, LandingRefused
from toprope.proof.checks import run_checks
from toprope.proof.wording import check_name, in_full
from toprope.session.store import Store
from toprope.system.locks import wait_for_lock
from toprope.system.uncancelled import to_the_end
from toprope.tasks.folder import TaskFolder
from toprope.tasks.merging import finish_merge, merge_in
from toprope.tasks.opened import OpenTask
from toprope.tasks.status import TaskStatus, last_receipt, list_tasks, status_of
from toprope.tasks.wording import describe_stop
from toprope.tasks.work import Work, gather_work
from toprope.workspace.git import GitFailedError

LandingOutcome = Literal["landed", "needs_force", "running", "uncommitted", "conflict", "checks_failed"]
_ATTEMPTS = 5  # each time, the user has committed while the checks ran
_LOCK_TRIES = 10  # an editor's `git status` takes the index for a moment
_QUEUE_SECONDS = 3600


@dataclass(frozen=True)
class LandingReport:
    outcome: LandingOutcome
    text: str
    commit: str | None = None
    remedy: str | None = None  # what to tell the task


async def land(folder: TaskFolder, environ: Mapping[str, str], *, force: bool) -> LandingReport:
    queue = folder.folders.of_workspace(folder.repository, "landing") / "lock"
    if not (turn := await asyncio.to_thread(wait_for_lock, queue, _QUEUE_SECONDS)):
        raise TopropeError(f"Another task has been landing in {folder.repository} for an hour. End that first.")
    with turn, await asyncio.to_thread(folder.door) as door:
        report = None
        for _ in range(_ATTEMPTS):
            if (status := status_of(folder)).state == "running":
                return LandingReport("running", f"Task {folder.id} is running. Wait for it, or stop it.")
            if commit := status.facts.commit:
                report = LandingReport("landed", f"Task {folder.id} has landed already, as {commit[:12]}.", commit)
            else:
                report = await _attempt(status, OpenTask(status, environ, door.fileno()), force)
            if report:
                break
        else:
            raise TopropeError("The branch moved each time the checks ran, so nothing has landed. Try again.")
        if report.commit:
            await asyncio.to_thread(_tidy_up, folder)
        return report


async def _attempt(status: TaskStatus, task: OpenTask, force: bool) -> LandingReport | None:
    if not task.facts.prepared:
        raise TopropeError(f"Task {task.folder.id} never began, so there is nothing to land.")
    try:
        task.open_session()
        return await Landing(task, status, force).attempt()
    finally:
        await task.host.close()


def _tidy_up(folder: TaskFolder) -> None:
    """Also after the repository's earlier landings, if they were killed or could not."""
    for task in list_tasks(folder.folders, folder.repository, every=True)[0]:
        commit, landing = task.facts.commit, task.facts.landing
        if commit and landing and task.folder.repository == folder.repository and task.folder.root.exists():
            with suppress(TopropeError, OSError):
                if not task.facts.is_landing_logged:
                    Store(folder.folders).append(task.folder.id, Landed(commit=commit))
                if not landing.keeps_checkout:
                    task.folder.remove_checkout(task.workspace)


class Landing:
    def __init__(self, task: OpenTask, status: TaskStatus, force: bool) -> None:
        self._task, self._status, self._force = task, status, force
        self._checkout, self._repository, self._session = task.checkout, task.checkout.repository, task.runner.session
        self._receipt = last_receipt(self._session.read_events())
        self._onto = self._branch = self._merged = ""
        self._paths: list[str] = []  # that the landing changes

    async def attempt(self) -> LandingReport | None:
        """None if the branch has moved meanwhile."""
        await asyncio.to_thread(self._look_at_branch)
        await finish_merge(self._task)
        work = await gather_work(self._task)
        if refusal := await asyncio.to_thread(self._plan, work) or await self._try_merge(work):
            has_markers_left = refusal.outcome == "conflict" and self._onto == self._task.facts.base
            if refusal.remedy and not has_markers_left:  # those come from a merge that it has had
                self._session.record(LandingRefused(onto=self._onto, branch=name_of(self._branch)))
            return refusal
        return await to_the_end(self._publish(work))

    async def _try_merge(self, work: Work) -> LandingReport | None:
        """Makes it in the checkout, and returns what the checks have against it."""
        if not self._paths:
            return None
        if self._onto != self._task.facts.base:
            await merge_in(self._task, self._onto, work.tree, self._merged)
        failed = await self._failing_checks()
        return self._describe_failures(failed) if failed else None

    def _look_at_branch(self) -> None:
        self._repository.require_rest()
        self._repository.require_filters()
        self._onto, self._branch = self._repository.head(), self._repository.branch()
        self._checkout.borrow_new_objects()

    def _plan(self, work: Work) -> LandingReport | None:
        """Works out what would land, and returns what speaks against it."""
        facts, checkout = self._task.facts, self._checkout
        if not checkout.differing(facts.base, work.tree):
            rest = f" These are left out: {names(work.left_out)}." if work.left_out else ""
            raise TopropeError(f"Task {self._task.folder.id} has no change to land.{rest}")
        if not self._force and (doubts := " Also, ".join(self._doubts(work))):
            return LandingReport("needs_force", f"Not landed: {doubts}")
        self._merged, conflicts = checkout.merge(facts.base, work.tree, self._onto)
        if facts.conflicts and not conflicts:
            conflicts = sorted(facts.conflicts.intersection(checkout.differing(facts.base, work.tree, "-G^<<<<<<< ")))
        if conflicts:
            text = f"Not landed: it conflicts with {self._branch_name} in {names(conflicts)}."
            return LandingReport("conflict", text, remedy="Resolve the conflicts with my newer commits.")
        self._paths = checkout.differing(self._onto, self._merged)
        return self._refuse_to_overwrite()

    def _doubts(self, work: Work) -> Iterator[str]:
        """All of them, since one `--force` overrules them all."""
        verdict = self._receipt.proof.verdict if self._receipt else None
        if self._status.state == "waiting":
            yield "it waits for an answer, so it may be half done."
        elif self._status.state != "done":
            yield f"it may be half done. {describe_stop(self._status)}"
        if verdict == "failing":
            yield "its checks fail."
        if verdict == "tests_changed":
            yield "its checks pass only with the tests that it changed. Read those first."
        if self._receipt and self._receipt.unfinished:
            yield "by its own plan, it is not finished."
        if (ended := self._task.facts.ended) and ended.falls_short:
            yield "it falls short of its goal, or of the verdict that was required."
        if work.unreviewed:
            yield f"its checkout has changes that its diff does not show, in {names(work.unreviewed)}."
        if set_aside := self._checkout.set_aside():
            yield f"it has set work aside in git, which landing would delete: {names(set_aside)}."

    def _refuse_to_overwrite(self) -> LandingReport | None:
        if not (obstacles := self._obstacles() - self._left_by_a_kill()):
            return None
        text = f"Not landed: it would overwrite what you have not committed, in {names(sorted(obstacles))}."
        return LandingReport("uncommitted", f"{text} Commit that or move it aside, then land again.")

    def _obstacles(self) -> set[str]:
        """With the ignored files, which git's status leaves out."""
        added, deleted = (self._checkout.differing(self._onto, self._merged, f"--diff-filter={kind}") for kind in "AD")
        present = self._repository.in_the_way_of(added).difference(deleted)
        return present | set(self._repository.uncommitted(every_file=True)).intersection(self._paths)

    def _left_by_a_kill(self) -> set[str]:
        """Git writes the files before it moves the branch."""
        return self._checkout.already_in_place(self._merged, self._paths) if self._task.facts.landing else set()

    async def _failing_checks(self) -> list[Checked]:
        task, executor = self._task, (await self._task.runner.ready()).executor
        await executor.project.sync()
        task.cover_rules()
        checks = executor.project.checks(self._session.facts)
        due = [check for check in checks if _touches(task.from_top(check.folder), check.folder, self._paths)]
        return [result for result in await run_checks(executor, due) if not result.passed]

    def _describe_failures(self, failed: Sequence[Checked]) -> LandingReport:
        outputs = "\n\n".join(f"{check_name(result)}:\n{result.output.strip()}" for result in failed)
        if not any(result.ran for result in failed):
            return LandingReport("checks_failed", f"Not landed: the checks could not be run.\n\n{outputs}")
        self._session.tell(f"The user tried to land your work on their branch, and the checks failed.\n\n{outputs}")
        text = f"Not landed: the checks fail on its merge with {self._branch_name}.\n\n{outputs}"
        return LandingReport("checks_failed", text, remedy="Make the checks pass with my newer commits.")

    async def _publish(self, work: Work) -> LandingReport | None:
        if await asyncio.to_thread(self._has_moved):
            return None
        if refusal := await asyncio.to_thread(self._refuse_to_overwrite):
            return refusal
        commit = await asyncio.to_thread(self._make_commit) if self._paths else self._onto
        self._session.record(LandingBegun(commit=commit, keeps_checkout=bool(work.left_out)), flush=True)
        if not await asyncio.to_thread(self._move_branch, commit):
            return None
        text = f"Landed on {self._branch_name} as {commit[:12]}: {self._session.facts.title}"
        if not self._paths:
            text = f"{self._branch_name} has the task's changes already, so no commit was made."
        elif not self._branch:
            text += "\nHEAD is on no branch. Before you switch to one, keep the commit with `git branch NAME`."
        if work.left_out:
            text += (
                f"\nLeft out, as hidden, ignored, copied or of another repository: {names(work.left_out)}. "
                f"They stay in {self._task.folder.root} until the task is dropped."
            )
        return LandingReport("landed", text, commit)

    def _has_moved(self) -> bool:
        self._repository.require_rest()
        return (self._repository.head(), self._repository.branch()) != (self._onto, self._branch)

    def _make_commit(self) -> str:
        parts = [self._session.facts.title, in_full(self._receipt) if self._receipt else ""]
        message = self._task.folder.path / "message"
        text = "\n\n".join(filter(None, [*parts, f"Toprope-Task: {self._task.folder.id}\n"]))
        message.write_bytes(storable(text).replace("\0", "").encode())
        commit = self._checkout.git("commit-tree", "-p", self._onto, "-F", str(message), self._merged)
        self._checkout.hand_over(commit, self._onto)
        # A kill may have left files of the last attempt. Git goes past them only if its index has them too.
        if self._task.facts.landing and (left := self._obstacles()):
            self._repository.git("update-index", "--add", "--remove", "-z", "--stdin", paths=left)
        return commit

    def _move_branch(self, commit: str) -> bool:
        """One git command, which runs to its end if this process is killed. False if the user's commit came first."""
        git = self._repository.git.configured(
            {f"branch.{self._branch or 'HEAD'}.mergeOptions": ""}, GIT_REFLOG_ACTION="toprope task land"
        )
        careful = "--no-autostash", "--no-overwrite-ignore", "--no-verify-signatures"
        tries = 0
        while True:
            try:
                git("merge", "--quiet", "--ff-only", *careful, commit)
                return True
            except GitFailedError as error:
                if (has_landed := self._repository.has_held(commit)) or self._has_moved():
                    return has_landed
                if ".lock" not in str(error) or (tries := tries + 1) == _LOCK_TRIES:
                    raise TopropeError(f"Not landed, and {self._branch_name} has not moved. {error}") from error
                time.sleep(0.5)

    @property
    def _branch_name(self) -> str:
        return self._branch or "HEAD"


def _touches(folder: str | None, relative: str, paths: Collection[str]) -> bool:
    """Whether a check bears on the paths. Those of the workspace and above always do."""
    if folder is None or relative == "." or ".." in Path(relative).parts:
        return True
    return any(PurePosixPath(path).is_relative_to(folder) for path in paths)
