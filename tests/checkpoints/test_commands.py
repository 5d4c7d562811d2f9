"""/diff, /undo and /redo through an editor, with the real agent and sandbox."""

from support.fake_api import edit, shell
from support.world import API_KEY, eventually


def say(editor, command):
    editor.updates.clear()
    editor.prompt(command)
    return editor.said()


def test_a_turn_is_shown_undone_and_redone_around_the_users_work(world):
    world.write("a.txt", "top\nmiddle\nbottom\n"), world.write("gone.txt", "old\n")
    editor = world.turn(edit("a.txt", "top", "agent"), shell("rm gone.txt; echo new > made.txt"))
    world.write("a.txt", "agent\nmiddle\nuser\n")
    diff = say(editor, "/diff")
    assert all(line in diff for line in ("+agent", "-old", "+new")) and "+user" not in diff
    assert "made.txt" in say(editor, "/undo") and not (world.ws / "made.txt").exists()
    assert (world.read("a.txt"), world.read("gone.txt")) == ("top\nmiddle\nuser\n", "old\n")
    editor.prompt("Go on.")
    assert "Removed `made.txt`" in world.api.steps[-1].text
    say(editor, "/redo")
    assert (world.read("a.txt"), world.read("made.txt")) == ("agent\nmiddle\nuser\n", "new\n")


def test_a_command_cut_short_by_a_kill_can_be_undone(world):
    world.write("a.txt", "old\n")
    first = world.editor()
    world.api.play([shell("echo new > a.txt; sleep 40")])
    first.start_prompt("Go.")
    assert eventually(lambda: world.read("a.txt") == "new\n")
    first.kill()
    editor = world.editor(session=False)
    editor.load(first.session)
    assert "a.txt" in say(editor, "/undo") and world.read("a.txt") == "old\n"


def test_a_file_with_the_api_key_is_skipped_and_named(world):
    world.write("notes.txt", f"key: {API_KEY}\n")
    editor = world.turn(shell("rm notes.txt"))
    assert "`notes.txt`: checkpoints had skipped it" in say(editor, "/undo")
