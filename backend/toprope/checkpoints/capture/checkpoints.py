"""Records what each of a session's calls did to files, and nothing that anyone else did."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from toprope.checkpoints.capture.authorship import without_others
from toprope.checkpoints.capture.claims import Claims
from toprope.checkpoints.capture.edits import is_small, store_edit
from toprope.checkpoints.capture.intent import Intent
from toprope.checkpoints.capture.recovery import Pulse, unlogged_changes
from toprope.checkpoints.capture.snapshot import Snapshot, Update
from toprope.checkpoints.git_history.keeper import GitHistoryKeeper
from toprope.checkpoints.git_history.mirror import GitHistoryStore
from toprope.checkpoints.ledger import Ledger
from toprope.checkpoints.store.content import FileState, NoCopyError, store
from toprope.checkpoints.store.retention import MB, Retention
from toprope.checkpoints.store.shadow import Shadow
from toprope.checkpoints.store.working_files import WorkingFiles
from toprope.checkpoints.wording import by_reason, names
from toprope.config.settings import CheckpointBudgets
from toprope.edits.change import FileChange
from toprope.errors import TopropeError
from toprope.events.files import (
    NO_COPY,
    CheckpointEvent,
    Disowned,
    FileDelta,
    FilesChanged,
    WatchEnded,
    WatchStarted,
    blob_of,
)
from toprope.events.git_history import GitChange, HistoryChanged
from toprope.policy.paths import within
from toprope.system.uncancelled import to_the_end
from toprope.workspace.head import head
from toprope.workspace.tree import Tree

_MOST_OLDER_TEXTS = 16
_LATE_SAVE = 1.0  # seconds by which an editor's report of a save may follow the end of a command


class _WatchedCall(NamedTuple):
    turn: int
    call_id: str
    head: str | None
    unsure: bool = False  # it stands for the time between two calls, while a job runs


class Checkpoints:
    """`own` are Toprope's folders, which are left out if they lie in the workspace. The tree stays the caller's."""

    def __init__(
        self,
        *,
        folder: Path,
        tree: Tree,
        budgets: CheckpointBudgets,
        logged: Sequence[CheckpointEvent],
        record: Callable[[CheckpointEvent], None],
        notify: Callable[[str], None],
        hides: Callable[[Path], bool],
        secrets: Callable[[], Sequence[str]] = tuple,
        own: Sequence[Path] = (),
        session: str = "",
        is_copy: bool = False,
    ) -> None:
        self.hides = hides
        self.ledger = Ledger(logged)
        self.disk = WorkingFiles(tree.root, int(budgets.max_file_mb * MB), secrets)
        self.shadow = Shadow(folder, tree.root)
        self.retention = Retention(self.shadow, budgets)
        self.claims = Claims(self.shadow.folder)
        self.git = GitHistoryKeeper(
            GitHistoryStore(tree.root, self.shadow, self.retention, secrets), budgets.max_age_days, notify
        )
        self.lock = asyncio.Lock()  # over the snapshot, and over taking changes back
        self._tree, self._record, self._notify = tree, record, notify
        self._own = [inside for path in (folder, *own) if (inside := within(path.resolve(), tree.root))]
        self._snapshot = self._new_snapshot()
        self._cursor = tree.cursor()
        self._stale: set[str] = set()
        self._claimed = 0
        self._first: asyncio.Task[None] | None = None
        self._copying = False
        self._whole = False  # the snapshot has been compared with the whole tree
        self._running: list[_WatchedCall] = []
        self._between: _WatchedCall | None = None
        self._last_ended = 0.0
        self._pulse = Pulse(self.retention)
        self._intent = Intent(self.shadow, session, is_copy=is_copy)
        self._named: set[str] = set()

    def record(self, event: CheckpointEvent) -> None:
        self._record(event)
        self.ledger.apply(event)

    def start(self) -> None:
        """Begins the first snapshot in the background. Only `watching` waits for it."""
        self._first = self._first or asyncio.create_task(self._begin())

    async def intend(self, turn: int, call_id: str, changes: Sequence[FileChange]) -> None:
        """Call it before the files are written, and `edited` afterwards, even if they were not."""

        def save() -> None:
            with suppress(OSError), self.retention.writing():  # `edited` tells of a store that fails
                files = tuple(delta for delta in self._stored(changes).deltas if not delta.only_folder)
                self._intent.write(FilesChanged(turn=turn, call_id=call_id, files=files))

        if self._is_quick(changes):
            save()
        else:
            await to_the_end(asyncio.to_thread(save))

    async def edited(self, turn: int, call_id: str, changes: Sequence[FileChange]) -> None:
        """Call it once the files are written."""
        try:
            if changes:
                await to_the_end(self._record_edit(turn, call_id, changes))
        finally:
            self._intent.clear()

    @asynccontextmanager
    async def watching(self, turn: int, call_id: str) -> AsyncIterator[None]:
        """What changes in the workspace while the block runs is this call's doing."""
        await self._started()
        call = _WatchedCall(turn, call_id, head(self._tree.root))
        try:
            await to_the_end(self._enter(call))
            yield
        finally:
            if call in self._running:
                await to_the_end(self._leave(call))

    async def mind_jobs(self, turn: int | None) -> None:
        """From now on, what changes outside any call is an unsure change of this turn. With None, it is the user's."""
        if turn is not None or self._between:
            await self.listing()
            self._between = None if turn is None else _WatchedCall(turn, "jobs", head(self._tree.root), unsure=True)

    async def listing(self) -> str:
        """Brings the snapshot up to date, and names it."""
        await self._started()
        async with self.lock:
            with self._failure_told():
                await to_the_end(self._catch_up(self._running[-1] if self._running else self._between))
                return self._snapshot.listing
        return ""

    async def changed_since(self, listing: str) -> list[FileDelta] | None:
        """The files that differ from that snapshot's. None if it is gone."""
        if listing and await self.listing() == listing:
            return []
        async with self.lock:
            return await asyncio.to_thread(self._snapshot.differences, listing)

    def saved_by_user(self, path: Path, data: bytes) -> None:
        if not (name := within(path, self._tree.root)):
            return
        with suppress(OSError), self.retention.writing():
            try:
                version = store(FileState(path.stat().st_mode, self.disk.check(data)), self.shadow.put)
            except NoCopyError:
                version = NO_COPY
            self.retention.hold([blob_of(version)])
            self.claims.add([FileDelta.of(name, version, version)], "save")
            if time.monotonic() - self._last_ended < _LATE_SAVE and name in self.ledger.files:
                last = self.ledger.files[name][-1]
                if last.is_watched and last.file.after == version and last.file in self.ledger.since_last_watch:
                    self.record(Disowned(file=last.file))

    async def recover(self) -> None:
        """Records what a call had done when its process was killed. Call it once, on opening an old session."""
        async with self.lock:
            if edit := self._intent.read():
                changes = await asyncio.to_thread(self._intent.unlogged, edit, self.disk, self.ledger)
                await self.edited(edit.turn, edit.call_id, changes)
            running = {call.call_id for call in self._running}
            if cut := [watch for watch in self.ledger.open_watches.values() if watch.call_id not in running]:
                with self._failure_told():
                    await self._recover(cut[-1], self.ledger.last_watch or cut[-1])
                for watch in cut:
                    self.record(WatchEnded(call_id=watch.call_id))

    def older_text(self, path: Path) -> list[bytes]:
        """What the file held before this session's latest changes to it, newest first."""
        events = self.ledger.files.get(within(path, self._tree.root) or path.as_posix(), [])[-_MOST_OLDER_TEXTS:]
        blobs = dict.fromkeys(
            blob_of(each.file.before) for each in reversed(events) if each.file.before != each.file.after
        )
        return [data for blob in blobs if blob and (data := self.shadow.get(blob)) is not None]

    async def close(self) -> None:
        if self._first and not self._first.done():
            self._snapshot.stopped = True
            self.git.copies.closing.set()
            if not self._copying:  # the scan of the tree is not ours to stop, or to wait for
                self._first.cancel()
            await asyncio.wait([self._first])
        async with self.lock:
            with suppress(OSError):
                await asyncio.to_thread(self._snapshot.publish)
            self.git.close()
            self.retention.close()
            self.shadow.close()

    def _new_snapshot(self) -> Snapshot:
        return Snapshot(self._tree, self.disk, self.shadow, self.retention, self._own)

    async def _started(self) -> None:
        self.start()
        if self._first and not self._first.done():
            await asyncio.shield(self._first)

    async def _begin(self) -> None:
        await self._tree.refresh()
        self._copying, inherited = True, self.ledger.blobs()

        def prepare() -> None:
            with self.retention.writing():
                self.retention.hold(inherited)
            self.git.hold(self.ledger.git_changes())
            self._snapshot.adopt()

        async with self.lock:
            with self._failure_told():
                await asyncio.to_thread(prepare)
                self._stale.update(self._snapshot.entries)
                await self._catch_up(None)
                await asyncio.to_thread(self._snapshot.publish)

    async def _enter(self, call: _WatchedCall) -> None:
        async with self.lock:
            with self._failure_told():
                await self._catch_up(self._running[-1] if self._running else self._between)
                if not self._running:
                    self.claims.begin_command()
                self._running.append(call)
            if call in self._running:
                self._pulse.start()
                self.record(
                    WatchStarted(
                        turn=call.turn,
                        call_id=call.call_id,
                        head=call.head,
                        snapshot=self._snapshot.listing,
                        pulse=self.retention.name,
                        claimed=self._claimed,
                        git=self.git.mark,
                    )
                )

    async def _leave(self, call: _WatchedCall) -> None:
        async with self.lock:
            try:
                with self._failure_told():
                    await self._catch_up(call)
                self.record(WatchEnded(call_id=call.call_id))
            finally:
                self._running.remove(call)
                self._last_ended = time.monotonic()
                if not self._running:
                    self._pulse.stop()
                    self.claims.end_command()

    async def _catch_up(self, call: _WatchedCall | None) -> None:
        """Brings the snapshot up to date, and puts what changed down to the call, if there is one."""
        since, self._claimed = self._claimed, self.claims.position()
        with self._failure_told():
            for change in await self.git.catch_up():
                if call:
                    self._report_git(call._replace(unsure=self.claims.shares_git(since) or call.unsure), change)
        await self._tree.refresh()
        self._stale.update(filter(self._snapshot.covers, self._cursor.take()))
        if not self._tree.complete and "" not in self._named:
            self._named.add("")
            self._notify(
                f"{self._tree.root} has too many files to follow, so what commands do in its deepest folders cannot "
                "be undone. Open a project's own folder instead."
            )
        if self._whole and not self._stale:
            return

        def look() -> Update:
            with suppress(TopropeError):  # without git nothing is pruned, and the size budget still stops the copying
                self.retention.tidy()
            return self._snapshot.update(self._stale, whole=not self._whole, attribute=call is not None)

        update = await asyncio.to_thread(look)
        self._stale, self._whole = set(), True
        if call and update.deltas:  # here and not in the thread, so that no save is reported in between
            update.deltas, update.unsure = without_others(update.deltas, self.claims, since, self._tree.root)
        self._report(call, update)

    async def _record_edit(self, turn: int, call_id: str, changes: Sequence[FileChange]) -> None:
        def save() -> tuple[_WatchedCall, Update]:
            with self.retention.writing():
                update = self._stored(changes)
                self.claims.add(update.deltas)
            return _WatchedCall(turn, call_id, head(self._tree.root)), update

        with self._failure_told():
            self._report(*(save() if self._is_quick(changes) else await asyncio.to_thread(save)))

    def _is_quick(self, changes: Sequence[FileChange]) -> bool:
        return is_small(changes) and not self.retention.is_busy

    def _stored(self, changes: Sequence[FileChange]) -> Update:
        update = store_edit(changes, self.disk, self.shadow, self._snapshot)
        self.retention.hold(blob_of(side) for delta in update.deltas for side in (delta.before, delta.after))
        return update

    async def _recover(self, cut: WatchStarted, last: WatchStarted) -> None:
        call, died = _WatchedCall(cut.turn, cut.call_id, cut.head), self._pulse.time_of_death(last)
        if last.git and (change := await asyncio.to_thread(self.git.recover, last.git, died)):
            self._report_git(call, change)
        update, later = await unlogged_changes(last, died, self._new_snapshot(), self._tree, self.claims, self.ledger)
        self._report(call, update)
        if later:
            self._notify(f"Changed since this session was interrupted, so undo will leave them: {names(later)}.")

    def _report_git(self, call: _WatchedCall, change: GitChange) -> None:
        change = change.model_copy(update={"unsure": call.unsure})
        self.record(HistoryChanged(turn=call.turn, call_id=call.call_id, head=call.head, change=change))

    def _report(self, call: _WatchedCall | None, update: Update) -> None:
        update.deltas = [delta for delta in update.deltas if not self.git.covers(delta)]
        if call and update.deltas:
            self.record(FilesChanged(**call._asdict(), files=tuple(update.deltas)))
        if call and update.unsure:
            self.record(FilesChanged(**call._replace(unsure=True)._asdict(), files=tuple(update.unsure)))
        news = {path: why for path, why in update.skipped.items() if path not in self._named}
        if news and not self._snapshot.stopped:
            self._named.update(news)
            self._notify(f"Checkpoints skip these files, so changes to them cannot be undone:\n{by_reason(news)}")

    @contextmanager
    def _failure_told(self) -> Iterator[None]:
        """Work goes on without a checkpoint, since the command that frees the disk has to run too."""
        try:
            yield
        except (OSError, TopropeError) as error:
            self._notify(f"A checkpoint in {self.shadow.folder} failed, so this step cannot be undone: {error}")
