"""What `edit` and `write` share: checking new texts, saving them as one, and reporting the result."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from toprope.edits.change import FileChange
from toprope.edits.document import Revision, digest
from toprope.edits.encoding import shown, with_lf
from toprope.edits.fit import shared_start
from toprope.edits.match import MAX_SIZE
from toprope.edits.syntax import added_error
from toprope.errors import TopropeError
from toprope.events.conversation import TextDiff
from toprope.events.messages import MAX_OUTPUT
from toprope.tools.base import Outcome, Tool, ToolContext

_WHOLE_DIFF = 20_000  # characters of a file that is shown whole
_MAX_EXCERPT = 100_000
_CONTEXT = 3


@dataclass(frozen=True)
class Proposal:
    revision: Revision
    report: str
    known: bool  # whether the model will know the whole of the new text


class RevisingTool(Tool):
    kind = "edit"

    @abstractmethod
    async def propose(self, context: ToolContext) -> tuple[list[Proposal], list[str]]:
        """The new texts, and what is wrong with the rest of the call."""

    async def preview(self, context: ToolContext) -> tuple[TextDiff, ...]:
        proposals, problems = await self.propose(context)
        _vet(self, context, proposals, problems)
        return _diffs(proposals)

    async def run(self, context: ToolContext) -> Outcome:
        proposals, problems = await self.propose(context)
        return await _save(context, proposals, _vet(self, context, proposals, problems))


def _vet(call: Tool, context: ToolContext, proposals: Sequence[Proposal], problems: Sequence[str]) -> list[str]:
    """Raises one error that names every problem. Otherwise returns warnings for the model."""
    problems, doubts, warnings = list(problems), [], []
    for proposal in proposals:
        document, text = proposal.revision.document, proposal.revision.text
        name = context.name(document.path)
        try:
            if document.obstacle:
                raise TopropeError(document.obstacle)
            if len(proposal.revision.data) > MAX_SIZE:
                raise TopropeError(f"it would be larger than {MAX_SIZE >> 20} MB. Use a command for this change.")
            if "\0" in text and "\0" not in (document.text or ""):
                raise TopropeError("a NUL character would make it a binary file. Use an escape, or a command.")
        except TopropeError as error:
            problems.append(f"{name}: {error}")
            continue
        if not (flaw := added_error(document.path, document.text, text)):
            continue
        key = digest(f"{document.path}\0{document.text}\0{text}")
        if document.text is None:  # refusing would protect nothing, and cost the whole text again
            warnings.append(f"{name} seems to have a syntax error at {flaw}")
        elif context.files.is_insisted_on(key, call):
            warnings.append(f"{name}: applied because you sent it again, despite a syntax error at {flaw}")
        else:
            doubts.append(f"{name}: this would add a syntax error at {flaw}")
    if problems or doubts:
        insist = ["Mend it, or if the parser is wrong, send the same edit again to apply it."] if doubts else []
        raise TopropeError(_joined(["No file was changed.", *problems, *doubts, *insist], "\n\n"))
    return warnings


def _diffs(proposals: Sequence[Proposal]) -> tuple[TextDiff, ...]:
    return tuple(_diff(proposal.revision) for proposal in proposals if _changes(proposal))


async def _save(context: ToolContext, proposals: Sequence[Proposal], warnings: Sequence[str]) -> Outcome:
    revisions = [proposal.revision for proposal in proposals if _changes(proposal)]
    await context.intend([_on_disk(each) for each in revisions if not each.document.unsaved])
    saved = await context.files.save(revisions, context.workspace)
    context.changes.extend(saved.changes)
    said, seen = [], {}
    for proposal in proposals:
        document, text, report = proposal.revision.document, proposal.revision.text, proposal.report
        if not _changes(proposal):
            report = f"{context.name(document.path)} holds that text already, and is unchanged."
        elif document.path in saved.in_editor:
            report += " It is unsaved in the editor, so commands still see the older text."
        elif document.path in saved.reformatted:
            report += " The editor changed it further on saving: read it before the next edit."
        elif document.unsaved:
            report += " The user's unsaved text was kept, and saved with it."
        said.append(report)
        if proposal.known:
            seen[str(document.path)] = digest(text)
    return Outcome(_joined([*said, *warnings], "\n"), diffs=_diffs(proposals), seen=seen)


def _on_disk(revision: Revision) -> FileChange:
    return FileChange(revision.document.path, revision.document.data, revision.data)


def _changes(proposal: Proposal) -> bool:
    return proposal.revision.text != proposal.revision.document.text


def _diff(revision: Revision) -> TextDiff:
    path, old, new = str(revision.document.path), revision.document.text, revision.text
    if old is None or max(len(old), len(new)) <= _WHOLE_DIFF:
        return TextDiff(path=path, old=old and shown(old), new=_capped(new))
    old, new = with_lf(old), with_lf(new)
    head = shared_start(old, new)
    tail = shared_start(old[head:][::-1], new[head:][::-1])
    start, end = head, len(old) - tail
    for _ in range(_CONTEXT + 1):
        start, end = old.rfind("\n", 0, max(0, start)), old.find("\n", end) + 1 or len(old)
    # Context is of no use where it is part of one very long line.
    start, tail = max(start + 1, head - 1000), max(len(old) - end, tail - 1000)
    old_part, new_part = (_capped(text[start : len(text) - tail]) for text in (old, new))
    return TextDiff(path=path, old=old_part, new=new_part, line=old.count("\n", 0, start) + 1)


def _capped(text: str) -> str:
    return shown(text if len(text) <= _MAX_EXCERPT else f"{text[:_MAX_EXCERPT]}\n[the rest is too long to show]\n")


def _joined(parts: Sequence[str], gap: str) -> str:
    """When they do not all fit, each gives up its details rather than some being left out."""
    if len(text := gap.join(parts)) > MAX_OUTPUT:
        text = "\n".join(part.partition("\n")[0] for part in parts)
    return shown(text if len(text) <= MAX_OUTPUT else text[: MAX_OUTPUT - 20] + "\n[and more]")
