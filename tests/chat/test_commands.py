"""The chat's own slash commands, and a first run."""

import shutil

from support.fake_api import Fault, call, edit


def test_changes_are_kept_and_reverted_hunk_by_hunk(world, terminal):
    middle = "".join(f"line {n}\n" for n in range(9))
    world.write("a.txt", f"first\n{middle}last\n")
    world.api.play(
        [edit("a.txt", "first", "FIRST"), edit("a.txt", "last", "LAST"), call("write", path="b", content="b")]
    )
    terminal.start().send("Shout.")
    terminal.wait_for_rest("Receipt")
    terminal.send("/changes")
    for shown, key in (("@@ line 1\n", "k"), ("@@ line 11\n", "r"), ("b  added", "s")):
        terminal.wait_until(lambda text, shown=shown: "Keep it?" in text.partition(shown)[2])
        terminal.press(key)
    terminal.wait_for("That was the last change.")
    assert world.read("a.txt") == f"FIRST\n{middle}last\n" and world.read("b") == "b"


def test_a_rewind_takes_back_files_and_words_and_offers_the_message_again(world, terminal):
    world.write("a.txt", "old\n")
    world.api.play(["A first answer.", edit("a.txt", "old", "new")])
    terminal.start().send("One.")
    terminal.wait_for_rest("A first answer.")
    terminal.send("Two.")
    terminal.wait_for_rest("Receipt")
    terminal.send("/rewind")
    terminal.wait_for("\u203a 2. Two.")
    terminal.press("Enter")
    terminal.wait_for("Take back?")
    terminal.press("b")
    terminal.wait_for_rest("> Two.", 2)
    world.api.play(["Another answer."])
    terminal.send(" Differently.")
    terminal.wait_for_rest("Another answer.")
    last = world.api.steps[-1].text
    assert world.read("a.txt") == "old\n" and last.count("Two.") == 1 and "Two. Differently." in last


def test_models_and_sessions_are_picked_and_a_failure_ends_nothing(world, terminal):
    world.api.play(["An early answer.", Fault(400)])
    world.cli("run", "An early question.")
    terminal.start().send("/model")
    terminal.wait_for("Model:")
    terminal.send("haiku")
    terminal.wait_for_rest("The model is now")
    for typed, shown in (
        ("/new", " in ~/project"),
        ("/resume nobody", "no session 'nobody'"),
        ("/modl", "Did you mean /model?"),
        ("/", "/help lists them."),
        ("/clear", "Did you mean /new?"),
        ("Hi.", "scripted failure"),
    ):
        times = terminal.text().count(shown) + 1
        terminal.send(typed)
        terminal.wait_for_rest(shown, times)
    assert "haiku" in world.api.steps[-1].body["model"]
    terminal.send("/resume")
    terminal.wait_for("Resume:")
    terminal.send("early")
    terminal.wait_for_rest("An early answer.")
    terminal.send("/task")
    terminal.wait_for_rest("There are no tasks")
    terminal.send("/help")
    terminal.wait_for("/undo")
    terminal.send("Go on.")
    terminal.wait_for_rest("Done.")
    terminal.press("C-d")
    assert terminal.process.wait(60) == 0 and "An early answer." in world.api.steps[-1].text


def test_a_session_that_cannot_be_resumed_is_not_left_locked(world, terminal):
    world.api.play(["An early answer.", "A later answer."])
    world.cli("run", "An early question.")
    terminal.start("--agent", "goose").send("/resume")
    terminal.wait_for("Resume:")
    terminal.send("early")
    terminal.wait_for_rest("This session's agent is toprope")
    assert "A later answer." in world.cli("run", "--continue", "Go on.").stdout


def test_with_no_key_it_plays_the_demo_and_then_takes_one(world, terminal):
    del world.env["ANTHROPIC_API_KEY"]
    world.env["PYTHON_KEYRING_BACKEND"] = "support.file_keyring.FileKeyring"
    terminal.start().wait_for("How will you start?")
    terminal.send("demo")
    terminal.wait_until(lambda text: "How will you start?" in text.partition("Receipt: proven.")[2])
    assert "Receipt: tests changed." in terminal.text() and "no sessions" in world.cli("sessions", "--all").stdout
    terminal.press("Enter")
    terminal.wait_for("API key for anthropic:")
    terminal.type("a-dummy-key")
    terminal.wait_for("*" * 11)
    terminal.press("Enter")
    terminal.wait_for("is in the system keyring")
    terminal.send("Hello.")
    terminal.wait_for_rest("Done.")
    assert "a-dummy-key" not in terminal.text()


def test_with_no_sandbox_it_gives_the_fix_before_any_message(world, terminal):
    programs = world.home / "bin"
    programs.mkdir()
    for name in ("git", "tmux"):
        (programs / name).symlink_to(shutil.which(name))
    world.env["PATH"] = str(programs)
    terminal.start().wait_for("bubblewrap")
    assert "There is no sandbox here" in terminal.text()
