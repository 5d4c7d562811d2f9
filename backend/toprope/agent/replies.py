"""Getting the model's next step, through a full window or thinking that has gone stale."""

from toprope.agent.agent import Agent
from toprope.agent.briefing import brief, drop_thinking
from toprope.agent.compact import compact, too_large
from toprope.agent.requests import send
from toprope.context.compaction import is_due
from toprope.models.base import ContextOverflowError, Reply, Request, StaleThinkingError

_MAX_OVERFLOWS = 3  # each one shrinks the window that compaction aims for


async def next_reply(agent: Agent) -> Reply:
    agent.budget.steps += 1
    brief(agent)
    if is_due(agent.conversation, agent.window):
        await compact(agent)
    overflows, dropped = 0, False
    while True:
        brief(agent)
        try:
            reply = await send(agent, _request(agent))
            if reply.stop != "overflow":
                return reply
            _shrink_window(agent, None)
        except ContextOverflowError as error:
            _shrink_window(agent, error.window)
        except StaleThinkingError:
            if dropped:
                raise
            dropped = True
            drop_thinking(agent)
            continue
        if (overflows := overflows + 1) > _MAX_OVERFLOWS:
            raise too_large(agent)
        await compact(agent, use_model=False)


def _request(agent: Agent) -> Request:
    epoch = agent.conversation.epoch
    assert epoch
    return Request(epoch.system, epoch.tools, agent.conversation.messages, agent.session.effort)


def _shrink_window(agent: Agent, stated: int | None) -> None:
    agent.window = min(agent.window, stated or agent.conversation.tokens * 9 // 10)
    if stated:  # a guess serves this turn alone: the cause may have been one large image
        agent.windows[agent.model.name] = agent.window
