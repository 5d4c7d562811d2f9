"""The composer, the keys of a turn, questions, and leaving."""

import base64
import os
import re
import signal
from pathlib import Path

from support.fake_api import edit, shell
from support.world import API_KEY, eventually, running

PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="


def test_a_message_is_pasted_typed_edited_and_found_again(world, terminal):
    world.env["EDITOR"] = "sed -i s/three/3/"
    terminal.start().tmux("set-buffer", f"one\n{API_KEY}\n")
    terminal.tmux("paste-buffer", "-p")
    terminal.press("two", "M-Enter", "three", "C-g")
    terminal.wait_for("  3")
    terminal.press("Enter")
    terminal.wait_for_rest("Done.")
    assert len(world.api.steps) == 1 and re.search(r"one\\n\S.*\\ntwo\\n3", world.api.steps[0].text)
    terminal.send("Another.")
    terminal.wait_for_rest("Done.", 2)
    terminal.press("C-r", "two")
    terminal.wait_for("two", 3)
    (history,) = world.state.glob("workspaces/*/chat/history")
    assert "Another." in history.read_text() and API_KEY not in history.read_text()


def test_files_and_commands_are_completed_and_an_image_goes_as_one(world, terminal):
    world.write("docs/my notes.txt", "The notes say hello.\n")
    world.write("shot.png", base64.b64decode(PIXEL))
    world.write("AGENTS.md", '```toprope\nhide = ["notes.key"]\n```\n')
    world.write("notes.key", "hidden")
    terminal.start().type("/rew")
    terminal.wait_for("Go back to before an earlier message")
    terminal.press("C-c")
    terminal.type("See @shot.png, and @notes")
    terminal.wait_for("docs/my notes.txt")
    assert "notes.key" not in terminal.text()
    terminal.press("Tab", "Enter", "Enter")
    terminal.wait_for_rest("Done.")
    request = world.api.steps[0]
    assert "The notes say hello." in request.text and "image" in [block["type"] for _, block in request.blocks]


def test_words_steer_a_command_waits_and_escape_stops(world, terminal):
    marker = f"654.{world.api.server_port}"
    world.api.play([shell("echo first line; until [ -e go ]; do sleep 0.05; done"), shell(f"sleep {marker}")])
    terminal.start().send("Do it.")
    terminal.wait_for("  first line")
    world.write("style.txt", "Tabs are wide.")
    terminal.send("Use tabs. See @style.txt")
    terminal.wait_until(lambda text: "> Use tabs." in text.partition("Working")[0])
    terminal.send("/context")
    terminal.wait_for("Waiting: /context")
    world.write("go", "")
    assert eventually(lambda: running(f"sleep\0{marker}"), 60) and "Use tabs." in world.api.steps[1].text
    assert "Tabs are wide." in world.api.steps[1].text
    terminal.press("Escape")
    terminal.wait_for_rest("Stopped.")
    assert not running(f"sleep\0{marker}") and "tokens are in use" not in terminal.text()
    terminal.press("Enter")  # what was waiting is back in the composer
    terminal.wait_for("tokens are in use")


def test_questions_take_one_key_or_a_remark_and_never_earlier_typing(world, terminal):
    world.write("a.txt", "old\n")
    draft = lambda: terminal.wait_for("> yes")  # noqa: E731
    world.api.play([draft, edit("a.txt", "old", "bad"), edit("a.txt", "old", "new"), shell("touch made")])
    terminal.start().press("BTab", "BTab", "BTab")
    terminal.wait_for("ask \u00b7")
    terminal.send("Do it.")
    terminal.type("yes")
    terminal.wait_for("Allow?")
    assert "+bad" in terminal.text() and terminal.variable("window_bell_flag") == "1"
    terminal.press("Enter")
    terminal.type("a")
    terminal.wait_for("Allow? a")
    assert not eventually(lambda: "Allow? a" not in terminal.text(), 1)  # a pause for thought
    terminal.send(" better word, please")
    terminal.wait_until(lambda text: "Allow?" in text.partition("+new")[2])
    assert world.read("a.txt") == "old\n" and "a better word, please" in world.api.steps[1].text
    terminal.press("C-y")
    terminal.wait_until(lambda text: "Allow?" in text.partition("? touch made")[2])
    terminal.press("Escape")
    terminal.wait_for_rest("Stopped.")
    assert world.read("a.txt") == "new\n" and not (world.ws / "made").exists() and "> yes" in terminal.text()
    assert terminal.text().count("+new") == 1


def test_the_mode_can_be_changed_during_a_question_and_may_settle_it(world, terminal):
    world.api.play([shell("touch made")])
    terminal.start("--mode", "ask").send("Do it.")
    terminal.wait_for("Allow?")
    terminal.press("BTab")
    terminal.wait_for_rest("Done.")
    assert (world.ws / "made").exists() and "auto \u00b7" in terminal.text() and "Allow?" not in terminal.text()


def test_the_users_own_command_is_theirs_and_the_model_sees_it(world, terminal):
    terminal.start().send("!echo mine | tee ../outside own.txt | tr a-z A-Z; echo; printf %0400d 7; exit 4")
    terminal.wait_for_rest("[Exit code 4]")
    assert re.search(r"MINE\n *\n  0{399}7", terminal.text())
    terminal.send("And now?")
    terminal.wait_for_rest("Done.")
    assert "MINE" in world.api.steps[0].text and (world.home / "outside").exists()
    assert "own.txt" not in world.cli("diff").stdout


def test_ctrl_c_clears_then_stops_then_leaves_the_terminal_as_it_was(world, terminal):
    modes = terminal.modes()
    world.api.play([shell("echo begun; sleep 600")])
    terminal.start().send("Wait.")
    terminal.wait_for("  begun")
    terminal.type("a draft")
    terminal.wait_for("a draft")
    terminal.press("C-c")
    terminal.wait_until(lambda text: "a draft" not in text and "Esc stops" in text)
    terminal.press("C-c")
    terminal.wait_for_rest("Stopped.")
    terminal.press("C-c")
    assert terminal.process.wait(60) == 0 and terminal.modes() == modes and terminal.variable("cursor_flag") == "1"
    terminal.wait_for(f"toprope --resume {world.cli('sessions').stdout.split()[0]}")
    assert "% context" not in terminal.text()


def test_a_signal_in_mid_question_leaves_the_terminal_as_it_was(world, terminal):
    modes = terminal.modes()
    world.api.play([shell("touch made")])
    terminal.start("--mode", "ask").send("Do it.")
    terminal.wait_for("Allow?")
    os.kill(terminal.process.pid, signal.SIGTERM)
    assert terminal.process.wait(60) == 130 and terminal.modes() == modes and not (world.ws / "made").exists()


def test_a_fault_in_drawing_is_told_once_and_leaves_the_terminal_as_it_was(terminal):
    modes = terminal.modes()
    terminal.run_python(
        "from toprope.chat import status; from toprope.cli.main import main\n"
        "status.working_line = lambda *_, **__: 1 / 0\n"
        "main()"
    )
    terminal.wait_for("% context")
    terminal.send("Hello.")
    assert terminal.process.wait(60) != 0 and terminal.modes() == modes and terminal.variable("cursor_flag") == "1"
    terminal.wait_for("division by zero")
    assert terminal.text().count("division by zero") == 1 and terminal.variable("wrap_flag") == "1"


def test_narrowing_the_window_in_mid_turn_leaves_no_row_behind_and_loses_none(world, terminal):
    wide = "printf 'row%s %060d\\n' 1 0 2 0 3 0; until [ -e go ]; do sleep 0.05; done; echo short"
    world.api.play(["Before.", shell(f"{wide}; seq 4; sleep 600")])
    terminal.start().send("One.")
    terminal.wait_for_rest("Before.")
    terminal.send("Two.")
    terminal.wait_for("row3 0")
    world.write("go", "")
    terminal.wait_for("  short")
    terminal.resize(40, 24)
    terminal.wait_for("0\u2026")
    terminal.press("Escape")
    terminal.wait_for_rest("Stopped.")
    text = terminal.text()
    assert "\u2022 printf" not in text and all(text.count(words) == 1 for words in ("Before.", "> Two.", "% context"))


def test_a_narrow_window_with_no_colour_shows_each_word_once_across_a_resize(world, terminal):
    world.env["NO_COLOR"] = "1"
    paragraphs = [f"`Part {n}.` " + "\u6f22\u5b57" * 20 for n in range(30)]
    world.api.play(
        [shell(r"printf '\033]2;planted\007\033[3J'"), "\n\n".join([*paragraphs, "\x1b[2J\x1b[31mThe end."])]
    )
    terminal.start().type("The question.")
    terminal.resize(40, 12)
    terminal.press("Enter")
    terminal.wait_for_rest("The end.")
    terminal.resize(60, 20)
    terminal.type("more")
    terminal.wait_for("more")
    text = terminal.text()
    assert all(text.count(words) == 1 for words in ("The question.", "% context", *(f"Part {n}." for n in range(30))))
    assert text.count("\u6f22") == 600 and "planted" not in terminal.variable("pane_title")
    assert not re.search(r"\x1b\[([\d;]*;)?[349][0-8][;m]", terminal.text(colours=True))


def test_a_chat_at_rest_does_not_wake(world, terminal):
    def wakings():
        return re.search(r"\nvoluntary_ctxt_switches:.*", Path(f"/proc/{terminal.process.pid}/status").read_text())[0]

    def stays_asleep():
        before = wakings()
        return not eventually(lambda: wakings() != before, 0.7)

    terminal.start().send("Hello.")
    terminal.wait_for_rest("Done.")
    assert eventually(stays_asleep, 60)


def test_with_no_terminal_it_prints_its_usage(world):
    for args in ([], ["--continue"], ["--mode", "plan", "run", "Go."]):
        done = world.cli(*args)
        assert done.returncode == 2 and "usage" in done.stderr and not world.api.steps
