"""Taking a hook through the gate and a checkpoint, logging its run, and telling the user of its faults."""

import asyncio
import os
import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from typing import Protocol

from pydantic import JsonValue

from toprope.context.project import Project
from toprope.errors import RefusedError, TopropeError
from toprope.events.hooks import Hooked
from toprope.hooks.answers import HookAnswer, answer_of
from toprope.hooks.process import HookRun, run_hook
from toprope.policy.effects import Effect, RunHook
from toprope.policy.policy import Policy
from toprope.sandbox.sandbox import Sandbox
from toprope.session.log import StoreError
from toprope.session.session import Session
from toprope.setups.hooks import Hook
from toprope.text import code

_SLOW = 5  # seconds after which the user is told what they wait for
_LOGGED = 2_000  # characters
_THEIR_MODES = {"plan": "plan", "ask": "default", "unconfined": "bypassPermissions"}


class Perform(Protocol):
    def __call__(
        self, effect: Effect, work: Callable[[Policy], Awaitable[HookRun]], *, opens_turn: bool
    ) -> Awaitable[HookRun]: ...


class HookRunner:
    def __init__(
        self, session: Session, project: Project, sandbox: Sandbox, perform: Perform, show_status: Callable[[str], None]
    ) -> None:
        self._session, self._project, self._sandbox = session, project, sandbox
        self._perform, self._show_status = perform, show_status
        self.refused: set[Hook] = set()  # nobody is asked about these again
        self._faulted: set[Hook] = set()

    async def run(self, hook: Hook, fields: Mapping[str, JsonValue], *, opens_turn: bool = False) -> HookAnswer:
        if hook in self.refused:
            return HookAnswer(hook)
        effect = RunHook(hook.event, hook.command, hook.source, hook.is_users)
        try:
            run = await self._perform(effect, lambda policy: self._work(hook, fields, policy), opens_turn=opens_turn)
            answer = answer_of(hook, run)
        except StoreError:
            raise
        except (TopropeError, OSError) as error:
            if isinstance(error, RefusedError):
                self.refused.add(hook)
            answer = HookAnswer(hook, fault=f"was not run. {error}")
        if answer.fault and hook not in self._faulted:
            self._faulted.add(hook)
            self._session.say(f"{hook_name(hook)} {answer.fault.rstrip('.')}. It blocks nothing.", "warning")
        if answer.message:
            self._session.say(f"{hook_name(hook)} says: {answer.message}")
        return answer

    async def _work(self, hook: Hook, fields: Mapping[str, JsonValue], policy: Policy) -> HookRun:
        event = {
            "session_id": self._session.id,
            "transcript_path": os.devnull,
            "cwd": str(self._project.workspace),
            "hook_event_name": hook.event,
            "permission_mode": _THEIR_MODES.get(policy.mode, "acceptEdits"),
            **fields,
        }
        if hook.event == "Notification" and policy.confines:  # it has no checkpoint, so it may change nothing
            policy = replace(policy, mode="plan")
        began, redact = time.monotonic(), self._session.redact
        waiting = f"{hook_name(hook)} is still running. It has {hook.timeout:g} s."
        reminder = asyncio.get_running_loop().call_later(_SLOW, self._show_status, waiting)
        try:
            run = await run_hook(self._sandbox, policy, hook, event)
        finally:
            reminder.cancel()
        self._session.record(
            Hooked(
                event=hook.event,
                command=redact(hook.command),
                source=redact(hook.source),
                exit_code=run.exit_code,
                seconds=round(time.monotonic() - began, 3),
                output=redact(f"{run.stdout}\n{run.stderr}".strip())[:_LOGGED],
            )
        )
        return run


def hook_name(hook: Hook) -> str:
    return f"The {hook.event} hook {code(hook.command[:120])} of {hook.source}"
