"""The Executor, with no agent and no model."""

import asyncio
import json
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import pytest

from support.fake_api import edit, shell
from toprope.config.folders import Folders
from toprope.context.project import Project
from toprope.events.messages import ToolCall
from toprope.events.permissions import Grant, Refusal
from toprope.execution.caller import Caller
from toprope.execution.editor import Answer
from toprope.execution.executor import Executor
from toprope.proof.checks import run_checks
from toprope.session.session import Session
from toprope.session.store import Store
from toprope.tools.toolbox import Toolbox, tools_for


class Watcher:
    buffers, answer = None, Answer("no", "Use the other one.")

    def show(self, item):
        pass

    async def ask(self, question):
        return self.answer


@asynccontextmanager
async def executor_in(world, **flags):
    folders, editor = Folders.find(world.env), Watcher()
    log = Store(folders).create(world.ws)
    project = Project(folders, world.ws, world.env, flags, log.scratch)
    project.no_sandbox = None
    executor = Executor(Session(log, editor.show, project.redact), project, editor, log.scratch)
    try:
        yield executor
    finally:
        await executor.services.close()
        project.close(), executor.session.close()


def events_of(world, command, **flags):
    async def run():
        async with executor_in(world, **flags) as executor:
            made = ToolCall(id="one", name="shell", input={"command": command})
            await executor.call(made, Caller(Toolbox(tools_for("auto", delegates=False))))
            return {event.type: event for event in executor.session.read_events()}

    return asyncio.run(run())


def test_a_command_gets_its_decision_its_checkpoint_and_its_result(world):
    events = events_of(world, "echo made | tee a.txt")
    assert list(events)[1:] == [
        "call",
        "decision",
        "watch_started",
        "files_changed",
        "watch_ended",
        "untrusted",
        "result",
    ]
    assert events["decision"].allowed and events["files_changed"].paths == ("a.txt",)
    assert events["result"].content[0].text == "made\n" == world.read("a.txt")


def test_a_question_and_its_refusal_are_logged_as_data(world):
    events = events_of(world, "touch a.txt", mode="ask")
    assert events["question"].grants == (Grant(action="run", target="touch a.txt"),) and events["answer"].choice == "no"
    assert events["decision"].refusal == Refusal(by="user", cause="mode", remark="Use the other one.")
    assert "watch_started" not in events and not (world.ws / "a.txt").exists()


def test_what_is_no_call_passes_the_same_gate_and_checkpoint(world):
    world.write("AGENTS.md", '```toprope\nchecks = ["touch built", "make deploy"]\ndeny = ["make deploy"]\n```\n')

    async def run():
        async with executor_in(world) as executor:
            executor.project.reload()
            return await run_checks(
                executor, executor.project.checks(executor.session.facts)
            ), executor.session.read_events()

    results, events = asyncio.run(run())
    assert [(check.ran, check.passed) for check in results] == [(True, True), (False, False)]
    assert [event.refusal for event in events if event.type == "access"] == [None, Refusal(by="rule", cause="deny")]
    assert [event.paths for event in events if event.type == "files_changed"] == [("built",)]


def test_grants_and_refusals_reach_the_editor_as_fields(world):
    world.configure('mode = "ask"\n')
    editor = world.turn(shell("ls"), answer="reject_once")
    [meta] = [question["_meta"] for question in editor.asked]
    assert [(grant["action"], grant["target"]) for grant in meta["grants"]] == [("run", "ls")] and meta["causes"] == [
        "mode"
    ]
    assert [update["_meta"]["refusal"]["by"] for update in editor.updates if update.get("status") == "failed"] == [
        "user"
    ]


def test_slash_commands_that_write_are_logged(world):
    editor = world.turn(shell("touch a.txt"))
    editor.prompt("/undo"), editor.prompt("/rule Use tabs."), editor.prompt("/undoo")
    events = [json.loads(line) for line in world.cli("log", "--json").stdout.splitlines()]
    assert [event["effect"] for event in events if event["type"] == "access"] == ["Undo", "Add a rule to AGENTS.md"]
    assert sum(event["type"] == "prompt" and event["local"] for event in events) == 3


@pytest.mark.parametrize(("mode", "allowed"), [("auto", True), ("no-shell", False)])
def test_a_language_server_starts_only_through_the_gate(world, mode, allowed):
    world.configure(f'mode = "{mode}"\n'), world.write("a.py", "x = 1\n")
    world.env["PATH"] += f":{Path(sys.executable).parent}"
    world.turn(made := edit("a.py", "1", "missing"))
    events = [json.loads(line) for line in world.cli("log", "--json").stdout.splitlines()]
    assert [event["allowed"] for event in events if "ruff server" in event.get("effect", "")] == [allowed]
    assert ("New problems" in made.text) is allowed
