"""A skill that the user invokes: its arguments put in, its commands run, and the files that it names attached."""

import re
from dataclasses import replace

from toprope.context.prompts import quote_skill
from toprope.errors import TopropeError
from toprope.execution.executor import Executor
from toprope.policy.effects import Run
from toprope.policy.policy import Policy
from toprope.sandbox.commands import Finished
from toprope.setups.arguments import Arguments
from toprope.setups.markdown import without_code
from toprope.setups.skills import Skill
from toprope.text import code, fenced
from toprope.turns.message import UserMessage
from toprope.workspace.mentions import mentions

MAX_COMMANDS = 30
TIMEOUT = 120  # seconds
_COMMAND = re.compile(r"^[ \t]*```![ \t]*\n((?s:.*?))\n[ \t]*```[ \t]*$|(?<!\S)!`([^`\n]+)`", re.MULTILINE)


async def invoke(executor: Executor, skill: Skill, typed: str, message: UserMessage) -> UserMessage:
    """The commands are found first, so that neither an argument nor an output can become one."""
    workspace = executor.project.workspace
    variables = {"SKILL_DIR": skill.path.parent, "PROJECT_DIR": workspace, "SESSION_ID": executor.session.id}
    arguments = Arguments(typed, skill.arguments, {f"CLAUDE_{name}": str(value) for name, value in variables.items()})
    pieces = _COMMAND.split(skill.body)
    prose = [arguments.in_prose(text) for text in pieces[::3]]
    commands = [block or inline or "" for block, inline in zip(pieces[1::3], pieces[2::3], strict=True)]
    if len(commands) > MAX_COMMANDS:
        raise TopropeError(f"{skill.path} has {len(commands):,} commands to run, and {MAX_COMMANDS} is the most.")
    outputs = [await _output(executor, skill, arguments.in_command(command)) for command in commands]
    text = "".join(before + output for before, output in zip(prose, [*outputs, ""], strict=True))
    named = [workspace / name for name in mentions(without_code("".join(prose)))]
    return replace(message, skills={str(skill.path): quote_skill(skill, text)}, links=(*message.links, *named))


async def _output(executor: Executor, skill: Skill, command: str) -> str:
    async def run(policy: Policy) -> Finished:
        return await executor.services.sandbox.run(command, policy, timeout=TIMEOUT, network=policy.mode != "no-shell")

    await executor.project.sync()
    done = await executor.perform(Run(command), run, opens_turn=True)
    if done.exit_code != 0:
        how = f"failed with exit code {done.exit_code}" if done.exit_code else f"was stopped after {TIMEOUT} s"
        output = fenced(executor.session.redact(done.output[-1500:]))
        raise TopropeError(f"Nothing was sent: {code(command[:200])}, which {skill.path} runs first, {how}.\n{output}")
    executor.gate.note_reading()
    return done.output.strip()
