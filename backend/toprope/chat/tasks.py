"""`/task`: the list, a new task, or one of `toprope task`'s verbs."""

import asyncio
import re

from rich.text import Text

from toprope.chat.client import ChatClient
from toprope.chat.dialogs import TextField
from toprope.display.plain import inert
from toprope.display.tasks import task_lines
from toprope.errors import SetupError
from toprope.events.tasks import TaskOptions
from toprope.server import tasks
from toprope.server.task_info import task_info
from toprope.tasks.control import Tasks
from toprope.tasks.folder import TaskFolder
from toprope.tasks.status import status_of
from toprope_protocol import tasks as wire

# A verb may also be the first word of a new task, as in "stop the flicker" or "drop a table".
_VERB = re.compile(
    r"""(tell|answer|stop|land|drop|watch)
        (?:\s+(
            (?=[a-f]*\d)[0-9a-f]{4,12} | [0-9a-f]{12}           # surely an id
          | [0-9a-f]+(?=$|\s+(?:--force|yes|no)(?:\s+\d+)?$)    # a short one, with no sentence after it
        )(?:\s+(.*))?)?""",
    re.DOTALL | re.VERBOSE,
)
_FLAG = re.compile(r"(?:start\s+)?(--[a-z][a-z-]*)(?![^\s=])")
_USAGE = "Write: /task tell ID TEXT, answer ID yes|no [N], stop ID, or land or drop ID [--force]."
_HOW = "/task TEXT starts one. /task tell|answer|stop|land|drop ID works as `toprope task` does."


async def run_task_command(client: ChatClient, text: str) -> None:
    if text.split() in ([], ["list"], ["--all"], ["list", "--all"]):
        await _list(client, every="--all" in text)
    elif found := _VERB.fullmatch(text.strip()):
        await _apply(client, found[1], found[2] or "", found[3] or "")
    elif flag := _FLAG.match(text.strip()):
        raise SetupError(
            f"No task was started: /task takes no {flag[1]}. A task has the flags that this chat was started with. "
            "For others, run `toprope task start`."
        )
    else:
        await _start(client, text)


async def _list(client: ChatClient, *, every: bool) -> None:
    request = wire.ListTasksRequest(cwd=str(client.runner.project.workspace), all=every)
    listing = await tasks.list_them(client.host, request)
    lines = [line for task in listing.tasks for line in task_lines(task, command="/task", with_repository=every)]
    _print(client, *(lines or ["There are no tasks in this repository."]), *listing.problems, _HOW)


async def _start(client: ChatClient, text: str) -> None:
    workspace, checks = client.runner.project.workspace, client.runner.session.facts.added_checks
    start = Tasks(client.host.environ).start
    new = await asyncio.to_thread(start, workspace, client.message(text), _options(client), checks)
    _print(client, f"Started task {new.id}. It goes on if you leave; /task shows how it stands.", *new.warnings)


def _options(client: ChatClient) -> TaskOptions:
    """All that was chosen for this session, as if `task start` had been given it."""
    runner = client.runner
    settings, chosen, allowances = runner.settings, runner.session.facts.chosen, runner.project.allowances
    return TaskOptions(
        mode=settings.mode if chosen.mode else None,
        effort=settings.effort if chosen.effort else None,
        model=settings.model,
        agent=settings.agent,
        hosts=tuple(sorted(allowances.hosts)),
        tools=tuple(sorted(allowances.tools)),
        **client.host.flags.get("limits", {}),
    )


async def _apply(client: ChatClient, verb: str, task_id: str, rest: str) -> None:
    host = client.host
    if not task_id:
        raise SetupError(_USAGE)
    match verb, rest.split():
        case "watch", _:
            raise SetupError(f"To follow it, run `toprope task watch {task_id}` in another terminal.")
        case "tell", [_, *_]:
            folder = TaskFolder.find(host.folders, task_id)
            await asyncio.to_thread(Tasks(host.environ).tell, folder, client.message(rest))
            task = task_info(await asyncio.to_thread(status_of, folder))
        case "answer", ["yes" | "no" as answer, *which] if len(which) < 2 and all(map(str.isdecimal, which)):
            request = wire.AnswerTaskRequest(id=task_id, allow=answer == "yes", number=int(which[0]) if which else None)
            task = await tasks.answer(host, request)
        case "stop", []:
            task = await tasks.stop(host, wire.TaskRequest(id=task_id))
        case "land", [] | ["--force"]:
            return await _land(client, wire.ForceTaskRequest(id=task_id, force=bool(rest)))
        case "drop", [] | ["--force"]:
            return await _drop(client, wire.ForceTaskRequest(id=task_id, force=bool(rest)))
        case _:
            raise SetupError(_USAGE)
    _print(client, *task_lines(task, command="/task"))


async def _land(client: ChatClient, request: wire.ForceTaskRequest) -> None:
    _print(client, "Merging it, and running the checks.")
    try:
        report = await client.runner.alone(tasks.land(client.host, request))  # so that Esc stops it
    except asyncio.CancelledError:
        _print(client, "It has landed wholly or not at all; /task shows which.")
        raise
    _print(client, report.text)
    if report.remedy:
        _print(client, f"To have the task mend it: /task tell {request.id} {report.remedy}")
    elif report.outcome == "needs_force":
        _print(client, f"To land it all the same: /task land {request.id} --force")


async def _drop(client: ChatClient, request: wire.ForceTaskRequest) -> None:
    report = await tasks.drop(client.host, request)
    _print(client, report.text)
    if not report.dropped and await client.screen.ask(TextField("Drop it? y or n, then Enter: ")) in ("y", "yes"):
        await _drop(client, request.model_copy(update={"force": True}))


def _print(client: ChatClient, *lines: str) -> None:
    client.drawing.print([Text(inert(line)) for line in lines])
