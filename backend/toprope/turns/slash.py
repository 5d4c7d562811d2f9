"""Running slash commands. Most are answered by the harness; `/init` and skills become a request to the model."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from pathlib import Path

from toprope.agent.agent import Agent
from toprope.agent.briefing import brief
from toprope.agent.compact import compact, summarise
from toprope.agent.loop import report_of
from toprope.context.prompts import prompt
from toprope.events.messages import Text
from toprope.events.receipt import GoalSet, Receipted
from toprope.execution.executor import Executor
from toprope.policy.effects import Obey
from toprope.policy.policy import Policy
from toprope.proof.prover import Prover
from toprope.proof.receipt import MOST_FILES, make_receipt
from toprope.session.conversation import tagged
from toprope.session.guest import impossible_under
from toprope.text import fenced
from toprope.turns import reports
from toprope.turns.cards import MAX_DIFF, card, quoted_diff
from toprope.turns.goal import describe_goal
from toprope.turns.invocation import invoke
from toprope.turns.menu import describe_unknown, is_unavailable, likely_meant, menu, skill_named
from toprope.turns.message import UserMessage
from toprope.turns.take_back import TakeBack

_COMMAND = re.compile(r"/([\w.:-]+)(?:\s+(.*))?", re.DOTALL)


@dataclass(frozen=True)
class SlashContext:
    executor: Executor
    changes: TakeBack
    prover: Prover
    new_agent: Callable[[], Agent]
    start_agent: Callable[[], Awaitable[Agent]]  # with its model ready, and its MCP servers running


async def dispatch(context: SlashContext, message: UserMessage) -> UserMessage | None:
    """Returns what is left for the model to do, if anything."""
    session, agent = context.executor.session, context.executor.settings.agent
    if not (found := _COMMAND.fullmatch(message.text)):
        return message
    name, argument = found[1].lower(), found[2] or ""
    if name == "goal" and argument.strip().lower() not in ("", "off"):
        return replace(message, demands=replace(message.demands, goal=argument))
    if name in _LOCAL:
        session.record(message.as_prompt(session, local=True))
        if is_unavailable(name, agent):
            raise impossible_under(agent, f"/{name}")
        if answer := await _LOCAL[name](context, argument):
            session.say(answer)
        return None
    if name == "init":
        return replace(message, attached=(*message.attached, Text(text=tagged(prompt("init")))))
    if skill := skill_named(context.executor.project, name):
        return await invoke(context.executor, skill, argument, message)
    near = likely_meant(name, menu(context.executor.project, agent))
    if near and len(argument.split()) < 2:
        session.record(message.as_prompt(session, local=True))
        session.say(describe_unknown(name, near))
        return None
    if near:
        session.say(f"/{name} is no command, as /{near} is, so this goes to the model as it stands.")
    return message  # it may well be a path, or a sentence about a route


async def _undo(context: SlashContext, argument: str) -> str:
    return (await context.changes.undo(git=argument.strip().lower() in ("git", "--git"))).text


async def _redo(context: SlashContext, _: str) -> str:
    return (await context.changes.redo()).text


async def _masked_diff(context: SlashContext) -> str:
    diff = await context.changes.review.diff()
    return context.executor.project.masks().hide_apart(diff)[0]


async def _diff(context: SlashContext, _: str) -> str:
    diff = await _masked_diff(context)
    rest = "\nThe rest is cut; `toprope diff` shows it all." if len(diff) > MAX_DIFF else ""
    return fenced(diff[:MAX_DIFF], "diff") + rest if diff else "The agent has changed no files in this session."


async def _review(context: SlashContext, focus: str) -> str:
    session = context.executor.session
    if not (diff := await _masked_diff(context)):
        return "There is nothing to review: the agent has changed no files in this session."
    requests = [UserMessage(earlier.content).text for earlier in session.conversation().prompts]
    task = "\n\n".join(["The request:", *requests, "The change:", quoted_diff(diff), focus])
    agent = context.new_agent()  # a reviewer only reads, so it is offered no MCP tool
    with card(session, "review", "Review the changes") as call_id:
        report = await report_of(agent.helper(call_id, agent.model, "read"), "review", task)
    session.tell(f"The user had your changes reviewed. The reviewer's report:\n{report}")
    return report


async def _receipt(context: SlashContext, _: str) -> str:
    """Runs whatever is missing, however slow."""
    executor = context.executor
    await executor.project.sync()
    await context.prover.check(stale_too=True)
    proof = await context.prover.prove(may_be_slow=True)
    receipt = await make_receipt(executor, context.changes.review, proof, limit=MOST_FILES)
    executor.session.record(Receipted(receipt=receipt, in_full=True))
    return ""


async def _goal(context: SlashContext, argument: str) -> str:
    if argument:
        context.executor.session.record(GoalSet(text="", criteria=()))
    return describe_goal(context.executor.session.facts.account)


async def _compact(context: SlashContext, focus: str) -> str:
    if not context.executor.session.conversation().epoch:
        return "There is nothing to compact yet."
    agent = await context.start_agent()
    brief(agent)
    await compact(agent, await summarise(agent, focus))
    return ""


async def _context(context: SlashContext, _: str) -> str:
    return reports.context(await context.start_agent())


async def _rules(context: SlashContext, _: str) -> str:
    await context.executor.project.sync()
    return reports.rules(context.executor.project, context.executor.session)


async def _rule(context: SlashContext, text: str) -> str:
    if not text.strip():
        return "Give the rule after the command, as in `/rule Use tabs.`"
    project = context.executor.project

    async def append(_: Policy) -> Path:
        path = project.rulebook.append(project.redact(text))
        project.reload()
        return path

    path = await context.executor.perform(Obey("Add a rule to AGENTS.md"), append)
    return f"Added to {path}. It holds from now on, in every session."


_LOCAL: dict[str, Callable[[SlashContext, str], Awaitable[str]]] = {
    "undo": _undo,
    "redo": _redo,
    "diff": _diff,
    "receipt": _receipt,
    "goal": _goal,
    "review": _review,
    "compact": _compact,
    "context": _context,
    "rules": _rules,
    "rule": _rule,
}
