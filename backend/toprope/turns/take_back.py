"""Undo, revert and rewind, and telling the model what was taken back."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from itertools import dropwhile

from toprope.checkpoints.review.report import Report
from toprope.checkpoints.review.review import Review
from toprope.checkpoints.wording import names
from toprope.events.conversation import Prompt
from toprope.events.files import FilesChanged, Redone, TakenBack, Version
from toprope.events.session import RewindUndone, Rewound
from toprope.execution.executor import Executor
from toprope.policy.effects import Obey
from toprope.session.rewinds import require_turn


class TakeBack:
    def __init__(self, executor: Executor) -> None:
        self.review = Review(executor.services.checkpoints, executor.services.files)
        self._executor, self._session, self._checkpoints = executor, executor.session, executor.services.checkpoints

    async def undo(self, *, git: bool = False) -> Report:
        report = await self._obey("Undo, with git" if git else "Undo", partial(self.review.undo, git=git))
        return self._tell("undid your changes", report)

    async def redo(self) -> Report:
        """Reverses the last undo, revert or rewind, with the conversation if that went back too."""
        rewind = next(reversed(self._session.facts.rewinds), None)
        later = self._checkpoints.ledger.reversals[rewind.after :] if rewind else []
        if not rewind or rewind.after is None or any(each.can_be_redone and not each.is_tried for each in later):
            return self._tell("brought back what they had undone", await self._obey("Redo", self.review.redo))
        report = await self._obey("Redo", self.review.redo) if rewind.with_files else Report("")
        self._session.record(RewindUndone())
        if report.conflicts:
            self._session.tell(f"The user rewound, then redid that. Some files could not follow:\n{report.text}")
        return replace(report, text=f"The conversation is back. {report.text}".strip(), conversation=True)

    async def revert(self, turn: int | None, path: str | None, hunk: str | None) -> Report:
        report = await self._obey("Revert", partial(self.review.revert, turn, path, hunk))
        return self._tell("reverted some of your changes", report)

    async def rewind(self, turn: int, *, files: bool, conversation: bool) -> Report:
        require_turn(self._session.read_events(), turn)
        if conversation:
            self._session.facts.guest.refuse("Rewinding the conversation")
        report = Report("The files were left as they are.")
        if files:
            report = await self._obey(f"Rewind to turn {turn}", partial(self.review.rewind, turn))
        if not conversation:
            return self._tell("took the files back to an earlier turn", report)
        after = len(self._checkpoints.ledger.reversals)
        self._session.record(Rewound(turn=turn, after=after, with_files=report.can_redo))
        return replace(report, can_redo=True, conversation=True)

    async def tell_of_rewind(self) -> None:
        """After a rewind or a fork, names the files that are not as the shorter conversation left them."""
        if not (rewinds := self._session.facts.rewinds):
            return
        turn = min(rewind.turn for rewind in rewinds)
        later = dropwhile(lambda e: not (isinstance(e, Prompt) and e.turn == turn), self._session.read_events())
        then: dict[str, Version] = {}
        for event in later:
            if isinstance(event, FilesChanged | TakenBack | Redone):
                files = event.deltas if isinstance(event, TakenBack) else event.files
                then |= {file.path: file.before for file in files if file.path not in then and not file.only_folder}
        if paths := await self.review.differing(then):
            self._session.tell(
                f"The user took the conversation back to this point, but these files are not as it left them: "
                f"{names(paths)}. Read them again before you rely on them."
            )

    async def _obey(self, order: str, work: Callable[[], Awaitable[Report]]) -> Report:
        return await self._executor.perform(Obey(order), lambda _: work())

    def _tell(self, deed: str, report: Report) -> Report:
        if report.restored or report.git:
            self._session.tell(f"The user {deed}:\n{report.text}")
        return report
