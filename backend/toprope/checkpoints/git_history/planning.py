"""Decides which of a turn's changes to a git folder can go back, and which stay for the user's sake. No I/O."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from toprope.checkpoints.git_history.entries import (
    REF,
    EntryKind,
    GitPath,
    branch_of,
    checked_out,
    heads,
    kind_of,
    meaning,
)
from toprope.events.files import NO_COPY, path_named
from toprope.events.git_history import GitChange


class NetChange(NamedTuple):
    before: str | None
    after: str | None
    unsure: bool


@dataclass
class GitPlan:
    targets: dict[str, str | None] = field(default_factory=dict)
    left: dict[str, str] = field(default_factory=dict)  # path -> why

    def leave(self, path: str, why: str) -> None:
        """A reflog stays with its ref."""
        if path in self.targets:
            target = (self.targets.pop(path) or "").removeprefix(REF).removeprefix("ref: ")
            self.left[path] = f"{why}; it was at {target}" if target and kind_of(path) is EntryKind.REF else why
        owner, name = GitPath.of(path)
        self.targets.pop(f"{owner}logs/{name}", None)


def net_changes(changes: Iterable[GitChange]) -> dict[str, NetChange]:
    """Where somebody else changed a ref between two of the calls, it goes back no further than to their value."""
    net: dict[str, NetChange] = {}
    for change in changes:
        for delta in change.deltas:
            last = net.get(path := path_named(delta.name))
            if last and meaning(last.after) == meaning(delta.before):
                net[path] = NetChange(last.before, delta.after, last.unsure or change.unsure)
            else:
                net[path] = NetChange(delta.before, delta.after, change.unsure)
    return {path: each for path, each in net.items() if meaning(each.before) != meaning(each.after)}


def plan_return(net: Mapping[str, NetChange], then: Mapping[str, str], now: Mapping[str, str]) -> GitPlan:
    """`then` is the folder as the changes left it."""
    plan = GitPlan({path: each.before for path, each in net.items() if meaning(each.before) != meaning(now.get(path))})
    for path in sorted(plan.targets):
        if path in plan.targets and (why := _why_left(path, net[path], then, now)):
            plan.leave(path, why)
            owner, name = GitPath.of(path)
            ref = owner + name.removeprefix("logs/")
            if name in ("ORIG_HEAD", "logs/HEAD") or (ref != path and ref in net):
                del plan.left[path]  # it only follows a ref, and that is what the user would miss
    for head in heads(now):
        owner, branch = GitPath.of(head).owner, branch_of(head, now)
        was_there = head in then
        if was_there and checked_out(owner, now) != checked_out(owner, then) and head in plan.targets:
            plan.leave(head, "its branch has moved since")
        if branch and branch in now and head not in plan.targets and now[head] != then.get(head):
            plan.leave(branch, "it has been checked out since")
        if head in plan.left or branch in plan.left or checked_out(owner, now) != checked_out(owner, then):
            if f"{owner}index" in now:
                plan.leave(f"{owner}index", "it goes with HEAD, which has moved since")
            plan.targets.pop(f"{owner}logs/HEAD", None)
    _leave_clashes(plan, now)
    _leave_wholes(plan, net, then, now)
    return plan


def keep_out_planted(plan: GitPlan, earlier: Sequence[GitChange]) -> None:
    """A hook or a config comes back as the user last had it, and never as a command wrote it."""
    written = net_changes(earlier)
    for path in [path for path, target in plan.targets.items() if target and kind_of(path) is EntryKind.CONTROL]:
        head, last = f"{GitPath.of(path).owner}HEAD", written.get(path)
        # A job can write these between two turns, unseen, and then it was the sandbox's guard that removed them.
        was_open = path == "commondir" or (head in written and not written[head].before and head not in plan.targets)
        if last and plan.targets[path] == last.after and last.before:
            plan.targets[path] = last.before
        elif was_open or (last and plan.targets[path] == last.after):
            plan.leave(path, "it decides what git runs and a command may have written it, so it is not brought back")


def _why_left(path: str, change: NetChange, then: Mapping[str, str], now: Mapping[str, str]) -> str | None:
    if NO_COPY in (change.before, now.get(path)):
        return "checkpoints had skipped it"
    if meaning(now.get(path)) != meaning(change.after):
        return "it has moved since" if kind_of(path) is EntryKind.REF else "it has been changed since"
    if path == "refs/stash" and now.get("logs/refs/stash") != then.get("logs/refs/stash"):
        return "the stash has been changed since"
    if change.unsure and change.after:  # bringing back what is missing takes nothing from anyone
        return "it changed while a job or another session's command ran, so it may be yours"
    return None


def _leave_clashes(plan: GitPlan, now: Mapping[str, str]) -> None:
    """Git cannot have both `a` and `a/b`, and packed refs do not stand in each other's way on disk."""
    staying = {path for path in now if kind_of(path) is EntryKind.REF and plan.targets.get(path, path)}
    folders = {folder for path in staying for folder in _above(path)}
    for path in [path for path, target in plan.targets.items() if target and kind_of(path) is EntryKind.REF]:
        if path in folders or staying.intersection(_above(path)):
            plan.leave(path, "a newer ref has taken its name")


def _leave_wholes(plan: GitPlan, net: Mapping[str, NetChange], then: Mapping[str, str], now: Mapping[str, str]) -> None:
    """A repository that the turn made goes whole or not at all, and so do the tables that hold newer git's refs."""
    differing = {path for path, _ in then.items() ^ now.items() if meaning(then.get(path)) != meaning(now.get(path))}
    made = [GitPath.of(head).owner for head in heads(now) if head in net and not net[head].before]
    for start in [*made, "reftable/"]:
        if any(path.startswith(start) for path in (*differing, *plan.left)):
            paths = [path for path in plan.targets if path.startswith(start)]
            plan.targets = {path: target for path, target in plan.targets.items() if not path.startswith(start)}
            plan.left = {path: why for path, why in plan.left.items() if not path.startswith(start)}
            if paths or start in made:
                plan.left[start] = "it has been worked in since"


def _above(path: str) -> list[str]:
    return [path[:index] for index, character in enumerate(path) if character == "/"]
