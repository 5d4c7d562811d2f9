"""Says in a few words what changes to a git folder were about."""

from collections.abc import Mapping, Sequence

from toprope.checkpoints.git_history.entries import REF, EntryKind, GitPath, kind_of
from toprope.checkpoints.git_history.planning import NetChange, net_changes
from toprope.checkpoints.wording import names
from toprope.events.git_history import GitChange


def summary(changes: Sequence[GitChange]) -> str:
    """Empty if only objects changed."""
    return _summary(net_changes(changes))


def describe_return(done: Sequence[GitChange]) -> str:
    """A deleted ref is named with its value, since the user may have made it while a command ran."""
    net = net_changes(done)
    gone = {} if _is_whole(net) else _deleted_refs(net)
    rest = _summary({path: each for path, each in net.items() if path.removeprefix("logs/") not in gone})
    deleted = [f"{path} (was {value[:8]})" for path, value in gone.items()]
    sentences = [f"In git, put back {rest or 'objects'}."] if rest or not gone else []
    if gone:
        sentences.append(f"Deleted {names(deleted)}.")
    return " ".join(sentences)


def _deleted_refs(net: Mapping[str, NetChange]) -> dict[str, str]:
    return {
        path: each.before.removeprefix(REF)
        for path, each in sorted(net.items())
        if path.startswith(("refs/heads/", "refs/tags/")) and each.before and not each.after
    }


def _is_whole(net: Mapping[str, NetChange]) -> bool:
    return "HEAD" in net and not (net["HEAD"].before and net["HEAD"].after)


def _summary(net: Mapping[str, NetChange]) -> str:
    if _is_whole(net):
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
