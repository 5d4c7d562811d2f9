"""Follows the workspace's repository through a session, and says what each call did to it."""

import asyncio
from collections.abc import Callable, Iterable
from pathlib import Path

from toprope.checkpoints.git_history.entries import GitPath, blob_in, branch_of, heads
from toprope.checkpoints.git_history.mirror import GitHistoryStore, GitMirror, difference
from toprope.checkpoints.store.manifest import load_manifest
from toprope.events.files import SHUT, FileDelta, path_named
from toprope.events.git_history import GitChange, GitDelta, GitMark
from toprope.workspace.checkout import Checkout, find_checkout


class GitHistoryKeeper:
    """Its methods must not run side by side."""

    def __init__(self, copies: GitHistoryStore, max_age_days: float, notify: Callable[[str], None]) -> None:
        self.copies, self._max_age, self._notify = copies, max_age_days * 86400, notify
        self._mirror: GitMirror | None = None
        self._checkout: Checkout | None = None  # at the last look
        self._owner = ""  # of this worktree's HEAD and index
        self._is_whole = True
        self._is_at_top = False  # the workspace has been seen with a `.git` of its own

    @property
    def mark(self) -> GitMark | None:
        return self._mirror.mark if self._mirror else None

    def covers(self, file: FileDelta) -> bool:
        """Whether this is the removal of a `.git` that can be brought back."""
        return self._is_at_top and self._is_whole and (file.name, file.before, file.after) == (".git", SHUT, None)

    async def catch_up(self) -> list[GitChange]:
        """What has changed since the last look."""
        if self._is_current():
            return []
        changes = await asyncio.to_thread(self._look)
        if self._mirror and self._mirror.uncovered and self._is_whole:
            self._is_whole = False
            self._notify(
                f"Checkpoints cannot cover all of {self._mirror.folder}, so `toprope undo --git` may not bring back "
                f"history that a command deletes. Of {len(self._mirror.uncovered):,} files there is no copy: they are "
                "unreadable, hold an API key, or have no room. Raise `max_total_mb`, or keep Toprope's state folder "
                "on the repository's file system, where objects take no room."
            )
        return changes

    def hold(self, changes: Iterable[GitChange]) -> None:
        """Keeps from pruning what an earlier run of the session recorded. It blocks."""
        blobs = set[str]()
        for change in changes:
            blobs.update(blob_in(side) for delta in change.deltas for side in (delta.before, delta.after))
            if change.end.listing not in blobs and (found := load_manifest(self.copies.shadow, change.end.listing)):
                blobs.update(found.chain)
            blobs.add(change.start.listing)
        if blobs:
            with self.copies.retention.writing():
                self.copies.retention.hold(blobs)

    def recover(self, start: GitMark, died: float) -> GitChange | None:
        """What a command had done when its process was killed. It blocks."""
        if (then := self.copies.entries_at(start)) is None:
            return None
        mirror = GitMirror(self.copies.folder_of(start), self.copies, [path for path in then if path[0] == "/"])
        try:
            mirror.update()
        finally:
            mirror.close()
        if not (change := difference(start, then, mirror.mark, mirror.entries)):
            return None
        self.hold([change])
        self._is_at_top |= start.folder == ".git" and "HEAD" in then
        if checkout := find_checkout(self.copies.workspace, Path.home()):
            self._owner = _owner_of(checkout)
        deltas = [delta for delta in change.deltas if mirror.changed_at(path_named(delta.name)) <= died]
        return self._own_part(change, deltas, mirror)

    def close(self) -> None:
        if self._mirror:
            self._mirror.close()

    def _is_current(self) -> bool:
        """Most commands leave git alone, and a thread costs more than finding that out."""
        if not self._mirror or not self._mirror.is_current():
            return False
        checkout = find_checkout(self.copies.workspace, Path.home())
        return checkout is not None and checkout == self._checkout

    def _look(self) -> list[GitChange]:
        changes, old = [], self._mirror
        if old and (change := old.update()):
            changes.append(self._own_part(change, change.deltas, old))
        here = self.copies.workspace / ".git"
        checkout = self._checkout = find_checkout(self.copies.workspace, Path.home())
        self._is_at_top |= checkout is not None and checkout.root == self.copies.workspace
        if not old or (checkout and checkout.common != old.folder):
            self.close()
            marker = checkout.root / ".git" if checkout else here
            pointers = [marker.as_posix()] if checkout and checkout.git_folder != marker else []
            self._mirror = GitMirror(checkout.common if checkout else here, self.copies, pointers)
            self._owner = _owner_of(checkout) if checkout else ""
            made = self._mirror.update()
            self._mirror.vault.tidy(self._max_age)
            if old and self._mirror.folder == here:  # `git init` inside another repository
                changes.append(made)
        return [change for change in changes if change]

    def _own_part(self, change: GitChange, deltas: Iterable[GitDelta], mirror: GitMirror) -> GitChange | None:
        """Another worktree's HEAD, index and branch move by the hand of whoever works there."""
        others = [head for head in heads(mirror.entries) if head != f"{self._owner}HEAD" and "modules/" not in head]
        branches = {branch for head in others if (branch := branch_of(head, mirror.entries))}
        branches.discard(branch_of(f"{self._owner}HEAD", mirror.entries) or "")
        owners = {GitPath.of(head).owner for head in others}

        def is_theirs(delta: GitDelta) -> bool:
            owner, name = GitPath.of(path_named(delta.name))
            is_shared = not owner and name not in ("HEAD", "ORIG_HEAD", "index", "logs/HEAD")
            is_in_use = name.removeprefix("logs/") in branches if is_shared else owner in owners
            return is_in_use and bool(delta.before and delta.after)

        own = tuple(delta for delta in deltas if not is_theirs(delta))
        return change.model_copy(update={"deltas": own}) if own or change.dropped_objects else None


def _owner_of(checkout: Checkout) -> str:
    return "" if checkout.git_folder == checkout.common else f"worktrees/{checkout.git_folder.name}/"
