"""Says in a few words what changes to a git folder were about."""

from collections.abc import Sequence

from toprope.checkpoints.git_history.entries import EntryKind, GitPath, kind_of
from toprope.checkpoints.git_history.planning import net_changes
from toprope.checkpoints.wording import names
from toprope.events.git_history import GitChange


def summary(changes: Sequence[GitChange]) -> str:
    """Empty if only objects changed."""
    net = net_changes(changes)
    if (head := net.get("HEAD")) and not (head.before and head.after):
        return "`.git` as a whole"
    kinds = {path: kind_of(path) for path in sorted(net)}
    refs = [path for path, kind in kinds.items() if kind is EntryKind.REF and path != "refs/stash"]
    controls = [path for path, kind in kinds.items() if kind is EntryKind.CONTROL]
    parts = [names(paths) for paths in (refs, controls) if paths]
    if any(GitPath.of(path).name in ("refs/stash", "logs/refs/stash") for path in net):
        parts.append("the stash")
    if EntryKind.INDEX in kinds.values():
        parts.append("the index")
    return ", ".join(parts) or names(kinds)
