"""The session's files as the user sees them now: on disk, or as unsaved text in their editor."""

import asyncio
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from toprope.checkpoints.capture.checkpoints import Checkpoints
from toprope.checkpoints.review.file_history import FileHistory
from toprope.checkpoints.review.weave import Scope
from toprope.checkpoints.store.content import FileState, NoCopyError, store
from toprope.checkpoints.store.shadow import blob_id
from toprope.edits.document import Document
from toprope.edits.files import Files
from toprope.errors import TopropeError
from toprope.events.files import SHUT, FilesChanged, Version
from toprope.policy.paths import within
from toprope.system.paths import is_folder

_MOST_ASKED = 200  # files that an editor is asked for, one request each


@dataclass
class Present:
    checkpoints: Checkpoints
    unsaved: dict[str, Document] = field(default_factory=dict)

    @classmethod
    async def look(cls, checkpoints: Checkpoints, files: Files | None, paths: Sequence[str]) -> "Present":
        present = cls(checkpoints)
        if not files or not (buffers := files.buffers):
            return present
        opened = () if buffers.saves else buffers.open_files()
        names = {within(path, checkpoints.disk.root) or path.as_posix() for path in opened}
        for name in paths[:_MOST_ASKED] if buffers.saves else sorted(names.intersection(paths)):
            path = checkpoints.disk.root / name
            if buffers.saves or await buffers.read(path) is not None:
                files.note_disk_states(path, checkpoints.older_text)
                with suppress(TopropeError, OSError):  # it is no text file, so the disk has the last word
                    if (document := await files.load(path)).unsaved and document.data is not None:
                        document.encoding.encode(document.text or "")
                        present.unsaved[name] = document
        for name in list(present.unsaved):
            if await asyncio.to_thread(present._is_behind_disk, name):
                del present.unsaved[name]
        return present

    def state(self, path: str) -> FileState | None:
        """Raises `NoCopyError` for what no checkpoint may hold."""
        if self.checkpoints.disk.is_respelled(path):
            return None
        state, document = self.checkpoints.disk.read(path), self.unsaved.get(path)
        if state and document:
            return FileState(state.mode, self.checkpoints.disk.check(document.encoding.encode(document.text or "")))
        return state

    def is_at(self, path: str, version: Version) -> bool:
        if version is None:
            disk = self.checkpoints.disk
            return not os.path.lexists(os.path.join(disk.root, path)) or disk.is_respelled(path)  # noqa: PTH118 (for each of many files)
        try:
            return store(self.state(path), blob_id) == version
        except NoCopyError:
            return False

    def history(self, path: str) -> FileHistory:
        events = self.checkpoints.ledger.files[path]
        try:
            if events[-1].file.after == SHUT and is_folder(self.checkpoints.disk.root / path):
                raise NoCopyError("checkpoints do not look inside it. Delete it yourself if you do not want it")
            state: FileState | NoCopyError | None = self.state(path)
        except NoCopyError as reason:
            state = reason
        return FileHistory(events, state, self.checkpoints.shadow)

    def _is_behind_disk(self, path: str) -> bool:
        """Whether a command changed the file under its unsaved text. Only the disk has that change, so it counts."""
        events, disk = self.checkpoints.ledger.files.get(path, []), Present(self.checkpoints)
        turns = {each.event.turn for each in events if each.is_watched and isinstance(each.event, FilesChanged)}
        if not turns or not disk.is_at(path, events[-1].file.after):
            return False
        saved, typed = disk.history(path), self.history(path)
        scopes = (Scope({turn}, kept=True) for turn in turns)
        return any(saved.stands(each) and not (typed.stands(each) or typed.why_left(each)) for each in scopes)


def accepted_bytes(checkpoints: Checkpoints, path: Path) -> bytes | None:
    """The file without the session's changes that await review, if there are any. Empty if it then is no text."""
    name = within(path, checkpoints.disk.root) or path.as_posix()
    if name not in checkpoints.ledger.files or not (history := Present(checkpoints).history(name)).stands(Scope()):
        return None
    try:
        state = history.without(Scope())
    except NoCopyError:
        return b""
    return state.data if state and state.is_text else b""
