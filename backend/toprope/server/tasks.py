"""The methods for tasks. They work in threads, so that the sessions of this process go on meanwhile."""

import asyncio
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import asdict, replace
from importlib import import_module
from pathlib import Path
from typing import Any

from toprope.events.messages import text_of
from toprope.events.tasks import TaskOptions
from toprope.execution.editor import AbsentEditor
from toprope.models.catalog import open_model
from toprope.server import prompts, review
from toprope.server.receipt import on_the_wire
from toprope.server.rpc import INVALID_PARAMS, RpcError
from toprope.server.task_info import task_info
from toprope.server.task_steps import task_steps
from toprope.tasks.control import Tasks
from toprope.tasks.folder import TaskFolder
from toprope.tasks.status import final_receipt, list_tasks, status_of
from toprope.turns.host import Host
from toprope.turns.message import Demands
from toprope_protocol import extensions
from toprope_protocol import tasks as wire
from toprope_protocol.base import Wire


async def start(host: Host, request: wire.StartTaskRequest) -> wire.StartTaskResponse:
    if not all(map(str.strip, request.checks)):
        raise RpcError(INVALID_PARAMS, "A check is empty.")
    cwd = Path(request.cwd)
    message = prompts.from_blocks(request.prompt, named_from=cwd)
    if request.goal:
        message = replace(message, demands=Demands(goal=text_of([*message.content, *message.attached])))
    chosen = request.model_dump(include=set(TaskOptions.model_fields), by_alias=False, exclude_none=True)
    flags = {name: value for name, value in host.flags.items() if name != "limits"} | host.flags.get("limits", {})
    new = await asyncio.to_thread(
        Tasks(host.environ).start, cwd, message, TaskOptions(**flags | chosen), request.checks
    )
    return wire.StartTaskResponse(id=new.id, warnings=new.warnings)


async def list_them(host: Host, request: wire.ListTasksRequest) -> wire.ListTasksResponse:
    found, problems = await asyncio.to_thread(list_tasks, host.folders, Path(request.cwd).resolve(), every=request.all)
    return wire.ListTasksResponse(tasks=list(map(task_info, found)), problems=list(map(str, problems)))


async def tell(host: Host, request: wire.TellTaskRequest) -> wire.TaskInfo:
    folder = TaskFolder.find(host.folders, request.id)
    origin = host.folders.origin_of((await asyncio.to_thread(status_of, folder)).workspace)
    await asyncio.to_thread(Tasks(host.environ).tell, folder, prompts.from_blocks(request.prompt, named_from=origin))
    return await _info(folder)


async def answer(host: Host, request: wire.AnswerTaskRequest) -> wire.TaskInfo:
    folder = TaskFolder.find(host.folders, request.id)
    await asyncio.to_thread(Tasks(host.environ).answer, folder, request.allow, request.number)
    return await _info(folder)


async def stop(host: Host, request: wire.TaskRequest) -> wire.TaskInfo:
    folder = TaskFolder.find(host.folders, request.id)
    await asyncio.to_thread(Tasks(host.environ).stop, folder)
    return await _info(folder)


async def receipt(host: Host, request: wire.TaskRequest) -> Wire:
    folder = TaskFolder.find(host.folders, request.id)
    if final := await asyncio.to_thread(final_receipt, folder):
        return on_the_wire(final)
    async with _looking_at(host, folder) as looker:
        return await review.receipt(looker, extensions.ReceiptRequest(session_id=folder.id))


async def changes(host: Host, request: wire.TaskChangesRequest) -> Wire:
    folder = TaskFolder.find(host.folders, request.id)
    page = extensions.ChangesPageRequest(session_id=folder.id, **request.model_dump(exclude={"id"}))
    async with _looking_at(host, folder) as looker:
        return await review.changes(looker, page)


async def steps(host: Host, request: wire.TaskStepsRequest) -> wire.TaskStepsResponse:
    return await asyncio.to_thread(task_steps, TaskFolder.find(host.folders, request.id), request.after)


async def land(host: Host, request: wire.ForceTaskRequest) -> wire.LandTaskResponse:
    await asyncio.to_thread(import_module, "toprope.tasks.landing")  # it needs all that a turn does
    from toprope.tasks import landing

    report = await landing.land(TaskFolder.find(host.folders, request.id), host.environ, force=request.force)
    return wire.LandTaskResponse(**asdict(report))


async def drop(host: Host, request: wire.ForceTaskRequest) -> wire.DropTaskResponse:
    tasks, folder = Tasks(host.environ), TaskFolder.find(host.folders, request.id)
    if not request.force and (loss := await asyncio.to_thread(tasks.what_dropping_loses, folder)):
        return wire.DropTaskResponse(dropped=False, text=loss)
    await asyncio.to_thread(tasks.drop, folder)
    return wire.DropTaskResponse(dropped=True, text=f"Dropped task {folder.id}.")


async def _info(folder: TaskFolder) -> wire.TaskInfo:
    return task_info(await asyncio.to_thread(status_of, folder))


@asynccontextmanager
async def _looking_at(host: Host, folder: TaskFolder) -> AsyncIterator[Host]:
    """A host with a copy of the task's session open, since its log has one writer."""
    looker = Host(host.environ, open_model)
    with tempfile.TemporaryDirectory() as place:
        try:
            looker.open(folder.id, lambda _: AbsentEditor(), copy_in=Path(place))
            yield looker
        finally:
            await looker.close()


METHODS: dict[str, Callable[[Host, Any], Awaitable[Wire]]] = {
    "start": start,
    "list": list_them,
    "tell": tell,
    "answer": answer,
    "stop": stop,
    "receipt": receipt,
    "changes": changes,
    "steps": steps,
    "land": land,
    "drop": drop,
}
