"""/diff, /undo and /redo through an editor, with the real agent and sandbox."""

from support.fake_api import call, edit, shell
from support.world import API_KEY, eventually
from toprope.config.folders import Folders
from toprope.edits.journal import Journal
from toprope.edits.steps import FileWrite, WritePlan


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


def ask(editor, method, **params):
    return editor.request(f"_toprope/{method}", {"sessionId": editor.session, **params})


def test_what_a_job_does_is_the_agents_during_a_wait_and_unsure_between_calls(world):
    def user_saves():
        world.write("between.txt", "whose?\n"), world.write("go", "")

    job = shell("until [ -e go ]; do sleep 0.02; done; sleep 1; echo job > waited.txt", background=True)
    editor = world.turn(job, user_saves, call("shell", job=1, timeout=20))
    unsure = {file["path"]: file["unsure"] for file in ask(editor, "changes")["files"]}
    assert unsure == {"between.txt": True, "go": True, "waited.txt": False}
    assert (
        "may be yours" in say(editor, "/undo") and world.read("between.txt") and not (world.ws / "waited.txt").exists()
    )


def test_redo_reverses_a_rewind_with_its_conversation(world):
    editor = world.turn("First answer.")
    world.api.play([shell("touch made.txt"), "Second answer."]), editor.prompt()
    assert ask(editor, "rewind", turn=2)["canRedo"] and not (world.ws / "made.txt").exists()
    assert ask(editor, "redo")["conversation"] and (world.ws / "made.txt").exists()
    editor.prompt("Go on.")
    assert "Second answer." in world.api.steps[-1].text and "not as it left them" not in world.api.steps[-1].text


def test_after_a_fork_or_a_rewind_the_model_hears_which_files_differ(world):
    editor = world.turn(shell("echo 1 > early.txt"))
    world.api.play([shell("echo 2 > later.txt")]), editor.prompt()
    ask(editor, "revert", path="early.txt")
    parent, editor.session = editor.session, ask(editor, "fork", turn=2)["sessionId"]
    editor.prompt("Go on.")
    assert "not as it left them: `early.txt`, `later.txt`." in world.api.steps[-1].text
    editor.session = parent
    ask(editor, "rewind", turn=2), editor.prompt("Go on.")
    assert "not as it left them: `early.txt`." in world.api.steps[-1].text


def test_an_edit_that_is_killed_as_it_reaches_the_disk_can_be_undone(world):
    world.write("a.txt", "old\n" + "line\n" * 500_000)
    first = world.editor()
    world.api.play([edit("a.txt", "old", "new"), shell("sleep 40")])
    first.start_prompt("Go.")
    assert eventually(lambda: world.read("a.txt").startswith("new"))
    first.kill()
    assert "+new" in world.cli("diff", first.session).stdout  # it recovers in a copy of the log, which is not kept
    editor = world.editor(session=False)
    editor.load(first.session)
    assert "a.txt" in say(editor, "/undo") and world.read("a.txt").startswith("old")


def test_diff_says_so_when_it_rolls_back_half_an_edit(world):
    world.write("a.txt", "old\n"), world.write("b.txt", "old\n")
    world.turn(shell("true")).kill()
    steps = tuple(FileWrite(world.ws / name, "rename", b"old\n", b"new\n") for name in ("a.txt", "b.txt"))
    journal = Journal(Folders.find(world.env).of_workspace(world.ws, "journal"), WritePlan("cut", steps, ()))
    journal.mark("applying", durable=False)
    world.write("a.txt", "new\n")
    journal.close(keep=True)
    assert "rolled back" in world.cli("diff").stderr and world.read("a.txt") == "old\n"
