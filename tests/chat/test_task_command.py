"""`/task` in a conversation."""

import json

from proof.kit import fix, project
from support.fake_api import call
from support.world import eventually, running
from tasks.kit import commit, finished, settled, tasks


def test_a_task_is_started_listed_and_landed(world, terminal):
    project(world)
    world.api.play([fix()])
    terminal.start().send("/task stop the wrong sums")
    terminal.wait_for_rest("Started task")
    [task] = tasks(world)
    assert settled(world, task)["title"] == "stop the wrong sums"
    terminal.send("/task")
    terminal.wait_for_rest(f"{task}  done")
    for words, advice in (
        ("land", "Write: /task tell"),
        (f"watch {task}", "in another terminal"),
        ("start --max-cost 1 Go", "takes no --max-cost"),
    ):
        terminal.send(f"/task {words}")
        terminal.wait_for_rest(advice)
    terminal.send(f"/task land {task[:2]}")
    terminal.wait_for_rest("Landed on")
    terminal.send("/task list --all")
    terminal.wait_for_rest(f"{task}  landed")
    assert list(tasks(world, "--all")) == [task]
    assert "$1 - $2" in world.git("show", "HEAD:calc.sh")


def test_a_task_has_all_that_was_chosen_for_the_chat(world, terminal):
    project(world)
    site = world.site("the-page")
    world.api.play([fetch := call("fetch", url=f"http://{site.host}/")])
    flags = f"--allow {site.host} --max-steps 7 --max-cost 2 --effort low --mode ask --check true"
    terminal.start(*flags.split()).send("/mode auto")
    terminal.send("/model claude-opus-5-6")
    terminal.send(f'/task Read @"{world.ws}/calc.sh"')
    terminal.wait_for_rest("Started task")
    [task] = tasks(world)
    found = settled(world, task)
    assert found["state"] == "done" and "the-page" in fetch.text and "sub() {" in world.api.steps[0].text
    log = {event["type"]: event for event in map(json.loads, world.cli("log", "--json", task).stdout.splitlines())}
    chosen = {"mode": "auto", "model": "claude-opus-5-6", "effort": "low", "max_steps": 7, "max_cost_usd": 2}
    assert chosen.items() <= log["task_started"]["options"].items() and log["check_added"]["command"] == "true"
    assert [block["text"] for block in log["prompt"]["content"]] == ['Read @"calc.sh"']


def test_escape_stops_a_landing_and_only_a_yes_drops_the_work(world, terminal):
    marker = f"655.{world.api.server_port}"
    project(world)
    task = finished(world, fix())
    commit(world, "tests/test_slow.sh", f"sleep {marker}\n")
    terminal.start().send(f"/task land {task} --force")
    assert eventually(lambda: running(f"sleep\0{marker}"), 60), terminal.text()
    terminal.press("Escape")
    terminal.wait_for_rest("Stopped.")
    assert not running(f"sleep\0{marker}") and "Mend sub." not in world.git("log")
    terminal.send(f"/task drop {task}")
    terminal.wait_for("Drop it?")
    terminal.send("you had better not")
    terminal.wait_until(lambda text: "Drop it?" not in text and "Esc stops" not in text)
    assert task in tasks(world)
