"""The one way to act. A model's call enters at `call`, and whatever else runs or writes at `perform`."""

import asyncio
import logging
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, nullcontext, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from toprope.config.settings import Settings
from toprope.context.project import Project
from toprope.edits.change import FileChange
from toprope.errors import SetupError, TopropeError
from toprope.events.conversation import Called, Result, TextDiff
from toprope.events.messages import Text, ToolCall
from toprope.events.permissions import Decision, Refusal
from toprope.execution.caller import Caller
from toprope.execution.editor import Editor, Progress, Status
from toprope.execution.gatekeeper import Gatekeeper, Ruling
from toprope.execution.services import Services
from toprope.hooks.hooks import CallReview, Hooks
from toprope.policy.effects import Await, Effect, Invoke, Obey, Read, Run, RunGuest, RunHook, UseTool, Write, paths_of
from toprope.policy.gate import Action, strictest
from toprope.policy.paths import Rule
from toprope.policy.policy import Policy
from toprope.sensors.problem import Problem, new_problems
from toprope.session.log import StoreError
from toprope.session.session import Session
from toprope.system.uncancelled import to_the_end
from toprope.tools.base import Outcome, Tool, ToolContext

T = TypeVar("T")
_WATCHED = {Run, RunGuest, RunHook, Await, UseTool}
_MAX_PATHS = 100  # that a call's card names
_MAX_PROBLEMS = 20


class Executor:
    def __init__(self, session: Session, project: Project, editor: Editor, scratch: Path) -> None:
        self.session, self.project, self.editor = session, project, editor
        self.gate = Gatekeeper(session, project, editor)
        self.services = Services(session, project, editor, self.gate, scratch)
        self.hooks = Hooks(
            session, project, self.services.sandbox, self.perform, self.gate.note_reading, self._show_status
        )
        self.gate.on_question = self.hooks.on_question
        self._acting = asyncio.Lock()  # one action changes files at a time, so that each change has one author

    @property
    def settings(self) -> Settings:
        return self.project.settings(self.session.facts)

    @property
    def is_acting(self) -> bool:
        return self._acting.locked()

    async def call(self, call: ToolCall, caller: Caller) -> Outcome:
        """Whatever happens to a call, the log gets its `Called`, its `Decision` and its `Result`."""
        await self.project.sync(by_agent=self.is_acting)
        self.gate.forget_answers()
        called, conversation = Called.of(caller.id, call), self.session.conversation(caller.id)
        try:
            tool, context = caller.toolbox.parse(call), self._context(call.id, caller)
            effects = self._effects(tool, context)
            is_denied = self._is_denied(call.name, effects, caller)
            review = CallReview(call) if is_denied else await self.hooks.before_call(call, tool, context)
            if review.call is not call:  # a hook has changed the input, which is judged afresh
                called, tool = Called.of(caller.id, review.call), caller.toolbox.parse(review.call)
                effects = self._effects(tool, context)
                is_denied = self._is_denied(call.name, effects, caller)
            called = self._announce(called, tool, context, effects)
            held_back = None if is_denied else caller.hold_back(effects)
            outcome = held_back or await self._gate_and_run(called, tool, context, effects, caller, review)
        except StoreError:
            raise
        except (TopropeError, OSError) as error:
            outcome = Outcome(str(error), is_error=True)
        except Exception as error:
            logging.exception("The %s tool failed", call.name)
            outcome = Outcome(f"A fault in Toprope stopped this call: {error!r}", is_error=True)
        if call.id not in conversation.announced:
            self.session.record(called)
        if call.id not in conversation.decided:
            self.log_decision(
                called, Ruling(Rule("it could not be run as it stood"), Refusal(by="session", cause="invalid"))
            )
        outcome = caller.comment(called, outcome)
        self.log_result(called, outcome)
        return outcome

    async def perform(self, effect: Effect, work: Callable[[Policy], Awaitable[T]], *, opens_turn: bool = False) -> T:
        """Raises `RefusedError` if the gate does not pass the effect. What `opens_turn` belongs to the coming one."""
        self.gate.forget_answers()
        await self.gate.permit(effect)
        async with self.checkpoint(f"action_{os.urandom(6).hex()}", [effect], [], opens_turn):
            return await work(self.gate.policy())

    async def mind_jobs(self, *, in_turn: bool = True) -> None:
        """While a job runs, what changes between a turn's calls may be its doing or the user's."""
        is_unsure = in_turn and bool(self.services.sandbox.jobs())
        await self.services.checkpoints.mind_jobs(self.session.facts.turn if is_unsure else None)

    async def _gate_and_run(
        self,
        called: Called,
        tool: Tool,
        context: ToolContext,
        effects: Sequence[Effect],
        caller: Caller,
        review: CallReview,
    ) -> Outcome:
        preview = partial(self._preview, tool, context, effects)
        ruling = await self.gate.decide(
            called, [*effects, Invoke(called.tool)], preview, reach=caller.reach, objections=review.objections
        )
        self.log_decision(called, ruling, effects, flush=not tool.side_by_side)
        ruling.enforce()
        if ruling.asked:
            tool.approved(always=ruling.always)
        context = replace(context, policy=self.gate.policy(reach=caller.reach))
        written = [effect.path for effect in effects if isinstance(effect, Write)]
        diagnoses = not all(map(self.project.paths.is_temporary, written)) and self.settings.diagnostics
        before = await self.editor.problems(written, settle=False) if diagnoses else None
        async with self.checkpoint(called.call_id, effects, context.changes):
            # A cancel waits for a write, so that none is left half made.
            outcome = await (to_the_end(tool.run(context)) if written else tool.run(context))
            self.session.output_so_far[called.call_id] = outcome.text  # a cancel may yet come during the checkpoint
        if diagnoses and outcome.diffs:
            outcome = await self._with_new_problems(outcome, context, written, before)
        return await self.hooks.after_call(review, tool, context, outcome)

    def _effects(self, tool: Tool, context: ToolContext) -> Sequence[Effect]:
        effects = tool.effects(context)
        self.project.cover(paths_of(effects))  # their folders' rules bind before the gate is asked
        return effects

    def _is_denied(self, tool: str, effects: Sequence[Effect], caller: Caller) -> bool:
        return strictest(self.gate.verdicts([*effects, Invoke(tool)], reach=caller.reach)).action is Action.DENY

    @asynccontextmanager
    async def checkpoint(
        self, call_id: str, effects: Sequence[Effect], changes: list[FileChange], opens_turn: bool = False
    ) -> AsyncIterator[None]:
        """The effects choose it. What a program does must be watched for; a write reports its own `changes`."""
        kinds = {type(effect) for effect in effects if _can_change_files(effect)}
        if not kinds & {*_WATCHED, Write, Obey}:
            yield
            return
        checkpoints = self.services.checkpoints
        turn = self.session.facts.turn + 1 if opens_turn else self.session.facts.turn
        async with self._acting:
            if Write in kinds:
                await self.mind_jobs()  # so that what a job did to a file comes before this call's change to it
            try:
                async with checkpoints.watching(turn, call_id) if kinds & _WATCHED else nullcontext():
                    yield
            finally:
                await checkpoints.edited(turn, call_id, self._lasting(changes))
                if kinds & _WATCHED:
                    await self.mind_jobs()
                with suppress(SetupError):  # broken rules end the turn before the next call, with this result kept
                    await self.project.sync(by_agent=Obey not in kinds)

    async def _intend(self, call_id: str, changes: Sequence[FileChange]) -> None:
        if lasting := self._lasting(changes):
            await self.services.checkpoints.intend(self.session.facts.turn, call_id, lasting)

    def _lasting(self, changes: Sequence[FileChange]) -> list[FileChange]:
        return [change for change in changes if not self.project.paths.is_temporary(change.path)]

    def _context(self, call_id: str, caller: Caller) -> ToolContext:
        return ToolContext(
            workspace=self.project.workspace,
            policy=self.gate.policy(reach=caller.reach),
            files=self.services.files,
            sandbox=self.services.sandbox,
            seen=self.session.conversation(caller.id).seen,
            progress=partial(self.show_progress, call_id),
            permit=self.gate.permit,
            delegate=partial(caller.delegate, call_id),
            run_checks=caller.run_checks,
            masks=self.project.masks,
            was_shown=self.session.conversation(caller.id).was_given,
            criteria=self.session.facts.account.criteria,
            intend=partial(self._intend, call_id),
        )

    def _show_status(self, text: str) -> None:
        self.editor.show(Status(self.session.redact(text)))

    def show_progress(self, call_id: str, text: str) -> None:
        self.session.output_so_far[call_id] = text
        self.editor.show(Progress(call_id, self.session.redact(text)))

    def _announce(self, called: Called, tool: Tool, context: ToolContext, effects: Sequence[Effect]) -> Called:
        paths, redact = paths_of(effects), self.session.redact
        for path in paths:
            self.services.files.note_disk_states(path, self.services.checkpoints.older_text)
        names = tuple(redact(str(path)) for path in paths[:_MAX_PATHS])
        called = called.model_copy(update={"title": redact(tool.title(context)), "kind": tool.kind, "paths": names})
        self.session.record(called)
        return called

    async def _preview(self, tool: Tool, context: ToolContext, effects: Sequence[Effect]) -> tuple[TextDiff, ...]:
        try:
            return await tool.preview(context)
        except TopropeError:
            # Nobody is asked about an edit that cannot apply, unless saying why would give away a file's text.
            if strictest(self.gate.verdicts(map(Read, paths_of(effects)))).action is Action.ALLOW:
                raise
            return ()

    async def _with_new_problems(
        self, outcome: Outcome, context: ToolContext, paths: Sequence[Path], before: list[Problem] | None
    ) -> Outcome:
        if before is None:
            added = await self.services.language_servers.new_problems(context.changes, context.policy)
        else:
            added = new_problems(before, await self.editor.problems(paths, settle=True) or [])
        lines = [f"{context.name(p.path)}:{p.line}: {p.severity}: {p.message:.300}" for p in added[:_MAX_PROBLEMS]]
        return replace(outcome, text="\n".join([outcome.text, "", "New problems:", *lines])) if lines else outcome

    def log_decision(
        self, called: Called, ruling: Ruling, effects: Sequence[Effect] = (), *, flush: bool = False
    ) -> None:
        self.session.record(Decision(agent=called.agent, **dict(self.gate.entry(called, ruling, effects))), flush=flush)

    def _masked(self, diff: TextDiff) -> TextDiff:
        redact = self.session.redact
        old, new = map(redact, self.project.masks().hide_apart(diff.old or "", diff.new))
        return TextDiff(path=redact(diff.path), old=diff.old and old, new=new, line=diff.line)

    def log_result(self, called: Called, outcome: Outcome) -> None:
        self.gate.note_reading(outcome.untrusted)
        redact = self.session.redact
        self.session.record(
            Result(
                agent=called.agent,
                call_id=called.call_id,
                content=(Text(text=redact(outcome.text) if outcome.text.strip() else "(no output)"), *outcome.images),
                is_error=outcome.is_error,
                diffs=tuple(map(self._masked, outcome.diffs)),
                seen={redact(path): digest for path, digest in outcome.seen.items()},
                plan=outcome.plan,
                ran=outcome.ran and outcome.ran.model_copy(update={"command": redact(outcome.ran.command)}),
                rules=dict(outcome.rules),
            )
        )


def _can_change_files(effect: Effect) -> bool:
    if isinstance(effect, RunHook):  # a notification must not wait for the command whose question it is about
        return effect.event != "Notification"
    return not (isinstance(effect, Run) and effect.in_mix)
