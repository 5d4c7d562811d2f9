"""The providers behind the real commands."""

import itertools
import json

from support.fake_api import call, edit


def test_a_sessions_log_replays_as_it_is(world):
    world.write("a.txt", "one\n")
    world.api.play([call("task", prompt="Edit."), edit("a.txt", "one", "two"), "Edited.", "Changed.", "Checked."])
    session = json.loads(world.cli("run", "--json", "Change it.").stdout.splitlines()[-1])["sessionId"]
    recording = world.root / "talk.jsonl"
    recording.write_text(world.cli("log", session, "--json").stdout)
    world.write("a.txt", "one\n")
    asked = len(world.api.requests)
    done = world.cli("run", "--model", f"replay:{recording}", "Again.")
    assert (done.returncode, world.read("a.txt"), len(world.api.requests)) == (0, "two\n", asked)
    assert "Changed." in done.stdout and "This is a replay" in done.stdout + done.stderr


def test_a_session_changes_provider_and_changes_back(world, host):
    world.env |= {"OPENAI_BASE_URL": f"{host.url}/v1"}
    world.write("a.txt", "one\n")
    world.api.play([call("read", path="a.txt")])
    host.play([call("search", pattern="one")])
    host.numbers = itertools.count(1000)
    editor = world.editor()
    for model in ("claude-sonnet-5-5", "openai:gpt-5", "claude-sonnet-5-5"):
        editor.request("session/set_config_option", {"sessionId": editor.session, "configId": "model", "value": model})
        assert editor.prompt() == "end_turn"
    assert [block["name"] for _, block in world.api.steps[-1].blocks if "name" in block] == ["read", "search"]
