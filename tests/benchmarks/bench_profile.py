"""Where the time of opening a session, and of one step, goes. A part's time leaves out the parts that it calls."""

import collections
import functools
import inspect
import os
import resource
import statistics
import subprocess
import sys
import time
from contextlib import closing

from benchmarks.bench_peers import PEERS, STEPS, Client, Peer, TimedModel, line
from support.fake_api import call, edit, shell
from support.world import World

ROUNDS = 9
LIBRARIES = {
    "pydantic": ("pydantic", "pydantic_core", "annotated_types", "typing_inspection", "typing_extensions"),
    "filelock": ("filelock",),
    "Toprope's own classes": ("toprope", "toprope_protocol"),
}
totals, running = collections.Counter(), []


def timed(owner, name, part):
    function = getattr(owner, name)

    def begin():
        running.append(0)
        return time.perf_counter()

    def end(began):
        took = time.perf_counter() - began
        totals[part] += took - running.pop()
        if running:
            running[-1] += took

    async def awaiting(*args, **options):
        began = begin()
        try:
            return await function(*args, **options)
        finally:
            end(began)

    def calling(*args, **options):
        began = begin()
        try:
            return function(*args, **options)
        finally:
            end(began)

    setattr(owner, name, functools.wraps(function)(awaiting if inspect.iscoroutinefunction(function) else calling))


def serve_timed():
    """Is `toprope acp`, and prints the median of each part after each turn."""
    from toprope.checkpoints.capture.checkpoints import Checkpoints
    from toprope.cli.main import main
    from toprope.execution.executor import Executor
    from toprope.models.providers.claude import ClaudeApi
    from toprope.session.log import Log
    from toprope.session.session import Session
    from toprope.tools.revising import RevisingTool
    from toprope.tools.shell import ShellTool

    timed(ClaudeApi, "reply", "the SDK and HTTP, with the scripted model's share")
    timed(Executor, "call", "the gate, rules and masks")
    timed(Session, "record", "telling the editor")
    timed(Log, "append", "the log, with its one sync to disk")
    timed(RevisingTool, "run", "the tool")
    timed(ShellTool, "run", "the tool")
    timed(os, "fsync", "syncing the file and its folder")
    for name in ("_enter", "_leave", "intend", "edited"):
        timed(Checkpoints, name, "the checkpoint")
    steps, timed_call, children_so_far = [], Executor.call, 0

    async def counting(executor, call, caller):
        nonlocal children_so_far
        children = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        totals["CPU in child processes, beside the step"], children_so_far = children - children_so_far, children
        steps.append(totals.copy())
        totals.clear()
        if len(steps) == STEPS:
            for part in steps[-1]:
                print(f"  {statistics.median(step[part] for step in steps) * 1000:5.1f} ms  {part}", file=sys.stderr)
            steps.clear()
        return await timed_call(executor, call, caller)

    Executor.call = counting
    main()


def profile_imports():
    rounds = []
    for _ in range(ROUNDS):
        code = "import gc; gc.disable(); import toprope.cli.main, toprope.cli.acp"
        report = subprocess.run([sys.executable, "-X", "importtime", "-c", code], capture_output=True, text=True).stderr
        rounds.append(collections.Counter())
        for own, _, module in (row.removeprefix("import time:").split("|") for row in report.splitlines()[1:]):
            top = module.strip().partition(".")[0]
            part = next((part for part, tops in LIBRARIES.items() if top in tops), "asyncio and other modules")
            rounds[-1][part] += int(own) / 1000
    print("imports before a session opens")
    for part in rounds[0]:
        print(f"  {statistics.median(each[part] for each in rounds):5.0f} ms  {part}")


def profile_steps():
    with closing(World()) as world:
        world.api.RequestHandlerClass = TimedModel
        world.env["PYTHONPATH"] = os.environ["PYTHONPATH"]
        path = str(world.write("a.txt", "".join(f"{line(number)}\n" for number in range(100))))
        edits = [edit(path, line(number), f"edited_{number} = 0") for number in range(STEPS - 1)]
        scripts = {"edit": [call("read", path=path), *edits], "shell": [shell(f"true {n}") for n in range(STEPS)]}
        peer = Peer([sys.executable, __file__], PEERS["Toprope"].read, edit)
        with closing(Client(peer, world)) as client:
            for kind, script in scripts.items():
                print(f"{kind} step", flush=True)
                client.new_session()
                client.turn(script)


if __name__ == "__main__":
    if sys.argv[1:] == ["acp"]:
        serve_timed()
    profile_imports()
    profile_steps()
