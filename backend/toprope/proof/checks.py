"""The one runner of the project's checks."""

import shlex
import time
from collections.abc import Iterable

from toprope.context.project import Check
from toprope.errors import TopropeError
from toprope.events.receipt import Checked
from toprope.execution.executor import Executor
from toprope.policy.effects import Run
from toprope.policy.policy import Policy
from toprope.proof.staleness import is_stale, unignored
from toprope.proof.wording import check_name
from toprope.sandbox.commands import Finished
from toprope.session.log import StoreError
from toprope.tools.base import Outcome

TIMEOUT = 900  # seconds
_HEAD, _TAIL = 1000, 3000  # characters: test runners end with their summary


async def run_checks(executor: Executor, checks: Iterable[Check]) -> list[Checked]:
    """Runs each in its folder, and logs the results with the files as the round leaves them."""
    checkpoints = executor.services.checkpoints
    claimed, results = checkpoints.claims.position(), [await _run(executor, check) for check in checks]
    if not results:
        return []
    # If the user or another session wrote meanwhile, nobody knows which files the checks saw.
    is_disturbed = await unignored(executor, checkpoints.claims.written_since(claimed))
    files = "" if is_disturbed else await checkpoints.listing()
    seen = {"files": files, "is_stale": await is_stale(executor, files)}
    results = [result.model_copy(update=seen) for result in results]
    executor.session.record(*results)
    return results


async def run_checks_for_model(executor: Executor) -> Outcome:
    """The call's own result is its record."""
    if not (results := [await _run(executor, check) for check in executor.project.checks(executor.session.facts)]):
        raise TopropeError('This project names no checks. The user can add `checks = ["..."]` to its AGENTS.md.')
    reports = [f"{check_name(check)} {_in_words(check)}\n{check.output}" for check in results]
    return Outcome("\n\n".join(map(str.strip, reports)), is_error=not all(check.passed for check in results))


def _in_words(check: Checked) -> str:
    return "passed" if check.passed else f"failed with exit code {check.exit_code}" if check.exit_code else "failed"


async def _run(executor: Executor, check: Check) -> Checked:
    async def run(policy: Policy) -> tuple[Finished, float]:
        began = time.monotonic()
        return await run_in_folder(executor, check, policy), time.monotonic() - began

    redact = executor.session.redact
    try:
        done, seconds = await executor.perform(Run(check.command), run)
    except StoreError:
        raise
    except TopropeError as error:
        return Checked(**check._asdict(), passed=False, ran=False, output=redact(f"It was not run. {error}"))
    passed, output = done.exit_code == 0, excerpt(redact(done.output))
    return Checked(**check._asdict(), passed=passed, exit_code=done.exit_code, seconds=round(seconds, 3), output=output)


async def run_in_folder(executor: Executor, check: Check, policy: Policy, first: str = "") -> Finished:
    """For work that the gate has passed. `first` is run before it, in the workspace's own folder."""
    workspace, sandbox, network = executor.project.workspace, executor.services.sandbox, policy.mode != "no-shell"
    command = f"{first}\ncd -- {shlex.quote(check.folder)} || exit 127\n{check.command}" if first else check.command
    folder = workspace if first else (workspace / check.folder).resolve()
    return await sandbox.run(command, policy, cwd=folder, timeout=TIMEOUT, network=network)


def excerpt(output: str) -> str:
    return output if len(output) <= _HEAD + _TAIL else f"{output[:_HEAD]}\n[...]\n{output[-_TAIL:]}"
