"""Tells the user and the model what was taken back and what was left."""

from collections.abc import Sequence
from dataclasses import dataclass

from toprope.checkpoints.git_history.returning import GitReturn
from toprope.checkpoints.git_history.summary import describe_return, summary
from toprope.checkpoints.review.restoring import Restored
from toprope.checkpoints.wording import by_reason, names
from toprope.events.git_history import GitChange
from toprope.events.record import storable


@dataclass(frozen=True)
class Report:
    text: str  # Markdown
    restored: tuple[str, ...] = ()  # files that were written or removed
    conflicts: tuple[str, ...] = ()  # files that were left as they are, wholly or in part
    turns: tuple[int, ...] = ()  # those that an undo or a rewind went for
    can_redo: bool = False
    conversation: bool = False  # it has changed too
    git: bool = False  # and so has the repository


def describe(
    title: str, result: Restored, head_then: str | None, head_now: str | None, git: GitReturn | None = None
) -> Report:
    git = git or GitReturn()
    left = result.left | git.left
    files = dict(sorted(result.done.items()))
    written = [path for path, file in files.items() if not file.only_folder and file.after is not None]
    removed = [path for path, file in files.items() if not file.only_folder and file.after is None]
    paragraphs = [title if files or git.did_something else f"{title} No file changed."]
    paragraphs += [f"{verb} {names(paths)}." for verb, paths in (("Restored", written), ("Removed", removed)) if paths]
    if result.in_editor:
        paragraphs.append(f"That is unsaved in the editor for {names(result.in_editor)}: save to have it on disk.")
    if git.did_something:
        paragraphs.append(describe_return(git.done))
    if left:
        paragraphs.append(f"Left as they are, for you to look at:\n{by_reason(left)}")
    if head_then != head_now:
        then, now = (commit[:8] if commit else "no commit" for commit in (head_then, head_now))
        paragraphs.append(f"HEAD has moved since, from {then} to {now}, and stays there: check `git status`.")
    restored, conflicts = (tuple(map(storable, sorted(paths))) for paths in (written + removed, left))
    return Report("\n\n".join(paragraphs), restored, conflicts, can_redo=bool(files or git.done), git=git.did_something)


def offer_git(changes: Sequence[GitChange]) -> str:
    return (
        f"Commands also changed git ({summary(changes) or 'objects'}), and that stays as it is. "
        "To put it back, use `/undo git` or `toprope undo --git`."
    )


def turn_names(turns: Sequence[int]) -> str:
    return f"turn {turns[0]}" if len(turns) == 1 else f"turns {turns[0]} to {turns[-1]}"
