"""Finding out what a command had done when Toprope was killed under it."""

import asyncio

from toprope.checkpoints.capture.authorship import before_the_kill
from toprope.checkpoints.capture.claims import Claims
from toprope.checkpoints.capture.snapshot import Snapshot, Update
from toprope.checkpoints.ledger import Ledger
from toprope.checkpoints.store.retention import Retention
from toprope.errors import TopropeError
from toprope.events.files import WatchStarted
from toprope.workspace.tree import Tree

_PULSE_SECONDS = 0.25


class Pulse:
    """Marks the time on disk while a command runs, so that the next process can tell when this one died."""

    def __init__(self, retention: Retention) -> None:
        self._retention = retention
        self._next: asyncio.TimerHandle | None = None

    def start(self) -> None:
        self.stop()
        self._retention.beat()
        self._next = asyncio.get_running_loop().call_later(_PULSE_SECONDS, self.start)

    def stop(self) -> None:
        if self._next:
            self._next.cancel()

    def time_of_death(self, watch: WatchStarted) -> float:
        return self._retention.last_beat(watch.pulse) + 2 * _PULSE_SECONDS


async def unlogged_changes(
    watch: WatchStarted, died: float, snapshot: Snapshot, tree: Tree, claims: Claims, ledger: Ledger
) -> tuple[Update, list[str]]:
    """What the log lacks since `watch` began, and the paths that others changed later. `snapshot` must be a new one."""
    if not await asyncio.to_thread(snapshot.adopt, watch.snapshot):
        raise TopropeError("the snapshot from before the interrupted command was pruned")
    await tree.refresh()
    present = set(tree.entries)

    def look() -> tuple[Update, list[str]]:
        update = snapshot.update(present | snapshot.entries.keys(), whole=True, attribute=True)
        snapshot.publish()
        if watch.claimed is not None:
            update.deltas = claims.subtract(update.deltas, watch.claimed)[0]
        update.deltas, later = before_the_kill(update.deltas, ledger.since_last_watch, tree.root, died)
        return update, later

    return await asyncio.to_thread(look)
