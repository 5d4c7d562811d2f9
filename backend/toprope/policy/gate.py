"""The one gate: a pure function from a policy and an effect to allow, ask or deny."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from enum import IntEnum
from pathlib import Path
from typing import Literal

from toprope.events.permissions import Grant
from toprope.events.record import storable
from toprope.policy.commands import starts_with
from toprope.policy.effects import (
    Analyse,
    Await,
    Connect,
    Delegate,
    Effect,
    Invoke,
    Launch,
    Obey,
    Read,
    Run,
    RunGuest,
    RunHook,
    UseTool,
    Write,
)
from toprope.policy.paths import OUTSIDE, Rule, within
from toprope.policy.policy import UNTRUSTED_WORKSPACE, Policy
from toprope.policy.tool_names import spellings
from toprope.policy.wording import describe_grant

LEAVING_PLAN = "Give the plan; the user can then switch the mode to `auto` or `ask` in the editor, or with --mode"
_NO_SHELL = Rule("no-shell mode runs nothing but the project's checks", "the mode")


class Action(IntEnum):
    ALLOW = 0
    ASK = 1
    DENY = 2


@dataclass(frozen=True)
class Verdict:
    action: Action
    rule: Rule
    grant: Grant | None = None  # what "allow for this session" would cover; None where it must ask each time


def judge(policy: Policy, effect: Effect) -> Verdict:
    verdicts = (_by_rules(policy, effect), *_restricted(policy, effect))
    return strictest(_with_approvals(policy, verdict) for verdict in verdicts)


def _with_approvals(policy: Policy, verdict: Verdict) -> Verdict:
    if verdict.action is Action.ASK and verdict.grant and verdict.grant in policy.approvals:
        return _allow(f"{describe_grant(verdict.grant)} is allowed for this session", "the user")
    return verdict


def strictest(verdicts: Iterable[Verdict]) -> Verdict:
    return max(verdicts, key=lambda verdict: verdict.action, default=_allow("it has no effect"))


def _restricted(policy: Policy, effect: Effect) -> Iterator[Verdict]:
    for each in (each for each in policy.restrictions if each.covers(effect)):
        if not each.asks:
            yield Verdict(Action.DENY, Rule(f"deny: {each.written}", each.source, firm=True, cause="deny"))
        elif policy.mode != "unconfined":
            grant = Grant(action="run", target=storable(effect.command)) if isinstance(effect, Run | RunHook) else None
            yield Verdict(Action.ASK, Rule(f"ask: {each.written}", each.source, cause="ask"), grant)


def _by_rules(policy: Policy, effect: Effect) -> Verdict:
    match effect:
        case Read(path):
            return _read(policy, path)
        case Write(path):
            return _write(policy, path)
        case Run():
            return _run(policy, effect)
        case RunGuest(name):
            return guest_verdict(policy, name)
        case Connect():
            return _connect(policy, effect)
        case UseTool(server, tool) if policy.mode == "plan":
            return Verdict(Action.ASK, Rule(f"plan mode changes nothing, and {server}/{tool} might", "the mode"))
        case UseTool(server, tool) if spellings(server, tool) & policy.allowances.tools:
            return _allow(f"{server}/{tool} is allowed for this run", "--allow")
        case UseTool(server, tool, standing):
            grant = Grant(action="call", target=tool, server=server)
            return _send(policy, grant, standing, f"{server}/{tool} has not been allowed always")
        case Launch(server, _, from_project):
            if from_project and not policy.trusted:
                return _untrusted(f"the project's server {server}")
            return _allow("the user named this server")
        case Delegate():
            return _allow("each of a subagent's calls is judged by itself")
        case Invoke():
            return _allow("it has no effect")
        case RunHook():
            return _run_hook(policy, effect)
        case Await():
            return _allow("the job was allowed when it began")
        case Analyse(command):
            return _analyse(policy, command)
        case Obey():
            return _allow("the user ordered it", "the user")


def _read(policy: Policy, path: Path) -> Verdict:
    rule = policy.paths.bars_reading(path)
    return _crossing(policy, "read", path, rule) if rule else _allow("reading in the workspace")


def _write(policy: Policy, path: Path) -> Verdict:
    if policy.mode == "plan":
        return Verdict(Action.DENY, Rule(f"plan mode changes no files. {LEAVING_PLAN}", "the mode"))
    rule = policy.paths.locks(path)
    if not rule and not policy.paths.reaches(path, write=True):
        rule = OUTSIDE
    if not rule and ".git" in (within(path, policy.paths.workspace) or str(path)).lower().split("/"):
        rule = Rule("it belongs to git", cause="git")
    if rule:
        return _crossing(policy, "change", path, rule)
    if policy.mode == "ask":
        return Verdict(Action.ASK, Rule("ask mode asks before each edit", "the mode"), Grant(action="edit"))
    return _allow("editing in the workspace")


def _crossing(policy: Policy, action: Literal["read", "change"], path: Path, rule: Rule) -> Verdict:
    grant = Grant(action=action, target=storable(within(path, policy.paths.workspace) or str(path)))
    reason = replace(rule, text=f"{describe_grant(grant)}: {rule.text}")
    if rule.firm:
        return Verdict(Action.DENY, reason)
    if policy.mode == "unconfined":
        return _allow("unconfined", "the mode")
    return Verdict(Action.ASK, reason, grant)


def _run(policy: Policy, run: Run) -> Verdict:
    if denial := _denial(policy, run.command):
        return denial
    if run.by_model and policy.mode == "no-shell":  # the mode has changed since the model was offered the shell
        return Verdict(Action.DENY, _NO_SHELL)
    if run.in_mix and (run.outside or policy.no_sandbox):
        return Verdict(
            Action.DENY, Rule("a throwaway copy of the files exists only in the sandbox", cause="unsandboxed")
        )
    if policy.mode == "unconfined":
        return _allow("unconfined", "the mode")
    if run.outside or policy.no_sandbox:
        why = f"it would run outside the sandbox: {run.outside or policy.no_sandbox}"
        if policy.mode == "plan" and run.outside:
            return Verdict(Action.DENY, Rule(f"plan mode changes nothing, and {why}. {LEAVING_PLAN}", "the mode"))
        return Verdict(Action.ASK, Rule(why, cause="unsandboxed"))
    if policy.mode == "ask":
        grant = Grant(action="run", target=storable(run.command))
        return Verdict(Action.ASK, Rule("ask mode asks before each command", "the mode"), grant)
    return _allow("it runs in the sandbox")


def _run_hook(policy: Policy, hook: RunHook) -> Verdict:
    if hook.is_users:
        return _allow("the user named this hook", hook.source)
    if not policy.confines and not policy.trusted:
        return _untrusted("with no sandbox, a project's hook")
    return replace(_run(policy, Run(hook.command)), grant=Grant(action="run", target=storable(hook.command)))


def guest_verdict(policy: Policy, name: str) -> Verdict:
    """A task hears it before it has a session, and again in each turn."""
    if policy.no_sandbox:
        why = f"{name} can be hosted only in the sandbox, and there is none here. {policy.no_sandbox.rstrip('.')}"
        return Verdict(Action.DENY, Rule(why, cause="unsandboxed"))
    if policy.mode in ("ask", "no-shell"):
        why = f"{name} runs its own tools, so {policy.mode} mode cannot hold it. Use auto or plan, or Toprope's agent"
        return Verdict(Action.DENY, Rule(why, "the mode"))
    return _allow("the guest runs in the sandbox")


def _analyse(policy: Policy, command: str) -> Verdict:
    if policy.mode == "no-shell":
        return Verdict(Action.DENY, _NO_SHELL)
    if not policy.confines and not policy.trusted:
        return _untrusted("with no sandbox, a language server")
    return _denial(policy, command) or _allow("it only reads")


def _denial(policy: Policy, command: str) -> Verdict | None:
    for denied in policy.denied:
        if starts_with(command, denied.words):
            rule = Rule(f"deny = {[' '.join(denied.words)]}", denied.source, firm=True, cause="deny")
            return Verdict(Action.DENY, rule)
    return None


def _untrusted(program: str) -> Verdict:
    return Verdict(Action.DENY, Rule(f"{program} waits for `toprope trust`", cause="untrusted"))


def _connect(policy: Policy, target: Connect) -> Verdict:
    if policy.is_registry(target):
        return _allow("it is a package registry")
    if _is_among(target, policy.allowances.hosts):
        return _allow(f"{target} is allowed for this run", "--allow")
    listed = _is_among(target, policy.hosts)
    kind = "a private address" if target.private else "a host"
    if policy.untrusted:
        remedy = f"one in the config would not count after reading untrusted text ({_untrusted_text(policy)})"
    elif policy.awaits_trust:
        remedy = "the project's config grants nothing until `toprope trust`"
    else:
        remedy = f'[network] allow = ["{target}"] would give one'
    missing = f"{target} is {kind} with no grant; {remedy}"
    return _send(policy, Grant(action="connect", target=str(target), private=target.private), listed, missing)


def _is_among(target: Connect, hosts: Collection[str]) -> bool:
    """A bare name covers no private address: it could have been pointed at the user's own network."""
    return str(target) in hosts or (target.host in hosts and not _is_disguised(target))


def _is_disguised(target: Connect) -> bool:
    is_address = ":" in target.host or target.host.replace(".", "").isdigit()
    return target.private and not is_address and target.host != "localhost"


def _send(policy: Policy, grant: Grant, standing: bool, missing: str) -> Verdict:
    """Anything that could carry the workspace's data away."""
    if policy.mode == "unconfined":
        return _allow("unconfined", "the mode")
    rule = Rule(missing, cause="no_grant")
    if not policy.untrusted:
        return _allow("it is always allowed", "the config") if standing else Verdict(Action.ASK, rule, grant)
    if standing:
        why = f"it was allowed, but the session has since read untrusted text ({_untrusted_text(policy)})"
        rule = Rule(f"{describe_grant(grant)}: {why}", cause="lapsed")
    return Verdict(Action.ASK, rule, grant.model_copy(update={"after_untrusted": True}))


def _untrusted_text(policy: Policy) -> str | None:
    if policy.trusted and policy.untrusted == UNTRUSTED_WORKSPACE:
        return "this workspace, before it was trusted; a new session starts afresh"
    return policy.untrusted


def _allow(text: str, source: str = Rule.source) -> Verdict:
    return Verdict(Action.ALLOW, Rule(text, source))
