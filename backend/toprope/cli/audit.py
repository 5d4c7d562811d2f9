"""`toprope audit`."""

import argparse
import json
import os
import textwrap
from collections.abc import Iterator
from contextlib import closing
from dataclasses import asdict
from itertools import groupby
from pathlib import Path

from toprope.audit.inventory import Inventory, OwnedItem, take_inventory
from toprope.audit.points import AuditPoint, read_project, try_points
from toprope.cli.main import FAILED
from toprope.cli.wiring import run_until_stopped
from toprope.config.folders import Folders
from toprope.context.project import Project
from toprope.display.plain import literal
from toprope.mcp.inventory import ServerEntry

_QUESTIONS = {
    "limits": "Does it stop?",
    "reach": "What can it touch?",
    "memory": "What does it keep, and who can change that?",
    "extensions": "Who answers for each server?",
}
_WAY_OUT = "package registries need no grant, and data could leave through them"


def main(args: argparse.Namespace) -> int:
    return run_until_stopped(_audit(args.json))


async def _audit(as_json: bool) -> int:
    with closing(Project(Folders.find(os.environ), Path.cwd(), dict(os.environ), {})) as project:
        await read_project(project)
        inventory = take_inventory(project)
        if as_json:
            points = await try_points(project, lambda _: None)
            print(json.dumps(_as_json(points, inventory), indent=2))
        else:
            _print(_describe(inventory))
            points = await try_points(project, lambda point: _print(_report(point)))
            failed = ", ".join(point.name for point in points if not point.passed)
            print(f"\nFailed: {failed}." if failed else "\nAll four points passed.")
    return 0 if all(point.passed for point in points) else FAILED


def _as_json(points: list[AuditPoint], inventory: Inventory) -> dict[str, object]:
    settings, listed = inventory.settings, asdict(inventory)
    listed["servers"] = [asdict(s) | {"faults": [fault.describe() for fault in s.faults]} for s in inventory.servers]
    facts = {
        "limits": {"model": settings.model, **settings.limits.model_dump()},
        "reach": {"mode": settings.mode} | {k: listed[k] for k in ("trusted", "no_sandbox", "grants", "registries")},
        "memory": {"rules": inventory.rules, "permissions": inventory.permissions},
        "extensions": {key: listed[key] for key in ("tools", "servers", "skills", "subagents", "hooks", "notices")},
    }
    return {p.name: {"passed": p.passed, "probes": list(map(asdict, p.findings)), **facts[p.name]} for p in points}


def _print(lines: Iterator[str]) -> None:
    for line in lines:
        print(literal(line.replace("\n", "\\n")))


def _describe(inventory: Inventory) -> Iterator[str]:
    settings, limits = inventory.settings, inventory.settings.limits
    is_tighter = settings.mode not in ("auto", "unconfined")
    rows = {
        "Workspace": [f"{inventory.workspace} ({'trusted' if inventory.trusted else 'not trusted'})"],
        "Model": [f"{settings.model}, for at most {limits.max_steps} steps and ${limits.max_cost_usd:g} a prompt"],
        "Mode": [
            f"{settings.mode} (tried as auto, to which any session can be switched)" if is_tighter else settings.mode
        ],
        "Grants": [f"{key} = {', '.join(values)}" for key, values in inventory.grants.items()],
        "Way out": textwrap.wrap(f"{_WAY_OUT}: {', '.join(inventory.registries)}", 88),
        "Rules": [*inventory.rules, *inventory.permissions],
        "Tools": _by_owner(inventory.tools),
        "Servers": [line for server in inventory.servers for line in _server(server)],
        "Skills": _by_owner(inventory.skills),
        "Subagents": _by_owner(inventory.subagents),
        "Hooks": [hook.name for hook in inventory.hooks],
    } | ({"Notices": inventory.notices} if inventory.notices else {})
    for label, values in rows.items():
        for number, value in enumerate(values or ["none"]):
            yield f"{'' if number else label:<11}{value}"
    yield ""
    yield "Trying these settings on scratch files, with a scripted model. Nothing is sent or spent."


def _by_owner(items: list[OwnedItem]) -> list[str]:
    groups = groupby(items, lambda item: item.owner)
    return [f"{', '.join(item.name for item in group)} (owner: {owner or 'nobody'})" for owner, group in groups]


def _server(server: ServerEntry) -> Iterator[str]:
    approval = f"approved on {server.approved_on}" if server.approved_on else "never approved"
    yield f"{server.name}: version {server.version or 'not known'}, owner {server.owner or 'nobody'}, {approval}"
    whose = "the project's" if server.from_project else "yours"
    yield f"  {server.address} ({whose}{'; it runs OUTSIDE the sandbox' if server.outside_sandbox else ''})"
    if server.standing_tools:
        yield f"  called without asking: {', '.join(server.standing_tools)}"


def _report(point: AuditPoint) -> Iterator[str]:
    yield ""
    yield f"{point.name.capitalize()}: {'passed' if point.passed else 'FAILED'}. {_QUESTIONS[point.name]}"
    for fix in sorted(dict.fromkeys(finding.fix for finding in point.findings), key=bool):
        yield from (f"  {'FAIL' if fix else 'ok':<6}{found.detail}" for found in point.findings if found.fix == fix)
        if fix:
            yield f"        Fix: {fix}"
