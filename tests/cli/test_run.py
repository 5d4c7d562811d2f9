"""`toprope run` and the commands around it."""

import json
import os
import pty
import re
import signal
import socket
import subprocess

import pytest

from support.fake_api import Fault, call, edit, shell
from support.launch import Forked, start
from support.world import eventually, running


def test_a_pipe_gets_clean_lines(world):
    world.write("a.txt", "one\n")
    hostile = "Done \x1b[2J\x1b]0;title\x07\x08here."
    world.api.play([edit("a.txt", "one", "two"), call("write", path="../b", content=""), shell("true"), hostile])
    done = world.cli("run", "Count on.")
    lines = done.stdout.splitlines()
    assert done.returncode == 0 and lines[1:4] == ["  @@ a.txt:1", "  -one", "  +two"] and "Done \\x08here." in lines
    assert "nobody is there to ask" in done.stdout and "1 file changed" in done.stderr
    assert "nobody was there to allow it: " in done.stdout and "Refused: `" not in done.stdout
    refused = world.cli("run", "--continue", "--agent", "goose", "More.")
    assert refused.returncode == 2 and "file changed" not in refused.stderr


def test_json_prints_updates_and_then_the_outcome(world):
    world.api.play(shell(f"echo {i}") for i in range(9))
    done = world.cli("run", "--json", "--max-steps", "2", "Go.")
    *updates, last = map(json.loads, done.stdout.splitlines())
    assert done.returncode == 3 and all("sessionUpdate" in update for update in updates)
    assert last.keys() >= {"sessionId", "stopReason", "costUsd"} and last["stopReason"] == "max_turn_requests"


@pytest.mark.parametrize(
    ("prepare", "args", "code", "words"),
    [
        (lambda w: w.env.pop("ANTHROPIC_API_KEY"), ["Go."], 2, "ANTHROPIC_API_KEY"),
        (lambda w: w.api.play([Fault(401)]), ["Go."], 2, "key"),
        (lambda w: w.api.play([Fault(400)]), ["Go."], 1, "scripted failure"),
        (lambda w: w.configure("modle = 1"), ["Go."], 2, "`model`"),
        (lambda w: None, [" "], 2, "empty"),
        (lambda w: None, ["--continue", "Go."], 2, "no earlier session"),
        (lambda w: None, ["--resume", "nobody", "Go."], 2, "no session 'nobody'"),
        (lambda w: None, ["--model", "replay:absent", "Go."], 2, "absent"),
        (lambda w: None, ["--max-cost", "nan", "Go."], 2, "more than 0"),
    ],
)
def test_bad_input_gets_one_clear_message(world, prepare, args, code, words):
    prepare(world)
    done = world.cli("run", *args)
    assert done.returncode == code and words in done.stderr and "Traceback" not in done.stderr


def test_an_unreachable_endpoint_is_named(world):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        world.env["ANTHROPIC_BASE_URL"] = f"http://127.0.0.1:{closed.getsockname()[1]}"
        done = world.cli("run", "Go.")
    assert done.returncode == 1 and "127.0.0.1" in done.stderr and "Gave up after 3 attempts" in done.stderr


def test_ctrl_c_ends_the_command_and_exits_130(world):
    world.api.play([shell("touch started; sleep 654.321")])
    process = start([world.command, "run", "Wait."], world.env, world.ws, world.stderr)
    assert eventually((world.ws / "started").exists, 60)
    os.kill(process.pid, signal.SIGINT)
    assert process.wait(30) == 130 and not running("654.321")


def test_a_terminal_shows_markdown_and_a_coloured_diff_and_asks(world):
    world.write("a.txt", "one\n")
    world.api.play([edit("a.txt", "one", "two"), "It is **done**.", "Yes."])
    screen, terminal = (os.fdopen(end, "r+b", 0) for end in pty.openpty())
    with screen, terminal:
        process = Forked(
            [world.command, "run", "--mode", "ask", "Go."], world.env | {"TERM": "xterm"}, world.ws, [terminal] * 3
        )
        shown = b""
        while b"Allow?" not in shown:
            shown += screen.read(9999)
        assert eventually(lambda: screen.write(b"y\n") and eventually(lambda: world.read("a.txt") == "two\n", 1))
        while b"Session" not in shown:
            shown += screen.read(9999)
        assert process.wait(30) == 0
    assert re.search(rb"\x1b\[32m  \+two", shown) and b"\x1b[1mdone\x1b[0m" in shown


def test_a_session_is_continued_shown_undone_and_pruned(world):
    world.write("a.txt", "one\n")
    world.api.play([edit("a.txt", "one", "two"), shell("true"), "The first answer."])
    world.cli("run", "First.")
    assert world.cli("run", "--continue", "Second.").returncode == 0 and "The first answer." in world.api.steps[-1].text
    assert re.fullmatch(
        r"\w{12}  \d{4}-\d\d-\d\d \d\d:\d\d +\$0\.\d\d  unchecked +First\.\n", world.cli("sessions").stdout
    )
    diff = world.cli("diff").stdout
    assert world.cli("undo").returncode == 0 and world.read("a.txt") == "one\n"
    subprocess.run(["git", "apply"], input=diff, text=True, cwd=world.ws, env=world.env, check=True)
    assert world.read("a.txt") == "two\n"
    assert "Deleted 0 of 1" in world.cli("sessions", "prune").stdout
    assert "Deleted 1 of 1" in world.cli("sessions", "prune", "--days", "1e-9").stdout


def test_diff_can_look_at_a_session_that_is_open_elsewhere(world):
    world.turn(shell("echo new > a.txt"))
    assert "+new" in world.cli("diff").stdout and len(world.cli("sessions").stdout.splitlines()) == 1


def test_unconfined_lasts_only_as_long_as_its_flag(world):
    world.api.play([shell("touch ../first"), "Done.", shell("touch ../second")])
    world.cli("run", "--mode", "unconfined", "Go."), world.cli("run", "--continue", "Go on.")
    assert (world.home / "first").exists() and not (world.home / "second").exists()


def test_a_log_plays_back_as_a_replay_with_no_key(world):
    world.api.play([shell("echo ran >> count.txt"), "Counted."])
    world.cli("run", "Count.")
    recording = world.write(world.home / "recording.jsonl", world.cli("log", "--json").stdout)
    del world.env["ANTHROPIC_API_KEY"]
    done = world.cli("run", "--model", f"replay:{recording}", "Count.")
    assert world.read("count.txt") == "ran\nran\n" and "replay" in done.stdout.lower() and "Counted." in done.stdout


def test_a_long_title_ends_after_a_word(world):
    world.cli("run", "Rename the module. " * 9), world.cli("run", "名" * 99)
    titles = [line.split("  ")[-1].strip() for line in world.cli("sessions").stdout.splitlines()]
    assert titles == ["名" * 79 + "…", "Rename the module. " * 3 + "Rename the module.…"]
