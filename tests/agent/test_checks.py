"""The project's checks decide whether the agent is done."""

import pytest

from support.fake_api import edit, shell

RULES = '```toprope\nchecks = ["grep -q right a.txt || { echo still-wrong; exit 1; }"]\n```\n'


def test_a_failure_goes_back_until_it_is_mended(world):
    world.write("AGENTS.md", RULES), world.write("a.txt", "old\n")
    editor = world.turn(shell("echo wrong > a.txt"), "Done.", edit("a.txt", "wrong", "right"), "Mended.")
    assert "still-wrong\\n" in world.api.steps[2].text and len(world.api.steps) == 4
    assert "Check FAILED" in editor.said() and "Check passed" in editor.said()
    assert editor.request("_toprope/changes", {"sessionId": editor.session})["checks"][0]["passed"]


def test_a_silent_failure_shows_no_empty_block(world):
    world.write("AGENTS.md", '```toprope\nchecks = ["grep -q right a.txt"]\n```\n')
    editor = world.turn(shell("echo wrong > a.txt"), "Done.", shell("echo right > a.txt"), "Mended.")
    assert "Check FAILED" in editor.said() and "```" not in editor.said()


def test_the_user_gets_the_true_result_whatever_the_model_says(world):
    world.write("AGENTS.md", RULES), world.write("a.txt", "old\n")
    world.api.play([edit("a.txt", "old", "wrong"), *["All checks pass."] * 9])
    done = world.cli("run", "Fix it.")
    assert (
        done.returncode == 3
        and len(world.api.steps) == 5
        and "checks still fail" in done.stdout
        and "Receipt: failing" in done.stdout
    )


def test_checks_run_in_their_own_folder_and_only_for_changes_there(world):
    world.write("pkg/AGENTS.md", '```toprope\nchecks = ["test -f inside.txt"]\n```\n')
    editor = world.turn(shell("touch outside.txt"))
    assert "Check" not in editor.said()
    world.api.play([shell("touch pkg/inside.txt")])
    editor.prompt()
    assert "Check passed" in editor.said()


def test_a_check_that_may_not_run_has_not_passed(world):
    world.write("AGENTS.md", '```toprope\nchecks = ["make test"]\ndeny = ["make"]\n```\n')
    world.api.play([shell("touch a.txt")])
    done = world.cli("run", "Go.")
    assert done.returncode == 3 and "It was not run" in done.stdout and len(world.api.steps) == 2


def test_a_pass_is_no_longer_shown_once_the_files_are_taken_back(world):
    world.write("AGENTS.md", '```toprope\nchecks = ["test -e made"]\n```\n')
    editor = world.turn(shell("touch made"))
    session = {"sessionId": editor.session}
    assert [check["passed"] for check in editor.request("_toprope/changes", session)["checks"]] == [True]
    editor.prompt("/undo")
    assert editor.request("_toprope/changes", session)["checks"] == []


def checks_shown(editor, **params):
    found = editor.request("_toprope/changes", {"sessionId": editor.session, **params})
    return {check["folder"]: check["passed"] for check in found["checks"]}, len(found["staleChecks"])


def test_a_pass_holds_only_for_its_folder_and_the_files_that_it_saw(world):
    world.write(".gitignore", "*.log\n")
    for folder in ("api", "web"):
        world.write(f"{folder}/AGENTS.md", RULES)
    editor = world.turn(shell("echo wrong > api/a.txt; echo right > web/a.txt"))
    world.write("server.log", "ignored\n")
    assert checks_shown(editor) == ({"api": False, "web": True}, 0)
    world.write("web/a.txt", "broken\n")
    assert checks_shown(editor) == ({"api": False}, 1)
    world.api.play([shell("echo right | tee api/a.txt web/a.txt")]), editor.prompt()
    editor.close()
    (resumed := world.editor(session=False)).load(editor.session)
    assert checks_shown(resumed) == ({"api": True, "web": True}, 0)
    assert checks_shown(resumed, turn=1) == ({"api": False}, 1)


@pytest.mark.parametrize("flags", [(), ("--max-steps", "1")], ids=["failed", "never ran"])
def test_checks_stay_owed_but_send_back_only_a_turn_that_changed_files(world, flags):
    world.write("AGENTS.md", RULES)
    world.api.play([shell("echo wrong > a.txt")])
    assert world.cli("run", *flags, "Do it.").returncode == 3
    steps = len(world.api.steps)
    assert world.cli("run", "--continue", "What now?").returncode == 3 and len(world.api.steps) == steps + 1
    world.write("a.txt", "right\n")
    assert world.cli("run", "--continue", "And now?").returncode == 0


def test_a_check_of_the_disk_is_no_pass_for_an_edit_to_unsaved_text(world):
    world.write("AGENTS.md", RULES)
    path, editor = world.write("a.txt", "right\n"), world.editor(lsp=True)
    opened = {"uri": path.as_uri(), "languageId": "text", "version": 1, "text": "right\nunsaved\n"}
    editor.notify("textDocument/didOpen", {"textDocument": opened})
    world.api.play([edit("a.txt", "right", "wrong")]), editor.prompt()
    assert "did not see the files" in editor.said() and "Check passed" not in editor.said()


def test_a_long_command_in_a_receipt_is_marked_as_cut(world):
    assert "word…` (exit 0)" in world.turn(shell("touch made; echo" + " word" * 60)).said()
