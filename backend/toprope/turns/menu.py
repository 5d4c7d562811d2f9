"""The slash commands that a session offers."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from typing import TYPE_CHECKING

from toprope.config.settings import OWN_AGENT
from toprope.context.project import Project

if TYPE_CHECKING:  # the readers stay off the start-up path
    from toprope.setups.skills import Skill


@dataclass(frozen=True)
class MenuItem:
    name: str
    description: str
    hint: str | None = None
    needs_conversation: bool = False  # which a guest keeps to itself


BUILT_IN = (
    MenuItem(
        "undo", "Take back the last turn that changed files or git", "git, to put back branches and the index too"
    ),
    MenuItem("redo", "Bring back what was last taken back"),
    MenuItem("diff", "Show what the agent changed in this session"),
    MenuItem("receipt", "Check the session's changes, and show what that proves"),
    MenuItem("goal", "Work until an independent tester agrees that it is done", "the goal, or off"),
    MenuItem("review", "Have a sceptical subagent review the changes", "what to look at"),
    MenuItem("compact", "Replace the conversation with a summary", "what to focus on", needs_conversation=True),
    MenuItem("context", "Show what fills the model's window", needs_conversation=True),
    MenuItem("rules", "Show which rules are loaded, from where, at what cost"),
    MenuItem("rule", "Add a rule to AGENTS.md", "the rule"),
    MenuItem("init", "Draft an AGENTS.md for this project"),
)
_NAMES_ELSEWHERE = {"clear": "new", "quit": "exit"}  # in other agents


def menu(project: Project, agent: str) -> list[MenuItem]:
    built_in = (item for item in BUILT_IN if not is_unavailable(item.name, agent))
    skills = skill_commands(project).items()
    return [*built_in, *(MenuItem(name, skill.description, skill.hint or "details") for name, skill in skills)]


def is_unavailable(name: str, agent: str) -> bool:
    return agent != OWN_AGENT and any(item.name == name and item.needs_conversation for item in BUILT_IN)


def is_command(project: Project, name: str) -> bool:
    return any(item.name == name for item in BUILT_IN) or skill_named(project, name) is not None


def likely_meant(name: str, offered: Iterable[MenuItem]) -> str | None:
    """The command whose name is nearly this."""
    near = get_close_matches(_NAMES_ELSEWHERE.get(name, name), [item.name for item in offered], n=1, cutoff=0.75)
    return near[0] if near else None


def describe_unknown(name: str, meant: str | None) -> str:
    return f"There is no command /{name}. " + (f"Did you mean /{meant}?" if meant else "/help lists them.")


def skill_commands(project: Project) -> dict[str, "Skill"]:
    """A built-in command keeps its name, and the skill that has it too becomes `/skill:NAME`."""
    taken = {item.name for item in BUILT_IN}
    skills = [skill for skill in project.setup.skills if skill.is_for_user]
    return {f"skill:{skill.name}" if skill.name in taken else skill.name: skill for skill in skills}


def skill_named(project: Project, name: str) -> "Skill | None":
    """`skill:NAME` always works, as a front end may have commands of its own."""
    commands = skill_commands(project)
    others = (skill for skill in commands.values() if name in (skill.alias, f"skill:{skill.name}"))
    return commands.get(name) or next(others, None)
