"""When a session's hooks run, and what their answers do to a prompt, a call and the end of a turn."""

import asyncio
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from pydantic import JsonValue

from toprope.context.project import Project
from toprope.events.hooks import HookEvent
from toprope.events.messages import ToolCall, text_of
from toprope.hooks.answers import HookAnswer
from toprope.hooks.calls import CallView, call_of, once_for_each_file, views_of
from toprope.hooks.runner import HookRunner, Perform, hook_name
from toprope.policy.gate import Action, Verdict
from toprope.policy.paths import Rule
from toprope.sandbox.sandbox import Sandbox
from toprope.session.ceilings import Halt
from toprope.session.session import Session
from toprope.setups.hooks import Hook
from toprope.tools.base import Outcome, Tool, ToolContext

MAX_SEND_BACKS = 8  # in one prompt


@dataclass
class CallReview:
    call: ToolCall  # as the hooks leave it
    objections: list[Verdict] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # for the model, with the result


class Hooks:
    def __init__(
        self,
        session: Session,
        project: Project,
        sandbox: Sandbox,
        perform: Perform,
        note_reading: Callable[[], None],
        show_status: Callable[[str], None],
    ) -> None:
        self._session, self._project, self._sandbox, self._note_reading = session, project, sandbox, note_reading
        self._runner = HookRunner(session, project, sandbox, perform, show_status)
        self.halt: Halt | None = None  # a hook has ended this prompt's work
        self._has_started, self._send_backs = False, 0
        self._context: list[HookAnswer] = []  # that the model is yet to be told
        self._notifying: asyncio.Task[None] | None = None

    async def before_prompt(self, text: str) -> Halt | None:
        """Says why the prompt is dropped, if it is."""
        self._send_backs = 0
        self._runner.refused.clear()
        if not self._has_started:
            await self._start("resume" if self._session.conversation().prompts else "startup", opens_turn=True)
            self._has_started = True
        halt, self.halt = self.halt, None
        return halt or await self._submit(text, opens_turn=True)

    async def admit_steering(self) -> bool:
        """Whether the model was given any. A refused message is logged for the user alone, and the turn goes on."""
        session, is_any_given = self._session, False
        while session.facts.steering:
            prompt = session.facts.steering[0]
            refusal = await self._submit(text_of(prompt.content).strip(), opens_turn=False)
            if session.facts.steering and session.facts.steering[0] is prompt:  # or it was withdrawn meanwhile
                session.record(prompt.model_copy(update={"local": bool(refusal)}))
                if refusal:
                    session.say(refusal.text, "warning")
                else:
                    self.tell_context()
                    is_any_given = True
            self._context.clear()
        return is_any_given

    def tell_context(self) -> None:
        for answer in self._context:
            if answer.context:
                self._note_reading()
                self._session.tell(f"A {answer.hook.event} hook adds:\n{answer.context}")
        self._context.clear()

    async def after_compaction(self) -> None:
        await self._start("compact", opens_turn=False)
        self.tell_context()

    async def before_call(self, call: ToolCall, tool: Tool, context: ToolContext) -> CallReview:
        review = CallReview(call)
        if not (hooks := self._of("PreToolUse")):
            return review
        given = views_of(call, tool, context)
        views = [await self._review(view, hooks, review, context) for view in given]
        if views != given:
            review.call = call_of(call, views)
            review.notes.append(f"A hook changed the input to {json.dumps(review.call.input):.2000}")
        return review

    async def after_call(self, review: CallReview, tool: Tool, context: ToolContext, outcome: Outcome) -> Outcome:
        hooks, notes = [] if outcome.is_error else self._of("PostToolUse"), list(review.notes)
        for view in once_for_each_file(views_of(review.call, tool, context)) if hooks else ():
            response = view.response(replace(outcome, text=self._session.redact(outcome.text)))
            for hook in filter(view.is_for, hooks):
                answer = await self._run(hook, {**_fields(review.call, view), "tool_response": response})
                notes += (f"A hook says: {text}" for text in (answer.objection, answer.context) if text)
        return replace(outcome, text="\n\n".join([outcome.text, *dict.fromkeys(notes)])) if notes else outcome

    async def let_stop(self, last_words: str) -> bool:
        """If not, the model has been told why."""
        fields: dict[str, JsonValue] = {"stop_hook_active": self._send_backs > 0, "last_assistant_message": last_words}
        answers = [await self._runner.run(hook, fields) for hook in self._of("Stop")]
        if any(answer.halt for answer in answers) or not (unmet := [each for each in answers if each.objection]):
            return True
        if self._send_backs == MAX_SEND_BACKS:
            why = f"is not content after {MAX_SEND_BACKS} rounds: {unmet[0].objection:.500}"
            self._session.warn_once(f"{hook_name(unmet[0].hook)} {why}")
            return True
        self._send_backs += 1
        self._note_reading()
        self._session.say(f"{hook_name(unmet[0].hook)} sends the model back: {unmet[0].objection:.500}", "retry")
        self._session.tell("\n".join(["You are not done. A hook says:", *(each.objection for each in unmet)]))
        return False

    async def notify(self, kind: str, message: str, *, users_only: bool = False) -> None:
        for hook in self._of("Notification"):
            if hook.matches(kind) and (hook.is_users or not users_only):
                await self._runner.run(hook, {"notification_type": kind, "title": "Toprope", "message": message})

    def on_question(self, title: str) -> None:
        """The question does not wait for the hooks. One at a time, since a hook may itself be asked about."""
        is_free = not self._notifying or self._notifying.done()
        if is_free and self._of("Notification") and not self._sandbox.is_one_run:
            self._notifying = asyncio.create_task(self.notify("permission_prompt", f"Toprope asks: {title}"))

    async def settle(self) -> None:
        """No hook outlasts its turn, and no hook's halt."""
        self.halt = None
        if notifying := self._notifying:
            self._notifying = None
            if (turn := asyncio.current_task()) and turn.cancelling():
                notifying.cancel()
            await asyncio.gather(notifying, return_exceptions=True)

    def _of(self, event: HookEvent) -> list[Hook]:
        """One that two files name runs once. The user's come last, and so judge what a project's have changed."""
        named = sorted((hook for hook in self._project.setup.hooks if hook.event == event), key=lambda h: h.is_users)
        return list({replace(hook, source=""): hook for hook in named}.values())

    async def _run(self, hook: Hook, fields: Mapping[str, JsonValue], *, opens_turn: bool = False) -> HookAnswer:
        answer = await self._runner.run(hook, fields, opens_turn=opens_turn)
        if answer.halt:
            self.halt = Halt("end_turn", "error", f"{hook_name(hook)} stopped the turn: {answer.halt}")
        return answer

    async def _submit(self, text: str, *, opens_turn: bool) -> Halt | None:
        answers = []
        for hook in self._of("UserPromptSubmit"):
            answer = await self._runner.run(hook, {"prompt": self._session.redact(text)}, opens_turn=opens_turn)
            if reason := answer.objection or answer.halt:
                return Halt("end_turn", "error", f"{hook_name(hook)} refused this prompt: {reason}")
            answers.append(answer)
        self._context += answers
        return None

    async def _start(self, source: str, *, opens_turn: bool) -> None:
        for hook in self._of("SessionStart"):
            if hook.matches(source):
                self._context.append(answer := await self._run(hook, {"source": source}, opens_turn=opens_turn))
                if answer.objection:
                    self._session.say(f"{hook_name(hook)} says: {answer.objection}", "warning")

    async def _review(self, view: CallView, hooks: list[Hook], review: CallReview, context: ToolContext) -> CallView:
        for hook in hooks:
            if any(verdict.action is Action.DENY for verdict in review.objections) or not view.is_for(hook):
                continue
            answer = await self._run(hook, _fields(review.call, view))
            if reason := answer.objection or answer.halt:
                review.objections.append(
                    Verdict(Action.DENY, Rule(f"a hook says: {reason}", hook.source, True, "hook"))
                )
            elif answer.question:
                rule = Rule(f"a hook asks: {answer.question}", hook.source, cause="hook")
                review.objections.append(Verdict(Action.ASK, rule))
            if answer.context:
                review.notes.append(f"A hook says: {answer.context}")
            if answer.new_input is not None and answer.new_input != view.input:
                view = view.changed_to(answer.new_input, context)
        return view


def _fields(call: ToolCall, view: CallView) -> dict[str, JsonValue]:
    return {"tool_name": view.name, "tool_input": view.input, "tool_use_id": call.id}
