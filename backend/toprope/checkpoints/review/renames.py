"""Telling that a file which the session deleted, and one that it made, are one file renamed."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import PurePath

from toprope.checkpoints.ledger import Ledger
from toprope.checkpoints.review.lines import split
from toprope.checkpoints.store.shadow import Shadow, blob_id
from toprope.events.files import FileDelta, blob_of

_MOST_PAIRS = 400  # that are compared for likeness
_EMPTY = blob_id(b"")


def find_renames(ledger: Ledger, turns: Collection[int], shadow: Shadow, *, kept: bool = True) -> dict[str, str]:
    """From each new path to its old one. It goes by the log alone, so either file may have changed since.

    Without `kept`, a rename that is still to be reviewed starts from the name that was kept.
    """
    if ledger.turns_that_deleted.isdisjoint(turns):
        return {}
    paths = ledger.paths_of(turns)
    whole = {path: [file for turn, file in ledger.changes_to(path) if turn in turns] for path in paths}
    renames = _paired(*_ends(whole), shadow)
    if kept or not ledger.has_keeps:
        return renames
    pending = {path: [file for turn, file in ledger.unkept_changes_to(path) if turn in turns] for path in paths}
    latest = _paired(*_ends(pending), shadow)
    sources = set(latest.values())
    return {new: old for new, old in renames.items() if old not in sources} | latest


def find_moves(ledger: Ledger, turns: Collection[int], shadow: Shadow) -> list[tuple[str, str]]:
    """Each path that took over the content of a deleted file, with that file, oldest first.

    Unlike renames, these include each step of a chain, and a move over a file that was there.
    """
    moves: list[tuple[str, str]] = []
    for turn in sorted(ledger.turns_that_deleted.intersection(turns)):
        changes = {p: [file for at, file in ledger.changes_to(p) if at == turn] for p in ledger.paths_of([turn])}
        deleted = {
            path: blob
            for path, files in changes.items()
            if files and not files[-1].after and (blob := blob_of(files[-1].before))
        }
        if deleted:
            moves += _paired(deleted, _ends(changes)[1], shadow).items()
            sources = {blob: path for path, blob in deleted.items() if blob != _EMPTY}
            written = ((path, blob_of(file.after)) for path, files in changes.items() for file in files)
            moves += [(path, sources[blob]) for path, blob in written if sources.get(blob, path) != path]
    return moves


def _ends(changes: Mapping[str, Sequence[FileDelta]]) -> tuple[dict[str, str], dict[str, str]]:
    """The files that these changes deleted, each with its last blob, and those that they made, with its first."""
    deleted, made = {}, {}
    for path, files in changes.items():
        if files:
            first, last = files[0], files[-1]
            if first.before and not last.after and (blob := blob_of(last.before)):
                deleted[path] = blob
            elif not first.before and last.after and (blob := blob_of(first.after)):
                made[path] = blob
    return deleted, made


def _paired(deleted: dict[str, str], made: dict[str, str], shadow: Shadow) -> dict[str, str]:
    """Takes what it pairs out of `deleted`."""
    renames: dict[str, str] = {}
    # Of several files with the same content, those that keep their name are paired first.
    for by_name in (True, False):
        sources = {(blob, PurePath(path).name if by_name else ""): path for path, blob in deleted.items()}
        for path, blob in list(made.items()) if sources else ():
            if (by_name or blob != _EMPTY) and (old := sources.pop((blob, PurePath(path).name if by_name else ""), "")):
                renames[path] = old
                del made[path], deleted[old]
    if 0 < len(deleted) * len(made) <= _MOST_PAIRS:
        lines = {path: set(split(shadow.get(blob) or b"")) for path, blob in (deleted | made).items()}
        for path in made:
            shares = {old: len(lines[old] & lines[path]) / (len(lines[old] | lines[path]) or 1) for old in deleted}
            if shares and shares[old := max(shares, key=lambda name: shares[name])] >= 0.5:
                renames[path] = old
                del deleted[old]
    return renames
