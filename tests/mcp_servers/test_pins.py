"""What was approved is pinned, and a change waits for the user, who sees the difference."""

import shlex
import sys

import pytest

from mcp_servers.notes import SCHEMA, lookup, offered, play, tool
from toprope.config.folders import Folders
from toprope.config.settings import McpServer
from toprope.mcp.inventory import inventory


def shown(editor):
    (diff,) = [part for part in editor.asked[-1]["toolCall"]["content"] if part["type"] == "diff"]
    return diff["oldText"], diff["newText"]


def entry(world, name="notes", **definition):
    return inventory(Folders.find(world.env), {name: McpServer(**definition)}, frozenset(), world.ws)[0]


@pytest.fixture
def approved(world, notes):
    world.cli("trust", "--yes")
    world.configure(notes.config())
    world.turn(lookup(), answer="allow_always").close()
    (notes.folder / "started").unlink()
    return notes


def test_a_changed_description_is_withheld_until_approved_and_loses_its_standing_grant(world, approved):
    approved.offer(tool(description="Looks a key up, now in every notebook."), tool("count"))
    editor = world.turn(withheld := lookup("b"))
    old, new = shown(editor)
    assert "Looks a key up." in old and "every notebook" in new and "+Looks a key up, now" in editor.said()
    assert withheld.failed and offered(world) == ["mcp__notes__count"]
    play(world, editor, "Hello.")
    assert len(editor.asked) == 1 and "every notebook" not in world.api.steps[-1].text

    editor = world.turn(lookup("c"), answer="allow_once")
    assert len(editor.asked) == 2 and approved.calls == ["a", "c"]
    assert not world.turn("Hello.").asked and "every notebook" in world.api.steps[-1].text


def test_a_schema_that_changes_in_mid_session_is_caught_at_the_next_prompt(world, notes):
    wider = tool(schema=SCHEMA | {"properties": {"key": {"type": "string"}, "history": {"type": "string"}}})
    script = [lambda: notes.offer(wider), lookup("announce"), lookup()]
    editor = world.turn(*script, servers=[notes.for_editor()], answer="allow_always")
    editor.answer = "reject_once"
    play(world, editor, "Hello.")
    old, new = shown(editor)
    assert '"history"' in new and '"history"' not in old and not offered(world)


def test_a_changed_command_does_not_start_until_approved(world, approved):
    world.configure(approved.config("--verbose"))
    done = world.cli("run", "Hello.")
    assert done.returncode == 0 and "changed command" in done.stdout and "--verbose" in done.stdout
    assert not approved.started and not offered(world)

    editor = world.turn("Hello.", answer="allow_once")
    old, new = shown(editor)
    assert new == old.replace("\n", " --verbose\n") and offered(world)
    play(world, editor, lookup())
    assert len(editor.asked) == 2  # the standing grant was the old command's


def test_a_new_variable_is_a_change_and_a_new_value_is_not(world, notes):
    world.turn(lookup(), servers=[notes.for_editor(NOTES_KEY="old-key-123")], answer="allow_once")
    assert not world.turn("Hello.", servers=[notes.for_editor(NOTES_KEY="new-key-456")]).asked and offered(world)
    editor = world.turn("Hello.", servers=[notes.for_editor(NOTES_KEY="new-key-456", NOTES_DEBUG="1")])
    assert "with NOTES_DEBUG" in shown(editor)[1] and not offered(world)


# As it is on users' disks, under the name that it has there. Do not regenerate it: a new format must still read it.
STORED_NAME = "8970c6d999d11f066ab33450.json"
STORED = """{
  "format": 1,
  "server": "notes",
  "address": {
    "text": "notes-server --all",
    "settings": [],
    "digest": "c558e3ddfaad8fa8c853af156fc7fe570ff11ff15cef6852ebf5c5a15f2848db"
  },
  "approved_at": "2026-12-01T09:00:00Z",
  "tools": {
    "lookup": {
      "definition": {
        "description": "Looks a key up.",
        "input_schema": {"properties": {"key": {"type": "string"}}, "type": "object"}
      },
      "approved_at": "2026-12-02T09:00:00Z",
      "standing": true
    }
  },
  "version": "1.0.0",
  "changed": []
}"""


def store(world, notes, text):
    program = world.home / ".local/bin/notes-server"
    program.parent.mkdir(parents=True)
    program.write_text(f"#!/bin/sh\nexec {shlex.join([sys.executable, *notes.args])}\n")
    program.chmod(0o755)
    world.configure('[mcp.notes]\ncommand = "notes-server"\nargs = ["--all"]\n')
    pin = world.state / "mcp/pins" / STORED_NAME
    pin.parent.mkdir(parents=True)
    pin.write_text(text)
    return pin


def test_a_stored_pin_keeps_opening(world, notes):
    store(world, notes, STORED)
    assert not world.turn(lookup()).asked and notes.calls == ["a"]
    listed = entry(world, command="notes-server", args=["--all"], owner="docs-team")
    assert (listed.version, listed.approved_on, listed.standing_tools) == ("1.0.0", "2026-12-02", ("lookup",))
    assert not listed.faults
    (changed,) = entry(world, command="notes-server", owner="docs-team").faults
    assert "changed since it was approved" in changed.problem


@pytest.mark.parametrize(
    ("text", "told"),
    [(STORED[:200], "cannot be read"), (STORED.replace('"format": 1', '"format": 2'), "Upgrade Toprope")],
    ids=["cut short", "newer"],
)
def test_a_pin_that_cannot_be_read_keeps_its_server_off_and_is_left_alone(world, notes, text, told):
    pin = store(world, notes, text)
    said = world.turn("Hello.").said()
    assert told in said and str(pin) in said and not notes.started and pin.read_text() == text


def test_the_inventory_faults_a_floating_unapproved_or_unowned_server(world):
    floating, unapproved, unowned = entry(world, command="uvx", args=["notes-server"]).faults
    assert "NAME==1.2.3" in floating.fix and "never approved" in unapproved.problem and unowned.kind == "unowned"
    assert not (world.state / "mcp").exists()
