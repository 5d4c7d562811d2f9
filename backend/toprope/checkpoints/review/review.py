"""Lists, shows, keeps and takes back what a session did to files."""

import asyncio
from collections.abc import Coroutine, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from toprope.checkpoints.capture.checkpoints import Checkpoints
from toprope.checkpoints.git_history.returning import GitReturn, has_effect, take_back
from toprope.checkpoints.review.dependents import parents_of
from toprope.checkpoints.review.hunks import ChangedFile
from toprope.checkpoints.review.listing import awaits_review, changed_files, not_taken_back, unified_diff
from toprope.checkpoints.review.old_keeps import convert_old_keeps
from toprope.checkpoints.review.present import Present
from toprope.checkpoints.review.report import Report, describe, offer_git, turn_names
from toprope.checkpoints.review.restoring import Restored, copy_both, restore
from toprope.checkpoints.review.selection import Selection
from toprope.checkpoints.review.unwinding import unwind, wind_forward
from toprope.checkpoints.review.weave import Scope
from toprope.checkpoints.store.content import NoCopyError
from toprope.checkpoints.wording import names
from toprope.edits.files import Files
from toprope.events.files import NO_COPY, FileDelta, Kept, Place, Redone, TakenBack, Version, name_of
from toprope.events.record import storable
from toprope.system.uncancelled import to_the_end
from toprope.workspace.head import head


@dataclass(frozen=True)
class TurnSummary:
    turn: int
    paths: tuple[str, ...]
    undone: bool  # nothing of it stands


@dataclass(frozen=True)
class ChangesPage:
    files: tuple[ChangedFile, ...]
    rest: int = 0  # files after these that the session has changed, though some may be as they were again
    rest_kept: bool = False  # none of those awaits review


class Review:
    """A `turn` of None means the whole session. A `path` is a file or a folder, as `changes` names them."""

    def __init__(self, checkpoints: Checkpoints, files: Files | None = None) -> None:
        self._checkpoints, self._files, self._ledger = checkpoints, files, checkpoints.ledger

    async def open(self) -> None:
        if self._ledger.old_keeps:
            for event in await asyncio.to_thread(convert_old_keeps, Present(self._checkpoints)):
                self._checkpoints.record(event)

    async def turns(self) -> tuple[TurnSummary, ...]:
        def summarise(present: Present, turn: int) -> TurnSummary:
            scope, paths = Scope({turn}, kept=True), self._ledger.files_among(self._ledger.paths_of([turn]))
            histories = map(present.history, not_taken_back(present, paths))
            stands = any(each.stands(scope) or each.why_left(scope) for each in histories)
            return TurnSummary(
                turn, tuple(map(storable, paths)), not stands and (bool(paths) or not self._git_stands(turn))
            )

        present, turns = await self._look(self._ledger.files), sorted(self._ledger.paths)
        return await asyncio.to_thread(lambda: tuple(summarise(present, turn) for turn in turns))

    async def changes(
        self, turn: int | None = None, path: str | None = None, *, after: str = "", limit: int | None = None
    ) -> ChangesPage:
        """In order of their paths: at most `limit` files, whose paths come after `after`."""

        def list_them() -> ChangesPage:
            selection = Selection(self._checkpoints, turn, path)
            renames = selection.renames()
            chosen = self._ledger.files_among(selection.paths(renames.items()))
            remaining = iter([name for name in chosen if storable(name) > after])
            files = tuple(islice(changed_files(present, turn, remaining, renames), limit))
            rest = list(remaining)
            return ChangesPage(files, len(rest), bool(rest) and not any(awaits_review(present, turn, p) for p in rest))

        present = await self._look(self._ledger.files)
        return await asyncio.to_thread(list_them)

    async def diff(self, turn: int | None = None, *, binary: bool = False) -> str:
        paths = self._ledger.files_among(Selection(self._checkpoints, turn).paths())
        return await asyncio.to_thread(unified_diff, await self._look(paths), turn, paths, binary=binary)

    async def differing(self, versions: Mapping[str, Version]) -> list[str]:
        """The files that are no longer at these versions."""
        present = await self._look(versions)
        return await asyncio.to_thread(
            lambda: [p for p in sorted(versions) if present.history(p).version != versions[p]]
        )

    async def keep(self, turn: int | None = None, path: str | None = None, hunk: str | None = None) -> Report:
        """Moves the baseline, so that no revert takes these changes back. Undo still takes them with their turn."""
        return await self._alone(self._keep(turn, path, hunk))

    async def revert(self, turn: int | None = None, path: str | None = None, hunk: str | None = None) -> Report:
        """Goes back to the baseline, for a hunk, a file, a folder or everything."""
        return await self._alone(self._revert(turn, path, hunk))

    async def undo(self, *, git: bool = False) -> Report:
        """Finishes what an earlier undo had to leave, if that has become possible, or else takes back one more turn."""
        return await self._alone(self._undo(git))

    async def rewind(self, turn: int) -> Report:
        """Takes back that turn and all later ones."""
        return await self._alone(self._rewind([each for each in sorted(self._ledger.paths) if each >= turn]))

    async def redo(self) -> Report:
        """Reverses the last undo, rewind or revert. Like undo, it first finishes one that had to leave files."""
        return await self._alone(self._redo())

    async def _alone(self, work: Coroutine[None, None, Report]) -> Report:
        async with self._checkpoints.lock:
            return await to_the_end(work)

    async def _keep(self, turn: int | None, path: str | None, hunk: str | None) -> Report:
        def see() -> list[FileDelta]:
            scope, seen = Scope(None if turn is None else {turn}), []
            for history in map(present.history, paths):
                if isinstance(history.present, NoCopyError):
                    seen += [FileDelta.of(history.path, NO_COPY, NO_COPY)] if history.stands(scope) else []
                elif history.stands(scope) or history.why_left(scope):
                    seen.append(copy_both(history.path, history.present, history.present, self._checkpoints))
            return seen

        present = await self._look(self._ledger.files)
        paths, place = await asyncio.to_thread(Selection(self._checkpoints, turn, path).find, present, hunk)
        if not (files := await asyncio.to_thread(see)):
            return Report("There is nothing more to keep.")
        self._checkpoints.record(Kept(files=tuple(files), turn=turn, hunk=place))
        where = names(self._ledger.files_among(file.path for file in files) or paths)
        return Report(f"Kept {'one hunk' if place else 'the changes'} in {where}.")

    async def _revert(self, turn: int | None, path: str | None, hunk: str | None) -> Report:
        def plan() -> tuple[Restored, Place | None, Scope]:
            chosen, place = selection.find(present, hunk)
            files = self._ledger.files_among(chosen)
            scope = Scope(turns, unsure=bool(hunk) or selection.name in map(storable, files))
            result = unwind(present, scope, files, place)
            # A folder goes, or comes back, with its files, unless one that stays says otherwise.
            others = [
                name for name in self._ledger.files_among(self._ledger.paths_of(turns)) if name not in result.done
            ]
            held = parents_of(name for name in others if present.history(name).stands(Scope(turns, kept=True)))
            folders = set(chosen).union(parents_of(result.done) & self._ledger.files.keys()) - set(files)
            moved = unwind(present, scope, sorted(folders - held))
            return Restored(result.done | moved.done, result.left | moved.left), place, scope

        selection = Selection(self._checkpoints, turn, path)
        turns, present = selection.turns, await self._look(self._ledger.files)
        result, place, scope = await asyncio.to_thread(plan)
        if not result.done and not result.left:
            return Report("There is nothing to revert.")
        await restore(result, present, self._files)
        if result.done:
            self._record(result, turns, hunk=place, unsure=scope.unsure)
        return self._describe("Reverted one hunk." if place else "Reverted the changes.", result, turns)

    async def _undo(self, with_git: bool) -> Report:
        still_left: dict[str, str] = {}
        for turn in sorted(self._ledger.paths, reverse=True):
            left, paths = self._ledger.undone.get(turn), self._ledger.paths[turn]
            is_git_new = self._git_stands(turn) and (with_git or left is None)
            git = await self._take_git_back(turn) if with_git else None
            result = await self._take_back([turn], self._ledger.left_to_undo(turn))
            if result.done or (result.left and left is None) or is_git_new or (git and git.did_something):
                self._record(result, [turn], undone=True, git=git)
                title = f"Undid turn {turn}." if left is None else f"Went on with the undo of turn {turn}."
                if is_git_new and not with_git and not paths:
                    title = f"Turn {turn} changed only git."
                whole = Restored(result.done, still_left | result.left, result.in_editor)
                report = self._offering_git(self._describe(title, whole, [turn], git), [turn])
                if result.left or (git and git.left):
                    advice = "The next undo takes back what has become possible of this turn, or else the turn before."
                    return replace(report, text=f"{report.text}\n\n{advice}")
                return report
            still_left |= result.left | (git.left if git else {})
        report = Report("There is nothing to undo: no change of this session is left.")
        if still_left:
            report = describe("There is nothing more that can be undone.", Restored(left=still_left), None, None)
        return self._offering_git(report, sorted(self._ledger.git))

    async def _rewind(self, turns: Sequence[int]) -> Report:
        result = await self._take_back(turns, self._ledger.paths_of(turns))
        if not result.done and not result.left:
            return self._offering_git(Report("No file had to go back: no change since then is left."), turns)
        self._record(result, turns, undone=True)
        return self._offering_git(self._describe(f"Undid {turn_names(turns)}.", result, turns), turns)

    def _git_stands(self, turn: int) -> bool:
        return turn not in self._ledger.git_undone and has_effect(self._ledger.git.get(turn, ()))

    async def _take_git_back(self, turn: int) -> GitReturn:
        changes, left = self._ledger.git.get(turn, ()), self._ledger.git_undone.get(turn)
        if not has_effect(changes) or left == frozenset():
            return GitReturn()
        copies, earlier = self._checkpoints.git.copies, self._ledger.git_changes(before=turn)
        return await asyncio.to_thread(take_back, copies, changes, left, earlier)

    def _offering_git(self, report: Report, turns: Iterable[int]) -> Report:
        changes = [change for turn in turns if self._git_stands(turn) for change in self._ledger.git[turn]]
        return replace(report, text=f"{report.text}\n\n{offer_git(changes)}") if changes else report

    async def _take_back(self, turns: Sequence[int], paths: Iterable[str]) -> Restored:
        present = await self._look(paths := sorted(paths))
        result = await asyncio.to_thread(unwind, present, Scope(turns, kept=True, unsure=False), paths)
        await restore(result, present, self._files)
        return result

    async def _redo(self) -> Report:
        still_left: dict[str, str] = {}
        for reversal in [each for each in reversed(self._ledger.reversals) if each.can_be_redone]:
            present = await self._look(reversal.files)
            result = await asyncio.to_thread(wind_forward, present, reversal.files.values())
            await restore(result, present, self._files)
            git, copies = GitReturn(), self._checkpoints.git.copies
            if reversal.has_git:
                git = await asyncio.to_thread(take_back, copies, reversal.event.git, reversal.git_left)
            still_left |= result.left | git.left
            if result.done or git.did_something or not reversal.is_tried:
                files, git_left = tuple(result.done.values()), tuple(map(name_of, sorted(git.left)))
                self._checkpoints.record(
                    Redone(files=files, number=reversal.number, git=tuple(git.done), git_left=git_left)
                )
                event = reversal.event
                title = f"Redid {turn_names(event.turns)}." if event.undone else "Brought back what was reverted."
                return replace(describe(title, replace(result, left=still_left), None, None, git), can_redo=False)
        if still_left:
            return describe("There is nothing more that can be redone.", Restored(left=still_left), None, None)
        return Report("There is nothing to redo.")

    def _record(
        self,
        result: Restored,
        turns: Sequence[int],
        *,
        undone: bool = False,
        hunk: Place | None = None,
        unsure: bool = False,
        git: GitReturn | None = None,
    ) -> None:
        files, left = tuple(result.done[path] for path in sorted(result.done)), tuple(map(name_of, sorted(result.left)))
        self._checkpoints.record(
            TakenBack(
                turns=tuple(turns),
                undone=undone,
                files=files,
                hunk=hunk,
                unsure=unsure,
                left=left,
                git=tuple(git.done) if git else (),
                git_left=tuple(map(name_of, sorted(git.left))) if git else None,
            )
        )

    def _describe(self, title: str, result: Restored, turns: Sequence[int], git: GitReturn | None = None) -> Report:
        touched = result.done.keys() | result.left.keys()
        first = min((turn for turn in turns if touched & self._ledger.paths[turn]), default=turns[0])
        report = describe(title, result, self._ledger.heads[first], head(self._checkpoints.disk.root), git)
        return replace(report, turns=tuple(turns))

    async def _look(self, paths: Iterable[str]) -> Present:
        return await Present.look(self._checkpoints, self._files, list(paths))
