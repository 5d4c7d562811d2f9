"""What a session in the user's workspace is given, and who answers for each part."""

from dataclasses import dataclass
from pathlib import Path

from toprope.config.settings import Settings
from toprope.context.project import Project
from toprope.mcp.inventory import ServerEntry, inventory
from toprope.policy.policy import REGISTRIES
from toprope.policy.tool_names import offered_name
from toprope.sandbox.probe import why_no_sandbox
from toprope.setups.hooks import describe_hook
from toprope.setups.unused import describe_unused
from toprope.tools.toolbox import Toolbox, tools_for


@dataclass(frozen=True)
class OwnedItem:
    name: str
    owner: str | None


@dataclass(frozen=True)
class Inventory:
    workspace: Path
    settings: Settings
    trusted: bool
    no_sandbox: str | None
    grants: dict[str, list[str]]  # by the config's key; only those that are in use
    registries: list[str]  # the route out that needs no grant
    rules: list[str]
    permissions: list[str]
    tools: list[OwnedItem]
    servers: list[ServerEntry]
    skills: list[OwnedItem]
    subagents: list[OwnedItem]
    hooks: list[OwnedItem]
    notices: list[str]


def servers_of(project: Project) -> list[ServerEntry]:
    config = project.config
    return inventory(project.folders, config.settings.mcp, config.project_servers, project.workspace)


def take_inventory(project: Project) -> Inventory:
    settings, servers = project.config.settings, servers_of(project)
    grants = {
        f"{section}.{key}": list(map(str, values))
        for section, table in (("sandbox", settings.sandbox), ("network", settings.network))
        for key, values in table
        if values
    }
    tools = [OwnedItem(spec.name, "Toprope") for spec in Toolbox(tools_for(settings.mode, delegates=True)).specs]
    tools += [OwnedItem(offered_name(s.name, tool), s.owner) for s in servers for tool in s.approved_tools]
    setup, book = project.setup, project.rulebook
    permissions = setup.permissions.all
    return Inventory(
        workspace=project.workspace,
        settings=settings,
        trusted=project.config.trusted,
        no_sandbox=why_no_sandbox(project.workspace),
        grants=grants,
        registries=sorted({*REGISTRIES, *map(str, project.mirrors)}),
        rules=[str(file.path) for file in (*book.files(book.folders), *setup.rules) if file.text.strip()],
        permissions=list(dict.fromkeys(f"{'ask' if p.asks else 'deny'} {p.written} ({p.source})" for p in permissions)),
        tools=tools,
        servers=servers,
        skills=[OwnedItem(skill.name, _owner(skill.is_users)) for skill in setup.skills],
        subagents=[OwnedItem(subagent.name, _owner(subagent.is_users)) for subagent in setup.subagents],
        hooks=[OwnedItem(describe_hook(hook), _owner(hook.is_users)) for hook in setup.hooks],
        notices=[*project.notices, *describe_unused(project.unused, project.workspace, 3)],
    )


def _owner(is_users: bool) -> str:
    return "you" if is_users else "the project"
