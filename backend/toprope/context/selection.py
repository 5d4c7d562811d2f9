"""Which rules a conversation is given: those that always hold, and those over the files that it has touched."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from toprope.context.project import Project
from toprope.session.conversation import count_tokens
from toprope.setups.rule_file import RuleFile

SHARE = 10  # other agents' rules take at most a tenth of the window
_LISTING = "the list of other rules"
_MAX_LISTED = 200
_MAX_DESCRIPTION = 300


@dataclass(frozen=True)
class SelectedRules:
    texts: dict[str, str]  # by path
    crowded_out: list[RuleFile]  # they are due, but do not fit


def rules_over(project: Project, paths: Iterable[Path]) -> list[str]:
    """The paths of the rules files that a touch of these brings in."""
    paths = list(paths)
    folders = [folder for folder in project.cover(paths) if not project.paths.hides(folder, True)]
    scoped = [rule for rule in project.setup.rules if rule.loads == "on touch" and any(map(rule.covers, paths))]
    return [str(file.path) for file in (*project.rulebook.files(folders), *scoped)]


def select_rules(project: Project, touched: Collection[str], window: int) -> SelectedRules:
    """`touched` holds paths from `rules_over`, the earliest first, so that a later file never displaces a rule."""
    texts: dict[str, str] = {}
    crowded_out, room, due = [], window // SHARE, _due(project, touched)
    taken: set[object] = set()
    own_turn = {file.target for file in due}
    for file in due:
        # A link to a file, or a copy of it, adds nothing but its imports.
        is_new = taken.isdisjoint({file.target, (file.folder, file.text.strip())})
        imports = [each for each in project.imports.of(file) if each.target not in taken | own_turn]
        parts = [each for each in ([file, *imports] if is_new else imports) if each.text.strip()]
        if file.is_rationed:
            if (size := sum(count_tokens(each.text) for each in parts)) > room:
                crowded_out.append(file)
                continue
            room -= size
        texts |= {str(each.path): each.text for each in parts}
        taken |= {(file.folder, file.text.strip()), *(each.target for each in (file, *imports))}
    never = [rule for rule in project.setup.rules if rule.loads == "never" and rule.target not in taken]
    if listed := [*crowded_out, *never]:
        texts[_LISTING] = _listing(listed)
    return SelectedRules(texts, crowded_out)


def _due(project: Project, touched: Collection[str]) -> list[RuleFile]:
    book, others = project.rulebook, project.setup.rules
    standing = [*book.files(book.standing), *(rule for rule in others if rule.loads == "always")]
    deep = book.files(project.cover(Path(path).parent for path in touched))
    waiting = {str(file.path): file for file in (*deep, *others) if file in deep or file.loads == "on touch"}
    files = [*sorted(standing, key=lambda file: not file.is_users), *filter(None, map(waiting.get, touched))]
    return [file for file in files if not project.is_link_to_hidden(file)]


def _listing(rules: Sequence[RuleFile]) -> str:
    lines = [
        f"- {rule.path}: {rule.description[:_MAX_DESCRIPTION]}" if rule.description else f"- {rule.path}"
        for rule in rules[:_MAX_LISTED]
    ]
    if rest := rules[_MAX_LISTED:]:
        lines.append(f"- {len(rest):,} more, such as those in {rest[0].path.parent}")
    return "\n".join(["These rules files are not loaded. Read one when it bears on the task:", *lines])
