"""Replacing a long conversation with what must outlive it."""

from toprope.agent.agent import Agent
from toprope.agent.briefing import drop_thinking, fresh_epoch, present_rules
from toprope.context import compaction
from toprope.context.prompts import prompt, quote_skill
from toprope.errors import AuthError, TopropeError
from toprope.events.messages import Text, text_of
from toprope.events.session import Notice
from toprope.execution.requests import send
from toprope.models.base import ContextOverflowError, Message, Reply, Request, StaleThinkingError
from toprope.session.conversation import count_tokens, estimate, fixed_tokens, tagged
from toprope.system.paths import real

_MAX_FILES_LISTED = 100


async def compact(agent: Agent, summary: str | None) -> None:
    """With no summary, an outline of the latest steps takes its place."""
    session, conversation = agent.session, agent.conversation
    before = conversation.tokens
    agent.project.reload()
    epoch = fresh_epoch(agent)
    room = max(compaction.threshold(agent.window) - fixed_tokens(epoch), 0)
    text = session.redact(summary or compaction.plain_summary(conversation, room))
    opening = compaction.opening(conversation, room, session.redact(_known(agent)), text, _skills_in_use(agent))
    after = fixed_tokens(epoch) + estimate(opening)
    if after >= agent.window:
        raise too_large(agent)
    how = "" if summary else " with no summary from the model"
    session.record(
        epoch.model_copy(update={"reason": "compaction", "opening": opening, "summary": text}),
        Notice(
            text=f"Compacted {'a subagent' if agent.id else 'the conversation'}{how}, from about {before:,} to "
            f"{after:,} tokens. The rules and your own words were kept.",
            mark="compaction",
        ),
    )
    if not agent.id:
        await agent.executor.hooks.after_compaction()


def too_large(agent: Agent) -> TopropeError:
    sizes = {path: count_tokens(text) for path, text in present_rules(agent).items()}
    sizes["your last message"] = sum(estimate(last.content) for last in agent.conversation.prompts[-1:])
    parts = ", ".join(f"{name} ({size:,})" for name, size in sorted(sizes.items(), key=lambda item: -item[1]))
    return TopropeError(
        f"Even compacted, the request does not fit the model's window of {agent.window:,} tokens. Rules and your "
        f"last message are never cut, and take, in tokens: {parts}. Shorten them, or choose a larger model."
    )


async def summarise(agent: Agent, focus: str = "") -> str | None:
    """None if the conversation is too long for the model to read. Any other failure is raised."""
    if agent.conversation.tokens >= agent.window:
        return None
    try:
        try:
            reply = await _ask_for_summary(agent, focus)
        except StaleThinkingError:
            drop_thinking(agent)
            reply = await _ask_for_summary(agent, focus)
    except ContextOverflowError:
        return None
    if reply.stop == "overflow":
        return None
    if reply.stop == "refused":
        raise TopropeError(f"{reply.why_refused('write a summary')} Nothing was compacted. Try another model.")
    if reply.stop != "done" or reply.calls or not (text := text_of(reply.blocks).strip()):
        raise TopropeError("The model wrote no whole summary, so nothing was compacted. Try again.")
    return text


async def try_to_summarise(agent: Agent) -> str | None:
    """For a full window, when the work must go on without one."""
    try:
        return await summarise(agent)
    except AuthError:
        raise
    except TopropeError:
        return None


async def _ask_for_summary(agent: Agent, focus: str) -> Reply:
    """The request extends the last step and differs in nothing else, or it would miss the cache."""
    epoch = agent.conversation.epoch
    assert epoch
    ask = prompt("summary") + (f"\n\nThe user wants the summary to focus on: {focus}" if focus else "")
    messages = [*agent.conversation.messages, Message("user", (Text(text=tagged(ask)),))]
    return await send(
        agent, Request(epoch.system, epoch.tools, messages, agent.executor.settings.effort, is_step=False)
    )


def _skills_in_use(agent: Agent) -> dict[str, str]:
    """Those that the model has read, and then those that the user invoked."""
    conversation, redact = agent.conversation, agent.session.redact
    read = [skill for skill in agent.project.setup.skills if str(real(skill.path)) in conversation.ever_seen]
    texts = {str(skill.path): redact(quote_skill(skill, skill.body)) for skill in read if skill.is_for_model}
    return texts | conversation.skills


def _known(agent: Agent) -> str:
    session = agent.session
    changed = list(session.facts.changed)
    more = [f"and {len(changed) - _MAX_FILES_LISTED} more"] if len(changed) > _MAX_FILES_LISTED else []
    checks = [run.result for run in session.facts.checks.values()]
    sections = {
        "Plan": [f"[{entry.status}] {entry.content}" for entry in agent.conversation.plan],
        "Jobs still running": agent.executor.services.sandbox.jobs(),
        "Last results of the checks": [
            f"{c.command} (in {c.folder}): {'passed' if c.passed else 'FAILED'}" for c in checks
        ],
        "Files changed in this session": changed[:_MAX_FILES_LISTED] + more,
    }
    listed = ["\n- ".join([f"{name}:", *lines]) for name, lines in sections.items() if lines]
    notes = [prompt("unattended")] if agent.is_unattended else []
    return "\n".join([f"Workspace: {agent.project.workspace}", *agent.first_look.notes, *notes, *listed])
