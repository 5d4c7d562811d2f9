"""Records what each of a session's calls did to files, and nothing that anyone else did."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from toprope.checkpoints.capture.authorship import without_others
from toprope.checkpoints.capture.claims import Claims
from toprope.checkpoints.capture.edits import EditStore
from toprope.checkpoints.capture.intent import Intent
from toprope.checkpoints.capture.recovery import Pulse, unlogged_changes
from toprope.checkpoints.capture.reporting import Reporter, WatchedCall
from toprope.checkpoints.capture.snapshot import Snapshot, Update
from toprope.checkpoints.git_history.keeper import GitHistoryKeeper
from toprope.checkpoints.git_history.mirror import GitHistoryStore
from toprope.checkpoints.ledger import Ledger
from toprope.checkpoints.store.content import FileState, NoCopyError, store
from toprope.checkpoints.store.retention import MB, Retention
from toprope.checkpoints.store.shadow import Shadow
from toprope.checkpoints.store.working_files import WorkingFiles
from toprope.checkpoints.wording import names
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
from toprope.policy.paths import within
from toprope.system.uncancelled import to_the_end
from toprope.workspace.head import head
from toprope.workspace.tree import Tree

_MOST_OLDER_TEXTS = 16
_LATE_SAVE = 1.0  # seconds by which an editor's report of a save may follow the end of a command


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
        self._edits = EditStore(self.disk, self.shadow, self.retention, self._snapshot)
        self._cursor = tree.cursor()
        self._stale: set[str] = set()
        self._claimed = 0
        self._first: asyncio.Task[None] | None = None
        self._copying = False
        self._whole = False  # the snapshot has been compared with the whole tree
        self._running: list[WatchedCall] = []
        self._between: WatchedCall | None = None
        self._last_ended = 0.0
        self._pulse = Pulse(self.retention)
        self._intent = Intent(self.shadow, session, is_copy=is_copy)
        self._reporter = Reporter(self.record, notify, self.shadow.folder)

    def record(self, event: CheckpointEvent) -> None:
        self._record(event)
        self.ledger.apply(event)

    def start(self) -> None:
        """Begins the first snapshot in the background. Only `watching` waits for it."""
        self._first = self._first or asyncio.create_task(self._begin())

    async def intend(self, turn: int, call_id: str, changes: Sequence[FileChange]) -> None:
        """Call it before the files are written, and `edited` afterwards, even if they were not."""

        def save() -> None:
            files = tuple(delta for delta in self._edits.store(changes).deltas if not delta.only_folder)
            self._intent.write(FilesChanged(turn=turn, call_id=call_id, files=files))

        with suppress(OSError):  # `edited` tells of a store that fails
            await self._edits.run(changes, save)

    async def edited(self, turn: int, call_id: str, changes: Sequence[FileChange]) -> None:
        """Call it once the files are written."""
        try:
            if changes:
                await to_the_end(self._record_edit(turn, call_id, changes))
        finally:
            self._edits.end_edit()
            self._intent.clear()

    @asynccontextmanager
    async def watching(self, turn: int, call_id: str) -> AsyncIterator[None]:
        """What changes in the workspace while the block runs is this call's doing."""
        await self._started()
        call = WatchedCall(turn, call_id, head(self._tree.root))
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
            self._between = None if turn is None else WatchedCall(turn, "jobs", head(self._tree.root), unsure=True)

    async def listing(self) -> str:
        """Brings the snapshot up to date, and names it."""
        await self._started()
        async with self.lock:
            with self._reporter.failures():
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
                with self._reporter.failures():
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
            with self._reporter.failures():
                await asyncio.to_thread(prepare)
                self._stale.update(self._snapshot.entries)
                await self._catch_up(None)
                await asyncio.to_thread(self._snapshot.publish)

    async def _enter(self, call: WatchedCall) -> None:
        async with self.lock:
            with self._reporter.failures():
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

    async def _leave(self, call: WatchedCall) -> None:
        async with self.lock:
            try:
                with self._reporter.failures():
                    await self._catch_up(call)
                self.record(WatchEnded(call_id=call.call_id))
            finally:
                self._running.remove(call)
                self._last_ended = time.monotonic()
                if not self._running:
                    self._pulse.stop()
                    self.claims.end_command()

    async def _catch_up(self, call: WatchedCall | None) -> None:
        """Brings the snapshot up to date, and puts what changed down to the call, if there is one."""
        since, self._claimed = self._claimed, self.claims.position()
        with self._reporter.failures():
            for change in await self.git.catch_up():
                if call:
                    self._reporter.git(call._replace(unsure=self.claims.shares_git(since) or call.unsure), change)
        await self._tree.refresh()
        self._stale.update(filter(self._snapshot.covers, self._cursor.take()))
        if not self._tree.complete:
            self._reporter.too_many_files(self._tree.root)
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
        def save() -> tuple[WatchedCall, Update]:
            update = self._edits.store(changes)
            self.claims.add(update.deltas)
            return WatchedCall(turn, call_id, head(self._tree.root)), update

        with self._reporter.failures():
            self._report(*await self._edits.run(changes, save))

    async def _recover(self, cut: WatchStarted, last: WatchStarted) -> None:
        call, died = WatchedCall(cut.turn, cut.call_id, cut.head), self._pulse.time_of_death(last)
        if last.git and (change := await asyncio.to_thread(self.git.recover, last.git, died)):
            self._reporter.git(call, change)
        update, later = await unlogged_changes(last, died, self._new_snapshot(), self._tree, self.claims, self.ledger)
        self._report(call, update)
        if later:
            self._notify(f"Changed since this session was interrupted, so undo will leave them: {names(later)}.")

    def _report(self, call: WatchedCall | None, update: Update) -> None:
        update.deltas = [delta for delta in update.deltas if not self.git.covers(delta)]
        if call:
            self._reporter.files(call, update)
        if not self._snapshot.stopped:
            self._reporter.skipped(update.skipped)
