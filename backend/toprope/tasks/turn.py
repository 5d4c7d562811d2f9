"""One turn of a task, from the letters in its inbox to how it ended."""

import asyncio
import importlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from toprope.errors import TopropeError
from toprope.events.conversation import Prompt, Requested
from toprope.events.messages import Text
from toprope.events.receipt import GoalSet
from toprope.events.tasks import TaskEnded, TaskResumed
from toprope.execution.editor import Shown
from toprope.session.conversation import tagged
from toprope.system.uncancelled import to_the_end
from toprope.tasks.folder import Letter
from toprope.tasks.merging import settle_merges
from toprope.tasks.opened import OpenTask
from toprope.tasks.preparing import make_checkout, set_up
from toprope.tasks.questions import describe_answers
from toprope.turns.message import Demands, UserMessage

PATIENCE = 12 * 3600  # seconds
_GO_ON = Text(text="Go on.")


class TaskTurn:
    def __init__(self, task: OpenTask, letters: Mapping[str, Letter]) -> None:
        self._task, self._letters = task, letters
        self._is_steerable = False
        self._has_unheard_words = False  # they joined the conversation after the last request

    async def take(self) -> TaskEnded:
        task = self._task
        copied = [] if task.facts.prepared else await self._make_checkout()
        task.open_session(self._listen)
        task.runner.session.record(TaskResumed())
        task.cover_rules()
        message = self._message(self._letters, self._demands())
        if not task.facts.prepared:
            try:
                await set_up(task, copied)
            except TopropeError:
                if task.facts.open_questions:  # an answer may be all that it lacks
                    return TaskEnded(stop="end_turn")
                raise
        await settle_merges(task)
        try:
            ending = await task.runner.prompt(message)
            self._discard(self._letters)  # if a hook has refused them, they must not come before every later one
            while self._has_unheard_words and not ending.stopped_by:
                self._has_unheard_words = False
                ending = await task.runner.prompt(UserMessage((_GO_ON,), demands=self._demands()))
        finally:
            self._is_steerable = False
        await task.runner.stop_jobs()
        receipt = await (await task.runner.ready()).receipt(limit=1)
        return TaskEnded(**vars(ending), verdict=receipt.standing_verdict)

    async def steer(self) -> None:
        """Passes on the letters that have come since it began. Those that come too late start the next turn."""
        if self._is_steerable and (letters := self._task.folder.letters()):
            with suppress(TopropeError):
                await self._task.runner.steer(self._message(letters, Demands()))
                self._discard(letters)

    async def _make_checkout(self) -> list[str]:
        """While git writes the files, the slow imports are made."""
        task, settings = self._task, self._task.config.settings
        making = asyncio.ensure_future(asyncio.to_thread(make_checkout, task))
        try:
            await asyncio.to_thread(importlib.import_module, "toprope.turns.turns")
            if not settings.tasks.setup and not settings.model.startswith("local"):
                with suppress(TopropeError):  # the prompt meets the same fault, and reports it
                    await task.host.model(settings.model, settings).prepare(lambda text: None)
        finally:
            await to_the_end(asyncio.wait([making]))
        return making.result()

    def _message(self, letters: Mapping[str, Letter], demands: Demands) -> UserMessage:
        """Logs the answers among them."""
        content = tuple(block for letter in letters.values() for block in letter.content)
        attached = tuple(block for letter in letters.values() for block in letter.attached)
        links = tuple(Path(link) for letter in letters.values() for link in letter.links)
        if answers := [answer for letter in letters.values() for answer in letter.answers]:
            self._task.runner.session.record(*answers, flush=True)
            attached += (Text(text=tagged(describe_answers(answers, self._task.facts))),)
        return UserMessage(content or (_GO_ON,), attached, demands, links)

    def _demands(self) -> Demands:
        facts, schema = self._task.facts, None
        if facts.options.answer_schema is not None:
            from toprope.turns.answer import AnswerSchema

            schema = AnswerSchema(facts.options.answer_schema, "of the task")
        is_planned = facts.goal and any(isinstance(event, GoalSet) for event in self._task.runner.session.read_events())
        goal = "" if is_planned else facts.goal
        return Demands(facts.options.require, goal, is_unattended=True, answer_schema=schema, patience=PATIENCE)

    def _listen(self, item: Shown) -> None:
        match item:
            case Prompt(agent="", steering=True):
                self._has_unheard_words |= not item.local
            case Prompt(agent=""):  # only now are the letters safe in the log
                self._discard(self._letters)
                self._is_steerable = not item.local
            case Requested(agent="", is_step=True):
                self._has_unheard_words = False

    def _discard(self, letters: Mapping[str, Letter]) -> None:
        for name in letters:
            self._task.folder.discard_letter(name)
