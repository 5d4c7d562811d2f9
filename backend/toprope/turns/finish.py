"""Whether a driver may stop: the user may have said more, or the answer, the checks or the proof may fall short."""

from collections.abc import Awaitable, Callable, Iterable

from toprope.checkpoints.review.review import Review
from toprope.checkpoints.wording import names
from toprope.context.prompts import prompt
from toprope.events.messages import text_of
from toprope.events.receipt import Checked, Conclusion, Proof, Receipted
from toprope.events.session import StoppedBy
from toprope.execution.executor import Executor
from toprope.proof.prover import Prover
from toprope.proof.receipt import MOST_FILES, make_receipt
from toprope.session.ceilings import Halt
from toprope.text import fenced
from toprope.turns.goal import GoalRounds
from toprope.turns.message import Demands, Ending

Driver = Callable[[], Awaitable[Halt | None]]  # works on what the log holds, until it would stop
MAX_ROUNDS = 3
_GIVE_UP = "If that cannot be done honestly, stop and say so: that is a good answer, and a false pass is not."
_SHORTFALLS: dict[Conclusion, str] = {
    "no_change": "Nothing has been changed.",
    "unchecked": "The checks could not vouch for the change.",
    "tests_changed": "The checks pass only with the tests or build files that you changed.",
    "passed": "The checks pass without your change too, so no test needs it. Add one that fails on the old code.",
}


class Finish:
    """For one prompt."""

    def __init__(self, executor: Executor, review: Review, prover: Prover, demands: Demands, goal: GoalRounds) -> None:
        self._executor, self._review, self._prover, self._demands, self._goal = executor, review, prover, demands, goal
        self._session, self._facts, self._hooks = executor.session, executor.session.facts, executor.hooks
        self._proof: Proof | None = None  # of the files as they are
        self._checks_passed: bool | None = None
        self._has_worked = False  # the turn has changed files, other than by its checks
        self._revision = self._rounds = self._corrections = 0
        self._said: set[str] = set()

    async def work_until_done(self, driver: Driver) -> Ending:
        while not (halt := await driver()):
            self._has_worked |= self._facts.revision > self._revision and bool(self._facts.changed_in_turn)
            answer = self._last_words()
            # The answer comes first, so that mending its form repeats no check and no round of a goal.
            is_ready = not await self._hooks.admit_steering() and not self._asks_to_correct(answer)
            is_ready = is_ready and await self._hooks.let_stop(answer)
            if is_ready and await self._may_stop() and not await self._hooks.admit_steering():
                return await self._end_with(answer)
            self._proof = None
        return await self.end(halt)

    async def end(self, halt: Halt | None, answer: str | None = None) -> Ending:
        if halt:
            self._session.say(halt.text, "failure" if halt.by == "error" else "limit")
        await self.write_receipt(halt.by if halt else None)
        falls_short = (
            not self._meets(self._proof.verdict if self._proof else "unchecked") or self._facts.account.has_open_goal
        )
        stopped_by = halt.by if halt else None
        return Ending(halt.stop if halt else "end_turn", stopped_by, self._checks_passed, falls_short, answer)

    async def write_receipt(self, stopped_by: StoppedBy | None) -> None:
        """For a turn that has changed, checked or judged anything. It runs nothing."""
        if self._facts.changed_in_turn or self._proof:
            receipt = await make_receipt(self._executor, self._review, self._proof, limit=MOST_FILES)
            self._session.record(Receipted(receipt=receipt.model_copy(update={"stopped_by": stopped_by})))

    async def _end_with(self, answer: str) -> Ending:
        if (schema := self._demands.answer_schema) and (complaint := schema.complaint(answer)):
            text = f"The answer does not fit the schema after {MAX_ROUNDS} corrections.\n{fenced(complaint)}"
            return await self.end(Halt("end_turn", "error", text))
        return await self.end(self._goal.halt, answer)

    def _last_words(self) -> str:
        last = self._session.conversation().messages[-1]
        return text_of(last.blocks).strip() if last.role == "assistant" else ""

    def _asks_to_correct(self, answer: str) -> bool:
        if not (schema := self._demands.answer_schema) or not (complaint := schema.complaint(answer)):
            self._corrections = 0
            return False
        if self._corrections == MAX_ROUNDS:
            return False
        self._corrections += 1
        self._session.say("The answer does not fit the schema. Asking for one that does.", "retry")
        # With the schema again, which a compaction may have dropped.
        self._session.tell(f"Your answer does not fit.\n{complaint}\n\n{schema.instruction}")
        return True

    async def _may_stop(self) -> bool:
        demands, is_goal = self._demands, self._facts.account.has_open_goal
        results = await self._prover.check(stale_too=self._has_worked or bool(demands.require) or is_goal)
        self._revision = self._facts.revision
        if results:
            passed = all(result.passed for result in results)
            self._checks_passed = None if passed and results[0].is_stale else passed
        elif self._facts.unverified and self._is_first("verify"):
            self._session.tell(prompt("verify"))
            return False
        if failed := [result for result in results if result.ran and not result.passed]:
            if (self._has_worked or demands.require or is_goal) and self._send_back(_describe_failures(failed)):
                return False
            if self._rounds == MAX_ROUNDS:
                self._session.say(
                    f"Stopped: the project's checks still fail after {MAX_ROUNDS} tries to mend them.", "limit"
                )
        if not (results or self._has_worked or demands.require or is_goal):
            return True
        old_code = demands.require == "proven"
        proof = self._proof = await self._prover.prove(may_be_slow=demands.is_unattended, always_old_code=old_code)
        if failed:
            return True
        if await self._hooks.admit_steering() or not self._accepts(proof):
            return False
        if is_goal and not await self._goal.lets_stop(
            await make_receipt(self._executor, self._review, proof, limit=MOST_FILES)
        ):
            self._rounds = 0
            return False
        return True

    def _accepts(self, proof: Proof) -> bool:
        news = self._describe_old_tests(proof) if proof.verdict == "tests_changed" else ""
        can_be_met = bool(self._executor.project.checks(self._facts))
        if not self._meets(proof.verdict) and can_be_met:
            shortfall = f"The user requires the verdict `{self._demands.require}`. {_SHORTFALLS.get(proof.verdict, '')}"
            return not self._send_back(f"{shortfall}\n\n{news}".strip())
        if news and not self._facts.changed_in_turn.isdisjoint(proof.changed_tests) and self._is_first("old tests"):
            self._session.tell(f"{news}\n{_GIVE_UP}")
            return False
        return True

    def _meets(self, verdict: Conclusion) -> bool:
        return not self._demands.require or verdict in ("proven", self._demands.require)

    def _send_back(self, why: str) -> bool:
        if self._rounds == MAX_ROUNDS:
            return False
        self._rounds += 1
        self._executor.gate.note_reading()
        self._session.tell(f"You are not done. {why}\n\n{_GIVE_UP}")
        return True

    def _describe_old_tests(self, proof: Proof) -> str:
        self._executor.gate.note_reading()
        failing = [(c.folder, c.command) for c in proof.checks if c.with_old_tests is False]
        reports = [
            _quote_run(folder, command, self._facts.account.mixes["old_tests", folder, command].output)
            for folder, command in failing
        ]
        heading = f"Your code fails the tests as they were before you changed {names(proof.changed_tests)}:"
        ending = "Put them back and mend the code, or tell the user why that behaviour had to change."
        return "\n\n".join([heading, *reports, ending])

    def _is_first(self, remark: str) -> bool:
        is_first = remark not in self._said
        self._said.add(remark)
        return is_first


def _describe_failures(failed: Iterable[Checked]) -> str:
    runs = (_quote_run(check.folder, check.command, check.output) for check in failed)
    return "\n\n".join(["The project's checks fail. Mend the cause.", *runs])


def _quote_run(folder: str, command: str, output: str) -> str:
    where = "" if folder == "." else f"In {folder}:\n"
    return f"{where}$ {command}\n{output}"
