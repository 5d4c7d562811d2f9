"""Skills: instructions in `.agents/skills/NAME/SKILL.md` that cost one line until they are used."""

import re
from dataclasses import dataclass
from pathlib import Path

from toprope.config.text import find_named, read_text
from toprope.errors import SetupError

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)
MAX_DESCRIPTION = 1024


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    path: Path
    body: str


def skills_folder(root: Path) -> Path:
    return root / ".agents" / "skills"


def find_skills(home: Path, workspace: Path) -> tuple[list[Skill], list[str]]:
    """The skills, and what is wrong with any others. The project's win over the user's of the same name."""
    skills: dict[str, Skill] = {}
    problems = []
    for root in dict.fromkeys((home, workspace)):
        for folder in sorted(skills_folder(root).glob("*")):
            if not (path := find_named(folder, "skill.md")):
                continue
            try:
                if root != home and not _stays_inside(path, workspace):
                    raise SetupError(f"{path} is a link that leaves the project or leads to no Markdown file.")
                skill = _read(path)
                skills[skill.name] = skill
            except SetupError as problem:
                problems.append(f"A skill was left out. {problem}")
    return list(skills.values()), problems


def _stays_inside(path: Path, workspace: Path) -> bool:
    target = path.resolve()
    return target.is_relative_to(workspace) and target.suffix.lower() == ".md"


def _read(path: Path) -> Skill:
    import yaml

    text = read_text(path)
    if not (found := _FRONT_MATTER.match(text)):
        raise SetupError(f"{path} must begin with a `description:` between two lines of `---`.")
    try:
        fields = yaml.load(found[1], yaml.BaseLoader)  # every value stays text
    except (yaml.YAMLError, RecursionError) as error:
        problem = getattr(error, "problem", "it is nested too deeply")
        raise SetupError(
            f"{path} begins with invalid YAML: {problem}. Put values that hold a colon in quotes."
        ) from error
    fields = {str(key).lower(): value for key, value in fields.items()} if isinstance(fields, dict) else {}
    name, description = fields.get("name") or path.parent.name, fields.get("description")
    if not isinstance(name, str) or not isinstance(description, str) or not 0 < len(description) <= MAX_DESCRIPTION:
        raise SetupError(f"{path} needs a `description:` of at most {MAX_DESCRIPTION} characters.")
    return Skill("-".join(name.lower().split()), " ".join(description.split()), path, text[found.end() :].strip())
