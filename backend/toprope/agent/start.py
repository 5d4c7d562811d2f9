"""Setting up the main agent for one prompt."""

from toprope.agent.agent import Agent
from toprope.agent.limits import Budget
from toprope.agent.runner import Runner
from toprope.agent.subagents import run_subagent


async def start_agent(runner: Runner) -> Agent:
    session = runner.session

    async def delegate(parent: Agent, call_id: str, task: str) -> str:
        return await run_subagent(parent, call_id, task, runner.model(session.settings.subagent_model))

    agent = Agent(session, runner.model(), Budget(session.settings.limits), runner.windows, delegate)
    await agent.prepare()
    await session.connect_servers()
    return agent
