"""The loop: ask the model, run its calls, and again, until it would stop. Whether it may is not decided here."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from functools import partial
from itertools import groupby

from toprope.agent.agent import Agent
from toprope.agent.briefing import brief, drop_thinking, rules_first, warn_of_ceiling
from toprope.agent.compact import compact, too_large, try_to_summarise
from toprope.context.compaction import is_due
from toprope.context.prompts import prompt
from toprope.errors import TopropeError
from toprope.events.conversation import Epoch, Prompt
from toprope.events.messages import Text, ToolCall, text_of
from toprope.execution.caller import Caller
from toprope.execution.requests import send
from toprope.models.base import ContextOverflowError, Reply, Request, StaleThinkingError
from toprope.proof.checks import run_checks_for_model
from toprope.session.ceilings import Halt

_MAX_CUTS = 3
_MAX_OVERFLOWS = 3  # each one shrinks the window that compaction aims for
_SIDE_BY_SIDE = 8
_MAX_FILES_NAMED = 100


async def drive(agent: Agent) -> Halt | None:
    """Works on what the conversation holds. Returns None once the model thinks that it is done."""
    cuts = 0
    while not (halt := agent.repeats.halt or agent.executor.hooks.halt or agent.ceilings.reached()):
        reply = await _next_reply(agent)
        cuts = cuts + 1 if reply.stop == "cut" else 0
        if reply.stop == "refused":
            return _refused(agent, reply)
        if cuts == _MAX_CUTS:
            return Halt("max_tokens", "output", f"Stopped: {cuts} replies in a row hit the model's output limit.")
        if cuts:
            agent.session.say(
                "The reply hit the output limit, so none of it was run. Asking for a shorter one.", "retry"
            )
            agent.session.tell(
                "Your last reply hit the output limit and was discarded. Do the same in smaller steps.", agent.id
            )
        elif reply.calls:
            await _run_calls(agent, reply.calls)
            if agent.finding:
                return None
        elif reply.stop == "paused":
            agent.session.tell("Go on.", agent.id)
        else:
            return None
    return halt


def _refused(agent: Agent, reply: Reply) -> Halt:
    if agent.id:
        return Halt("refusal", "error", reply.why_refused())
    if (facts := agent.session.facts).has_called_in_turn:
        agent.session.tell(_lost_turn(sorted(facts.changed_in_turn)))
    advice = "It will not see this turn again. Reword the request, or choose another model."
    return Halt("refusal", "error", f"{reply.why_refused()} {advice}")


def _lost_turn(changed: list[str]) -> str:
    """It names files and quotes no call, since any of them may be what the model refused."""
    news = "A turn was taken out of this conversation. What its calls did stays, in git or elsewhere, so look again."
    if not changed:
        return news
    unnamed = len(changed) - _MAX_FILES_NAMED
    more = f", and {unnamed} more" if unnamed > 0 else ""
    return f"{news} It changed: {', '.join(changed[:_MAX_FILES_NAMED])}{more}."


async def _next_reply(agent: Agent) -> Reply:
    """Gets through a full window, and thinking that has gone stale."""
    await _catch_up(agent)
    if is_due(agent.conversation, agent.window):
        await compact(agent, await try_to_summarise(agent))
    warn_of_ceiling(agent)
    overflows, dropped = 0, False
    while True:
        epoch = await _catch_up(agent)
        try:
            request = Request(epoch.system, epoch.tools, agent.conversation.messages, agent.executor.settings.effort)
            if (reply := await send(agent, request)).stop != "overflow":
                return reply
            agent.shrink_window(None)
        except ContextOverflowError as error:
            agent.shrink_window(error.window)
        except StaleThinkingError:
            if dropped:
                raise
            dropped = True
            drop_thinking(agent)
            continue
        if (overflows := overflows + 1) > _MAX_OVERFLOWS:
            raise too_large(agent)
        await compact(agent, None)


async def _catch_up(agent: Agent) -> Epoch:
    """Tells the model what is new: in the rules, and from the user."""
    epoch = brief(agent)
    if not agent.id:
        await agent.executor.hooks.admit_steering()
    return epoch


async def _run_calls(agent: Agent, calls: Sequence[ToolCall]) -> None:
    rules_seen = frozenset(path for path, text in agent.conversation.rules.items() if text)
    caller = Caller(
        agent.toolbox,
        agent.id,
        agent.reach,
        hold_back=partial(rules_first, agent, rules_seen),
        comment=agent.comment,
        delegate=partial(_delegate, agent),
        run_checks=partial(run_checks_for_model, agent.executor),
    )
    room = asyncio.Semaphore(_SIDE_BY_SIDE)

    async def run(call: ToolCall) -> None:
        async with room:
            await agent.executor.call(call, caller)

    for together, group in groupby(calls, caller.toolbox.runs_side_by_side):
        if len(batch := list(group)) == 1 or not together:
            for call in batch:
                await run(call)
            continue
        try:
            async with asyncio.TaskGroup() as tasks:
                for call in batch:
                    tasks.create_task(run(call))
        except ExceptionGroup as faults:
            raise faults.exceptions[0] from None


async def _delegate(parent: Agent, call_id: str, task: str, name: str) -> str:
    if not parent.subagent_model:
        raise TopropeError("A subagent cannot start another.")
    roles = {role.name: role for role in parent.subagents}
    if name and name not in roles:
        raise TopropeError(f"There is no subagent named {name!r}. Leave `agent` out, or use: {', '.join(roles):.2000}")
    role = roles.get(name)
    helper = parent.helper(call_id, parent.subagent_model(), "read" if role and role.is_read_only else "work")
    helper.role = role
    return await report_of(helper, "subagent", task)


async def report_of(helper: Agent, role: str, task: str) -> str:
    """Has a subagent do a task, and returns its last words."""
    async with briefed(helper, role, task):
        if halt := await drive(helper):
            raise TopropeError(f"The subagent did not finish. {halt.text}")
        last = helper.conversation.messages[-1]
    return (text_of(last.blocks) if last.role == "assistant" else "") or "The subagent made no report."


@asynccontextmanager
async def briefed(helper: Agent, role: str, task: str) -> AsyncIterator[None]:
    """A subagent's conversation. `role` names its prompt."""
    session = helper.session
    await helper.prepare()
    session.tell(f"{prompt(role)}\n{await helper.first_look.describe(helper.project.paths)}", helper.id)
    session.record(Prompt(agent=helper.id, turn=session.facts.turn, content=(Text(text=session.redact(task)),)))
    try:
        yield
    finally:
        if not helper.conversation.unanswered:  # after a cancel, its open calls must still be closed
            del session.conversations[helper.id]
