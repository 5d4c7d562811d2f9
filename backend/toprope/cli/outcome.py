"""How a run ended, for each who asks: the shell, a program, a person, and whoever would merge it."""

import json
import sys
from dataclasses import dataclass

from pydantic import JsonValue

from toprope.cli.main import CANCELLED, FAILED, STOPPED
from toprope.display.plain import inert
from toprope.events.receipt import Conclusion
from toprope.events.session import TurnEnded
from toprope.session.session import Session
from toprope.text import counted
from toprope.turns.message import Demands, Ending

_EXIT_CODES = {"end_turn": 0, "refusal": FAILED, "max_tokens": STOPPED, "max_turn_requests": STOPPED}


def exit_code(ending: Ending, *, needs_answer: bool) -> int:
    if needs_answer and ending.answer is None:
        return CANCELLED if ending.stop == "cancelled" else FAILED
    if ending.checks_passed is False or (ending.falls_short and ending.stop == "end_turn"):
        return STOPPED
    if ending.stopped_by == "error":  # as when a hook drops the prompt, for which ACP has no stop reason
        return FAILED
    return _EXIT_CODES.get(ending.stop, CANCELLED)


def print_answer(answer: str, *, is_json: bool) -> None:
    if is_json:
        from toprope.turns.answer import AnswerSchema

        print(json.dumps(AnswerSchema.instance(answer)))
    else:
        print(inert(answer))


@dataclass
class RunOutcome:
    """Filled in as the run goes, so that one that fails midway still has it."""

    session: Session
    demands: Demands
    ending: Ending | None = None  # None if the run failed
    verdict: Conclusion = "unchecked"
    branch: str | None = None

    def __post_init__(self) -> None:
        self._cost_before, self._turn_before = self.session.facts.cost_usd, self.session.facts.turn

    def exit_code(self) -> int:
        return exit_code(self.ending, needs_answer=bool(self.demands.answer_schema)) if self.ending else FAILED

    def objection(self) -> str:
        """Why the work should not be merged yet. Empty if nothing speaks against it."""
        if not (ending := self.ending):
            return "the run failed"
        if ending.stop == "cancelled":
            return "the run was cancelled"
        if ending.checks_passed is False or self.verdict == "failing":
            return "the project's checks have not passed"
        if self.verdict == "tests_changed":
            return "the checks pass only with the changed tests, so read those first"
        if ending.stop != "end_turn" or ending.stopped_by:
            return "the run stopped before the task was finished"
        if ending.falls_short:
            return "it falls short of the goal, or of the verdict that was required"
        return "" if self._has_begun_turn() else "this run did not work on the task, or check it"

    def print_json(self) -> None:
        ending = self.ending
        stopped_by = TurnEnded(stop=ending.stop, stopped_by=ending.stopped_by).stopped_in_brief if ending else "error"
        line = {
            "sessionId": self.session.id,
            "stopReason": ending.stop if ending else "error",
            "costUsd": self._cost(),
            "verdict": self.verdict,
            "stoppedBy": stopped_by,
            "result": self._result(),
            "refused": [refusal.model_dump() for refusal in self.session.facts.account.refused],
            "branch": self.branch,
        }
        print(json.dumps(line))

    def print_answer(self) -> None:
        if self.ending and self.ending.answer:
            print_answer(self.ending.answer, is_json=bool(self.demands.answer_schema))

    def print_summary(self, *, in_worktree: bool) -> None:
        count = len(self.session.facts.changed_in_turn) if self._has_begun_turn() and not in_worktree else 0
        changed = f", {counted(count, 'file')} changed (`toprope diff`, `toprope undo`)" if count else ""
        how = "Cancelled. " if self.ending and self.ending.stop == "cancelled" else ""
        print(f"{how}Session {self.session.id}: ${self._cost():.2f}{changed}.", file=sys.stderr)

    def _has_begun_turn(self) -> bool:
        """If not, what the facts say of the latest turn is about an earlier run."""
        return self.session.facts.turn > self._turn_before

    def _cost(self) -> float:
        return self.session.facts.cost_usd - self._cost_before

    def _result(self) -> JsonValue:
        if not self.ending or self.ending.answer is None:
            return None
        schema = self.demands.answer_schema
        return schema.instance(self.ending.answer) if schema else self.ending.answer
