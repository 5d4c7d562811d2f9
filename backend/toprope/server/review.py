"""The methods for seeing, keeping and taking back changes."""

from collections.abc import Awaitable, Callable
from dataclasses import asdict, replace
from typing import Any

from toprope.server.receipt import on_the_wire
from toprope.turns.host import Host
from toprope_protocol import acp, extensions
from toprope_protocol.base import Wire


async def checkpoints(host: Host, request: acp.SessionRequest) -> extensions.CheckpointsResponse:
    runner = host.runner(request.session_id)
    words = runner.session.facts.openings
    return extensions.CheckpointsResponse(
        checkpoints=[
            extensions.Checkpoint(turn=t.turn, prompt=words.get(t.turn, ""), files=len(t.paths), undone=t.undone)
            for t in await (await runner.ready()).changes.review.turns()
        ]
    )


async def changes(host: Host, request: extensions.ChangesPageRequest) -> extensions.ChangesResponse:
    turns = await host.runner(request.session_id).ready()
    page = await turns.changes.review.changes(request.turn, request.path, after=request.after, limit=request.limit)
    files = [replace(file, before=None, after=None, hunks=()) for file in page.files] if request.summary else page.files
    standing, stale = await turns.standing_checks(request.turn)
    return extensions.ChangesResponse(
        files=[extensions.ChangedFile.model_validate(file, from_attributes=True) for file in files],
        checks=[extensions.CheckResult.model_validate(dict(check)) for check in standing],
        stale_checks=[extensions.CheckResult.model_validate(dict(check) | {"passed": False}) for check in stale],
        rest=page.rest,
        rest_kept=page.rest_kept,
    )


async def keep(host: Host, request: extensions.ReviewRequest) -> extensions.Report:
    review = (await host.runner(request.session_id).ready()).changes.review
    return extensions.Report.model_validate(asdict(await review.keep(request.turn, request.path, request.hunk)))


async def revert(host: Host, request: extensions.ReviewRequest) -> extensions.Report:
    runner = host.runner(request.session_id)
    work = (await runner.ready()).changes.revert(request.turn, request.path, request.hunk)
    return extensions.Report.model_validate(asdict(await runner.alone(work)))


async def rewind(host: Host, request: extensions.RewindRequest) -> extensions.Report:
    runner = host.runner(request.session_id)
    work = (await runner.ready()).changes.rewind(request.turn, files=request.files, conversation=request.conversation)
    return extensions.Report.model_validate(asdict(await runner.alone(work)))


async def undo(host: Host, request: extensions.UndoRequest) -> extensions.Report:
    runner = host.runner(request.session_id)
    work = (await runner.ready()).changes.undo(git=request.git)
    return extensions.Report.model_validate(asdict(await runner.alone(work)))


async def redo(host: Host, request: acp.SessionRequest) -> extensions.Report:
    runner = host.runner(request.session_id)
    return extensions.Report.model_validate(asdict(await runner.alone((await runner.ready()).changes.redo())))


async def receipt(host: Host, request: extensions.ReceiptRequest) -> Wire:
    return on_the_wire(await (await host.runner(request.session_id).ready()).receipt(request.limit))


METHODS: dict[str, Callable[[Host, Any], Awaitable[Wire]]] = {
    "checkpoints": checkpoints,
    "changes": changes,
    "keep": keep,
    "revert": revert,
    "rewind": rewind,
    "undo": undo,
    "redo": redo,
    "receipt": receipt,
}
