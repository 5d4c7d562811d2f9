"""The event log: kills, damage and formats."""

import json
import random
import sqlite3
import time
from contextlib import closing

import pytest

from support.fake_api import call, shell
from support.fake_editor import RpcError
from support.world import eventually


def log_file(world, session):
    return world.state / "sessions" / session / "log.sqlite"


def alter(path, statement):
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(statement)


@pytest.mark.timeout(400)
def test_fifty_kills_lose_nothing_that_was_shown_as_finished_and_run_nothing_twice(world):
    chance, first, finished = random.Random(7), world.turn("Hello."), set()
    first.close()

    def work(round):
        for i in range(99):
            yield [shell(f"echo {round}.{i} >> ran.txt"), call("write", path=f"d/{round}.{i}", content="x")]
            yield call("read", path="ran.txt", limit=1)

    for round in range(50):
        editor = world.editor(session=False)
        editor.request("session/resume", {"sessionId": first.session, "cwd": str(world.ws)})
        editor.session, moment = first.session, chance.randrange(1, 30)
        world.api.play(work(round))
        editor.start_prompt()
        assert eventually(lambda editor=editor, moment=moment: len(editor.updates) >= moment, 60)
        time.sleep(chance.uniform(0, 0.02))
        editor.kill()
        finished |= {u["toolCallId"] for u in editor.updates if u.get("status") == "completed"}
    last = world.editor(session=False)
    last.load(first.session)
    world.api.play([])
    assert last.prompt() == "end_turn"  # the fake API refuses any request that the real one would
    answered = {b["tool_use_id"] for _, b in world.api.steps[-1].blocks if "tool_use_id" in b and not b.get("is_error")}
    ran = world.read("ran.txt").split()
    assert finished and finished <= answered and len(ran) == len(set(ran))
    assert world.cli("log", first.session, "--verify").returncode == 0


def test_a_session_has_one_writer_until_it_closes(world):
    first, second = world.turn("Hello."), world.editor(session=False)
    with pytest.raises(RpcError, match="open in another"):
        second.load(first.session)
    assert world.cli("sessions", "delete", first.session).returncode == 1
    first.request("session/close", {"sessionId": first.session})
    second.load(first.session)
    assert second.said() == "Hello."


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: alter(path, "PRAGMA user_version = 99"), "newer Toprope"),
        (lambda path: alter(path, "UPDATE events SET body = replace(body, 'task', 'tusk')"), "does not match its hash"),
        (lambda path: alter(path, "DELETE FROM events WHERE seq > 3"), "last events are missing"),
        (lambda path: alter(path, "DELETE FROM events WHERE seq = 3"), "does not match its hash"),
        (lambda path: path.write_bytes(b"rubbish" * 999), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:5000]), "damaged"),
        (lambda path: path.write_bytes(b""), "left as it is"),
    ],
)
def test_a_damaged_or_newer_session_is_named_and_left_alone_and_costs_no_other(world, damage, message):
    editor = world.turn("Hello.")
    hurt = editor.session
    editor.new_session(), editor.prompt(), editor.close()
    damage(log_file(world, hurt))
    before, again = log_file(world, hurt).read_bytes(), world.editor(session=False)
    with pytest.raises(RpcError, match=message):
        again.load(hurt)
    assert world.cli("log", hurt, "--verify").returncode == 1 and editor.session in world.cli("sessions").stdout
    again.load(editor.session)
    assert again.prompt() == "end_turn" and log_file(world, hurt).read_bytes() == before


def test_the_trail_has_each_request_decision_and_cost_and_no_key_and_is_private(world):
    key = world.env["ANTHROPIC_API_KEY"]
    world.write("notes.txt", f"the key is {key}\n")
    editor = world.editor()
    world.api.play([[call("read", path="notes.txt"), call("teleport"), call("write", path="../b", content="")]])
    editor.prompt(f"My key is {key}")
    editor.close()
    events = [json.loads(line) for line in world.cli("log", "--json").stdout.splitlines()]
    decisions = [(e["allowed"], e["asked"]) for e in events if e["type"] == "decision"]
    assert decisions == [(True, False), (False, False), (False, True)]
    assert [e["cost_usd"] > 0 for e in events if e["type"] == "reply"] == [True, True]
    assert "REFUSED by the user: changing" in world.cli("log", editor.session[:6]).stdout
    assert key not in world.api.steps[-1].text
    assert not any(key.encode() in path.read_bytes() for path in world.state.rglob("*") if path.is_file())
    assert {path.stat().st_mode & 0o077 for path in world.state.iterdir()} == {0}
