"""The answers to `/rules` and `/context`, and the notice of what a set-up loses."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from toprope.agent.agent import Agent
from toprope.agent.briefing import fresh_epoch
from toprope.context.compaction import threshold
from toprope.context.project import Project
from toprope.events.messages import ToolResult
from toprope.session.conversation import count_tokens, estimate, fixed_tokens
from toprope.session.session import Session
from toprope.setups.hooks import describe_hook
from toprope.setups.places import below_workspace
from toprope.setups.rule_file import RuleFile
from toprope.setups.unused import Unused, describe_unused
from toprope.text import code
from toprope.turns.menu import skill_commands

_NOTICE_LINES = 12


def unused_notice(project: Project, named: set[Unused]) -> list[str]:
    """The one notice at the start, and later one of what is new. It adds what it is about to `named`."""
    new = [unused for unused in _unused(project) if unused not in named]
    named.update(new)
    if not (lines := [f"- {line}" for line in describe_unused(new, project.workspace, most_files=3)]):
        return []
    more = [f"- and {len(lines) - _NOTICE_LINES:,} more."] if len(lines) > _NOTICE_LINES else []
    return ["\n".join(["Found, and not used in full (`/rules` has it all):", *lines[:_NOTICE_LINES], *more])]


def rules(project: Project, session: Session) -> str:
    setup, nested = project.setup, below_workspace(project.workspace, project.tree.entries)
    sections = {
        "Rules": list(_rule_lines(project, session)),
        "Permissions": list(_permission_lines(project)),
        "Hooks": [f"- {describe_hook(hook)}" for hook in setup.hooks],
        "Skills and commands": list(_skill_lines(project)),
        "Subagents": [
            f"- {code(each.name)}: {_cost(each.path, each.description, each.body)}" for each in setup.subagents
        ],
        "MCP servers of the project": [f"- {code(name)}" for name in sorted(project.config.project_servers)],
        "Not used": [f"- {line}" for line in describe_unused([*_unused(project), *nested], project.workspace)],
    }
    parts = ["\n".join([f"**{heading}**", *lines]) for heading, lines in sections.items() if lines]
    return "\n\n".join(parts) or "There are no rules. `/init` drafts an AGENTS.md, and `/rule TEXT` adds one line."


def _unused(project: Project) -> list[Unused]:
    renamed = [(name, skill) for name, skill in skill_commands(project).items() if name != skill.name]
    clashes = [Unused(skill.path, f"`/{skill.name}` is built in, so this one is `/{name}`") for name, skill in renamed]
    return [*project.unused, *clashes]


def _rule_lines(project: Project, session: Session) -> Iterator[str]:
    book, known, first_names = project.rulebook, session.conversation().rules, dict[Path, Path]()
    for file in (*book.files(dict.fromkeys([*book.standing, *book.folders])), *project.setup.rules):
        if (first := first_names.setdefault(file.target, file.path)) != file.path:
            yield f"- {code(str(file.path))}: the same file as {code(str(first))}"
        elif not project.is_link_to_hidden(file):
            state = "loaded" if known.get(str(file.path)) else _when(file, file.folder in book.standing)
            yield f"- {code(str(file.path))}: {state}, {_tokens(file.text)}"
        for block in (binding.block for binding in book.bindings() if binding.source == str(file.path)):
            yield from (f"  - {key}: {', '.join(map(code, values))}" for key, values in block if values)
        for imported in project.imports.of(file) if file.loads != "never" else ():
            yield f"  - imports {code(str(imported.path))}, {_tokens(imported.text)}"


def _when(file: RuleFile, is_standing: bool) -> str:
    if file.loads == "never":
        return "listed for the model to read"
    if file.globs:
        return f"loads on first touch of {', '.join(map(code, file.globs))}"
    if file.is_rationed:
        return "loads while such rules fit in a tenth of the window"
    return "loaded" if is_standing else "loads on first touch"


def _permission_lines(project: Project) -> Iterator[str]:
    groups: dict[tuple[str, bool], dict[str, None]] = {}
    for each in project.setup.permissions.all:
        groups.setdefault((each.source, each.asks), {})[code(each.written)] = None
    for (source, asks), written in groups.items():
        yield f"- {code(source)} {'asks before' if asks else 'denies'} {', '.join(written)}"


def _skill_lines(project: Project) -> Iterator[str]:
    commands = {skill.path: f"/{name}" for name, skill in skill_commands(project).items()}
    for skill in project.setup.skills:
        listed = skill.description if skill.is_for_model else ""
        yield f"- {code(commands.get(skill.path, skill.name))}: {_cost(skill.path, listed, skill.body)}"


def _cost(path: Path, listed: str, body: str) -> str:
    standing = f"{count_tokens(listed):,} in each request" if listed else "not offered to the model"
    return f"{code(str(path))}, {_tokens(body)} when used, {standing}"


def _tokens(text: str) -> str:
    return f"about {count_tokens(text):,} tokens"


def context(agent: Agent) -> str:
    conversation = agent.conversation
    epoch = conversation.epoch or fresh_epoch(agent)
    rules_size = sum(map(count_tokens, epoch.rules.values()))
    sizes = Counter(
        {
            "System prompt and skills": count_tokens(epoch.system) - rules_size,
            "Tool descriptions": fixed_tokens(epoch) - count_tokens(epoch.system),
            "Rules": rules_size,
        }
    )
    for message in conversation.messages:
        for block in message.blocks:
            spoken = "Your messages and notes" if message.role == "user" else "The model's replies"
            sizes["Tool results" if isinstance(block, ToolResult) else spoken] += estimate([block])
    used = conversation.tokens or sizes.total()
    heading = (
        f"{used:,} of {agent.window:,} tokens are in use ({used / agent.window:.0%}). "
        f"Compaction comes at {threshold(agent.window):,}."
    )
    rows = [f"| {name} | {size:,} |" for name, size in sizes.items()]
    return "\n".join([heading, "", "| Part | Tokens, estimated |", "|---|--:|", *rows])
