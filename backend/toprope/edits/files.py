"""A session's way to its files: it weighs the disk against the editor's buffers, and saves to both as one."""

import asyncio
import os
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from toprope.edits.buffers import Buffers
from toprope.edits.change import FileChange
from toprope.edits.document import Document, Revision
from toprope.edits.encoding import UTF_8, detect, prints_of_bytes, prints_of_text, same_in_an_editor, shown, with_lf
from toprope.edits.fit import refit
from toprope.edits.match import MAX_SIZE
from toprope.edits.steps import FileWrite, WritePlan, changed_meanwhile
from toprope.edits.transaction import commit, step_for, transaction
from toprope.errors import TopropeError
from toprope.system import disk

_MAX_INLINE = 8  # files; a thread costs more than a small transaction does
_MAX_OVERTAKEN = 64
_MAX_ASKED = 32  # files whose buffers a search asks the editor for
_EDITOR_PATIENCE = 3.0  # seconds, for taking an edit back


@dataclass(frozen=True)
class Saved:
    changes: tuple[FileChange, ...]
    in_editor: frozenset[Path]  # changed only in an unsaved document
    reformatted: frozenset[Path]  # the editor changed the text as it saved


class Files:
    def __init__(self, journal: Path, buffers: Buffers | None = None) -> None:
        self._journal, self.buffers = journal, buffers
        self._disk_states: defaultdict[Path, set[int]] = defaultdict(set)
        self._overtaken: dict[Path, bytes] = {}  # what files held before they last changed behind the editor's back
        self._last_loaded: deque[Path] = deque(maxlen=_MAX_ASKED)
        self._doubted: dict[str, object] = {}
        self._saving = asyncio.Lock()

    async def commit(self, changes: Sequence[FileChange]) -> None:
        """Changes the bytes on disk in every file or in none. Refuses if a file no longer holds its `before`."""
        async with self._saving:
            if len(changes) > _MAX_INLINE:
                await asyncio.to_thread(commit, self._journal, changes)
            else:
                commit(self._journal, changes)
        for change in changes:
            self._remember(change.path, change.after)
            if change.before is not None:
                self.note_disk_state(change.path, change.before)

    def note_disk_state(self, path: Path, data: bytes) -> None:
        """Tells of something that the file once held, so that a buffer which holds only that loses to the disk."""
        if self.buffers and self.buffers.saves and len(data) <= MAX_SIZE:
            self._remember(path, data)
            self._overtaken.pop(path, None)
            self._overtaken[path] = data
            if len(self._overtaken) > _MAX_OVERTAKEN:
                del self._overtaken[next(iter(self._overtaken))]

    def note_disk_states(self, path: Path, older: Callable[[Path], Iterable[bytes]]) -> None:
        """A buffer that holds only what a command or an undo has since replaced is stale, not unsaved."""
        for data in older(path) if self.buffers and self.buffers.saves else ():
            self.note_disk_state(path, data)

    def is_insisted_on(self, edit: str, call: object) -> bool:
        """Whether another call has sent this edit, named by a digest, which the syntax guard doubts."""
        return self._doubted.setdefault(edit, call) is not call

    async def load(self, path: Path) -> Document:
        """The file's present text. One that does not exist has none; a binary or oversized one is refused."""
        if path not in self._last_loaded:
            self._last_loaded.append(path)
        return await self._load(path)

    async def _load(self, path: Path) -> Document:
        document = _from_disk(path)
        if not self.buffers:
            return document
        self._remember(path, document.data)
        buffer = await self.buffers.read(path)
        if buffer is None or (document.data is None and not buffer):  # some editors read a missing file as empty
            return document
        if not self.buffers.saves:
            return replace(document, text=buffer, buffer=buffer, unsaved=True)
        if not self._disk_states[path].isdisjoint(prints_of_text(buffer)):
            return replace(document, buffer=buffer)
        as_utf8 = None if document.data is None or "\ufffd" not in buffer else document.data.decode(errors="replace")
        text = refit(document.text or "", buffer.removeprefix("\ufeff"), as_utf8 and as_utf8.removeprefix("\ufeff"))
        obstacle = document.obstacle or self._conflict(document, text)
        return replace(document, text=text, buffer=buffer, unsaved=True, obstacle=obstacle)

    async def unsaved_texts(self, is_wanted: Callable[[Path], bool], named: Path) -> dict[Path, str]:
        """Since an ACP editor cannot list them, it is asked about the named file and those that were last loaded."""
        texts: dict[Path, str] = {}

        async def look(path: Path) -> None:
            with suppress(TopropeError):
                if (document := await self._load(path)).unsaved and document.text is not None:
                    texts[path] = document.text

        if self.buffers:
            await asyncio.gather(*map(look, filter(is_wanted, {named, *self.buffers.unsaved(), *self._last_loaded})))
        return texts

    async def save(self, revisions: Sequence[Revision], workspace: Path) -> Saved:
        """Gives each document its new text, on disk or through the editor, or leaves them all as they were."""
        async with self._saving:
            routed = [each for each in revisions if self._goes_through_editor(each, workspace)]
            routed.sort(key=lambda each: each.document.unsaved)  # last, because taking an edit back saves the text
            in_editor = frozenset(each.document.path for each in routed if self.buffers and not self.buffers.saves)
            through = {each.document.path for each in routed}
            steps = {
                each.document.path: _step(each, each.document.path in through)
                for each in revisions
                if each.document.path not in in_editor
            }
            saved = {path: step.after for path, step in steps.items()}
            with transaction(self._journal, list(steps.values())) as (plan, finish):
                saved |= await self._write_buffers(routed, plan, finish)
        for path, data in saved.items():
            self._remember(path, data)
        changes = [FileChange(path, step.before, saved[path]) for path, step in steps.items()]
        unsaved = [_step(each, through_editor=True) for each in routed if each.document.path in in_editor]
        changes += [FileChange(step.path, step.before, step.after) for step in unsaved]
        return Saved(tuple(changes), in_editor, frozenset(path for path in steps if saved[path] != steps[path].after))

    def _goes_through_editor(self, revision: Revision, workspace: Path) -> bool:
        document = revision.document
        if document.unsaved or not (self.buffers and self.buffers.saves):
            return document.unsaved
        if document.buffer is None and (document.data is not None or not document.path.is_relative_to(workspace)):
            return False  # editors serve only their own project
        # An editor would save these in its own way. With nothing unsaved to keep, they are safer on the disk.
        found, text = disk.status(document.path), revision.text
        is_mixed = text.count("\r") not in (0, text.count("\n"))
        return document.encoding == UTF_8 and not is_mixed and not (found and found.st_nlink > 1)

    async def _write_buffers(
        self, revisions: Sequence[Revision], plan: WritePlan, finish: Callable[[], None]
    ) -> dict[Path, bytes | None]:
        """Returns what the editor saved."""
        buffers, saved = self.buffers, dict[Path, bytes | None]()
        if buffers is None:
            finish()
            return saved
        written: list[Revision] = []
        try:
            for revision in revisions:
                document = revision.document
                if buffers.saves and not await self._is_as_loaded(buffers, document):
                    raise changed_meanwhile(document.path)
                written.append(revision)  # already, because a cancelled write may still arrive
                try:
                    await buffers.write(document.path, document.buffer, _spelled(revision.text, document))
                except TopropeError as error:
                    written.pop()
                    raise TopropeError(
                        f"The editor refused {document.path}, so no file was changed: {error}"
                    ) from error
                if buffers.saves:
                    saved[document.path] = _mended(plan, revision)
            finish()
        except BaseException:
            await self._take_back(buffers, written)
            raise
        return saved

    async def _is_as_loaded(self, buffers: Buffers, document: Document) -> bool:
        """ACP's writes carry no version, so this look just before one is all that protects what was typed since."""
        now = await buffers.read(document.path) if document.buffer is not None else None
        has_caught_up = now is not None and not document.unsaved and with_lf(now) == with_lf(document.text or "")
        return (now == document.buffer or has_caught_up) and disk.read(document.path) == document.data

    async def _take_back(self, buffers: Buffers, written: list[Revision]) -> None:
        """Restores the buffers as far as the editor lets it. The transaction restores the disk."""
        for revision in reversed(written):
            document, ours = revision.document, _spelled(revision.text, revision.document)
            self._remember(document.path, revision.data)
            with suppress(TopropeError, OSError):
                async with asyncio.timeout(_EDITOR_PATIENCE):
                    now = await buffers.read(document.path)
                    if document.text is not None and now is not None and with_lf(now) == with_lf(ours):
                        await buffers.write(document.path, now, _spelled(document.text, document))

    def _remember(self, path: Path, data: bytes | None) -> None:
        if data is not None and self.buffers and self.buffers.saves:
            self._disk_states[path] |= prints_of_bytes(data)

    def _conflict(self, document: Document, text: str) -> str | None:
        """Why saving the editor's unsaved text would fail or destroy something, if it would."""
        if self.buffers and not self.buffers.edits_unsaved:
            return "it has unsaved text, which this editor cannot change. Ask the user to save it."
        if text.count("\ufffd") > (document.text or "").count("\ufffd") and document.encoding != UTF_8:
            return "it has unsaved text in an editor that misreads its encoding. Ask the user to save or revert it."
        older = self._overtaken.get(document.path)
        if older is None or document.text is None or not (encoding := detect(older)):
            return None
        old, new, typed = (set(with_lf(each).split("\n")) for each in (encoding.decode(older), document.text, text))
        if old != new and old - new <= typed and typed.isdisjoint(new - old):
            return "it has changed on disk, and has unsaved text that lacks the change. Ask the user to settle that."
        return None


def _from_disk(path: Path) -> Document:
    try:
        with disk.open_file(path) as file:
            found = os.fstat(file.fileno())
            if found.st_size > MAX_SIZE:
                raise TopropeError(
                    f"{path} is larger than {MAX_SIZE >> 20} MB, the most that can be edited. Use a command."
                )
            data = file.read()
    except FileNotFoundError:
        return Document(path)
    except OSError as error:
        raise TopropeError(f"{path} cannot be read: {error.strerror}. Check the path and its permissions.") from error
    if not (encoding := detect(data)):
        raise TopropeError(f"{path} is a binary file ({len(data):,} bytes), not text. Use a command for it.")
    # A rename would replace a read-only file without complaint, and root may write to any.
    is_writable = found.st_mode & 0o222 and os.access(path, os.W_OK)
    obstacle = None if is_writable else "it is read-only. If it is meant to change, make it writable first."
    return Document(path, data, encoding.decode(data), encoding, obstacle=obstacle)


def _step(revision: Revision, through_editor: bool) -> FileWrite:
    document, after = revision.document, revision.data
    if not through_editor:
        return step_for(FileChange(document.path, document.data, after))
    if not document.unsaved:
        return FileWrite(document.path, "editor", document.data, after)
    # Unsaved text is the user's work, so it is what a rollback or an undo must come back to.
    return FileWrite(document.path, "editor", document.encoding.encode(document.text or ""), after, document.data)


def _spelled(text: str, document: Document) -> str:
    """An editor that serves a CRLF file with LF endings expects them back."""
    return shown(with_lf(text) if "\n" in (document.buffer or "") and "\r" not in (document.buffer or "") else text)


def _mended(plan: WritePlan, revision: Revision) -> bytes | None:
    """Sees to it that the disk holds the right bytes, whether the editor saved them, other ones, or none."""
    document = revision.document
    meant, saved = revision.data, disk.read(document.path)
    if saved == meant:
        return saved
    if saved is not None and saved != document.data and not same_in_an_editor(saved, meant):
        encoding = detect(saved)  # a formatter ran on save, which is the user's wish
        if not encoding or document.encoding != UTF_8:
            return saved
        meant = refit(revision.text, encoding.decode(saved)).encode(errors="surrogateescape")
    if saved != meant:
        plan.mend(document.path, meant)
    return meant
