"""One file's story: its events in the log, and then the present, replayed on a weave."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise

from toprope.checkpoints.ledger import FileEvent
from toprope.checkpoints.review.lines import joined, split
from toprope.checkpoints.review.weave import ABSENT, Change, Line, Plan, Scope, Stretch, Weave
from toprope.checkpoints.store.content import FileState, NoCopyError, load, store
from toprope.checkpoints.store.shadow import Shadow, blob_id
from toprope.events.files import NO_COPY, SHUT, FilesChanged, Kept, Place, Redone, TakenBack, Version


class FileHistory:
    """A text has one weave for its lines and one for its mode. Anything else is a single line: its version.

    `present` is what is there now. It is `NoCopyError` if no checkpoint may hold it.
    """

    def __init__(self, events: Sequence[FileEvent], present: FileState | NoCopyError | None, shadow: Shadow) -> None:
        events = _runs_joined(events)
        self.path, self.present, self._shadow = events[0].file.path, present, shadow
        self.version = NO_COPY if isinstance(present, NoCopyError) else store(present, blob_id)
        self._states = {} if isinstance(present, NoCopyError) else {self.version: present}
        versions = [*(side for each in events for side in (each.file.before, each.file.after)), self.version]
        self._lost: NoCopyError | None = None
        self.is_text = all(map(self._is_text, versions))
        self._weave = Weave(self._texts(versions[0]))
        self._modes = Weave(self._mode(next(filter(None, versions), None)))
        for each in events:
            self._replay(each)
        self._advance(self.version)

    def stretches(self, scope: Scope) -> list[Stretch]:
        """The hunks of the scope's turns, whether kept or not."""
        pending, kept = (Scope(scope.turns, pending=not kept, kept=kept) for kept in (False, True))
        return self._weave.stretches(self._weave.plan(pending), self._weave.plan(kept))

    def stands(self, scope: Scope) -> bool:
        """Whether taking back the scope would change the file."""
        if not self.is_text:
            return self._weave.texts(self._weave.plan(scope)) != self._weave.texts()
        return self.without(scope) != self.present

    def why_left(self, scope: Scope) -> str | None:
        """Why some of the scope cannot be taken back, if so. It is a clause about "it"."""
        if not (left := self._weave.plan(scope).left):
            return None
        if self._lost:
            return str(self._lost)
        if self.present is None:
            return "it has been deleted since"
        if not self.is_text or any(line.text == ABSENT for line in left):
            return "it has been changed since"
        return "the same lines have been changed since, and those stay"

    def is_entangled(self, scope: Scope) -> bool:
        """Whether somebody has since written in the scope's lines, so that the file may make no sense without them."""
        plan = self._weave.plan(scope)
        lines = [line for line in self._weave.lines if line.present and line.text.strip()]
        return bool(plan.left) or any(
            before in plan.going
            and line not in plan.going
            and line.number > before.number
            and (line.text[:1].isspace() or not plan.going.isdisjoint(lines[index + 2 : index + 3]))
            for index, (before, line) in enumerate(pairwise(lines))
        )

    def is_unsure(self, scope: Scope) -> bool:
        """Whether some of what the scope would take back may be somebody else's."""
        sure = replace(scope, unsure=False)
        return any(
            weave.texts(weave.plan(scope)) != weave.texts(weave.plan(sure)) for weave in (self._weave, self._modes)
        )

    def is_made_by(self, scope: Scope) -> bool:
        return any(line.text == ABSENT for line in self._weave.plan(scope).coming)

    def without(self, scope: Scope, hunk: Place | None = None) -> FileState | None:
        """The file less the scope's changes, or less one hunk of them. It may raise `NoCopyError`."""
        if not self.is_text:
            return self._load(self.without_version(scope))
        plan = self._weave.plan(scope)
        if hunk:
            lines = set(self._lines(scope, hunk))
            plan = Plan(scope, plan.going & lines, plan.coming & lines)
        texts = self._weave.texts(plan)
        real = [text for text in texts if text != ABSENT]
        if (texts and not real) or (self.present is None and not plan.going):
            return None
        mode = self._modes.texts(None if hunk else self._modes.plan(scope))[-1]
        return FileState(int(mode, 8), joined(real))

    def without_version(self, scope: Scope) -> Version:
        """For what is not text."""
        texts = self._weave.texts(self._weave.plan(scope))
        return (texts[-1].decode().partition("#")[0] or None) if texts else self.version

    def _lines(self, scope: Scope, hunk: Place | None) -> list[Line]:
        if not hunk:
            return self._weave.lines
        return [line for each in self.stretches(scope) if each.place == hunk for line in each.lines]

    def _replay(self, each: FileEvent) -> None:
        """An event is worked out again, and whatever that does not explain of its result is the user's."""
        self._advance(each.file.before)
        match event := each.event:
            case FilesChanged():
                self._advance(each.file.after, Change(event.turn, event.unsure))
            case Kept():
                scope = Scope(None if event.turn is None else {event.turn})
                self._weave.keep(scope, self._lines(scope, event.hunk))
                self._modes.keep(scope, () if event.hunk else self._modes.lines)
            case TakenBack():
                scope = Scope(event.turns, kept=event.undone, unsure=event.unsure)
                self._weave.take_back(self._weave.plan(scope), self._lines(scope, event.hunk), each.reversal)
                self._modes.take_back(self._modes.plan(scope), () if event.hunk else self._modes.lines, each.reversal)
            case Redone():
                self._weave.redo(each.reversal)
                self._modes.redo(each.reversal)
        self._advance(each.file.after)

    def _advance(self, version: Version, change: Change | None = None) -> None:
        texts, now = self._texts(version), self._weave.texts()
        if version in (NO_COPY, SHUT):  # two of these may differ, and only the log says when
            if not change and now and now[-1].startswith((NO_COPY.encode(), SHUT.encode())):
                return
            texts = [b"%s#%d" % (texts[0], len(self._weave.lines))]
        if texts != now:
            self._weave.advance(texts, change)
        if version and (mode := self._mode(version)) != self._modes.texts():
            self._modes.advance(mode, change)

    def _texts(self, version: Version) -> list[bytes]:
        if not version:
            return [ABSENT]
        return split(state.data) if self.is_text and (state := self._load(version)) else [version.encode()]

    def _mode(self, version: Version) -> list[bytes]:
        return [version.partition(" ")[0].encode()] if version and self.is_text else []

    def _is_text(self, version: Version) -> bool:
        try:
            return (state := self._load(version)) is None or state.is_text
        except NoCopyError as reason:
            self._lost = reason
            return False

    def _load(self, version: Version) -> FileState | None:
        if version not in self._states:
            self._states[version] = load(version, self._shadow)
        return self._states[version]


def _runs_joined(events: Iterable[FileEvent]) -> list[FileEvent]:
    """A turn's changes with nothing in between count as one, so a file that each command rewrites is read twice."""
    runs: list[FileEvent] = []
    for each in events:
        if runs and _goes_on(runs[-1], each):
            runs[-1] = each._replace(file=each.file.model_copy(update={"before": runs[-1].file.before}))
        else:
            runs.append(each)
    return runs


def _goes_on(first: FileEvent, second: FileEvent) -> bool:
    one, other = first.event, second.event
    if not isinstance(one, FilesChanged) or not isinstance(other, FilesChanged):
        return False
    return first.file.after == second.file.before and (one.turn, one.unsure) == (other.turn, other.unsure)
