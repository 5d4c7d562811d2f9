"""Whether the agent may finish: the user may have said more, the checks may fail, or nothing was verified."""

import os

from toprope.agent.agent import Agent
from toprope.context.prompts import prompt
from toprope.policy.paths import within
from toprope.sensors.checks import run_check

MAX_CHECK_ROUNDS = 3


async def may_finish(agent: Agent) -> bool:
    if agent.id:  # the main agent answers for its subagents' work
        return True
    session = agent.session
    return not session.steering and await _is_verified(agent) and not session.steering


async def _is_verified(agent: Agent) -> bool:
    session = agent.session
    changed = [session.workspace / name for name in session.facts.changed_in_turn]
    checks = session.project.checks(lambda folder: any(within(path, folder) for path in changed))
    if not checks:
        if not agent.unverified or agent.asked_to_verify:
            return True
        agent.asked_to_verify = True
        agent.tell(prompt("verify"))
        return False
    async with session.acting, session.checkpoints.watching(session.facts.turn, f"checks_{os.urandom(6).hex()}"):
        runs = [
            await run_check(command, folder, session.sandbox, agent.policy, session.gate.permit)
            for folder, command in checks
        ]
    session.gate.forget_answers()
    session.record(*(run.checked.model_copy(update={"output": session.clean(run.checked.output)}) for run in runs))
    failed = [run.checked for run in runs if run.ran and not run.checked.passed]
    agent.checks_passed = all(run.checked.passed for run in runs)
    if not failed:
        return True
    if agent.check_rounds == MAX_CHECK_ROUNDS:
        session.say(f"Stopped: the project's checks still fail after {MAX_CHECK_ROUNDS} tries to mend them.", "limit")
        return True
    agent.check_rounds += 1
    session.gate.note_reading(None)
    reports = [f"$ {check.command}\n{check.output}" for check in failed]
    agent.tell("\n\n".join(["You are not done: the project's checks fail. Mend the cause.", *reports]))
    return False
