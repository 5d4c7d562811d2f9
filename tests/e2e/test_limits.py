"""Past each stated limit comes a refusal, from an agent that may not take more than a gigabyte."""

import os
import resource

import pytest

from support.fake_api import call, edit, shell
from support.fake_editor import RpcError


@pytest.fixture
def editor(world):
    editor = world.editor()
    resource.prlimit(editor.process.pid, resource.RLIMIT_DATA, (1 << 30, 1 << 30))
    return editor


def huge(world, name, start):
    """Ten gigabytes that take no disk."""
    os.truncate(world.write(name, start), 10**10)


def test_huge_files(world, editor):
    huge(world, "data.csv", "a,b\n" * 10_000), huge(world, "photo.png", b"\x89PNG\r\n\x1a\n")
    refused = [edit("data.csv", "a,b", "c"), call("write", path="data.csv", content=""), call("read", path="photo.png")]
    world.api.play([page := call("read", path="data.csv", limit=2), refused, shell("true")])
    assert editor.prompt() == "end_turn" and "a,b" in page.text
    assert [(each.failed, " MB" in each.text) for each in refused] == [(True, True)] * 3


def test_a_flood_of_output(world, editor):
    world.api.play([flood := shell("yes | head -c 1200000000")])
    assert editor.prompt(timeout=100) == "end_turn" and 1000 < len(flood.text) < 31_000


@pytest.mark.parametrize("name", ["AGENTS.md", ".toprope/config.toml"])
def test_huge_rules_and_config(world, name):
    huge(world, name, "# Notes\n")
    editor = world.editor(session=False)
    resource.prlimit(editor.process.pid, resource.RLIMIT_DATA, (1 << 30, 1 << 30))
    with pytest.raises(RpcError, match=f"{name}.* 2 MB"):
        editor.new_session(), editor.prompt()


def test_a_message_larger_than_the_memory(world, editor):
    for _ in range(1200):
        editor.process.stdin.write(b"x" * 1_000_000)
    editor.write(b"")
    assert editor.prompt() == "end_turn" and "64 MB" in editor.unmatched[0]["error"]["message"]


def test_deep_nesting(world, editor):
    deep = "[" * 50_000 + "]" * 50_000
    world.write("a.ipynb", deep)
    calls = [call("write", path=f"deep.{kind}", content=f"a = {deep}") for kind in ("py", "toml", "js", "json")]
    world.api.play(calls := [*calls, call("read", path="a.ipynb")])
    assert editor.prompt() == "end_turn" and not [each.text for each in calls if "fault in Toprope" in each.text]
    world.write(".toprope/config.toml", f"model = {deep}")
    assert "config.toml" in world.cli("run", "Hi.").stderr
