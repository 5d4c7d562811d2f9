"""The project's checks decide whether the agent is done."""

from support.fake_api import edit, shell

RULES = '```toprope\nchecks = ["grep -q right a.txt || { echo still-wrong; exit 1; }"]\n```\n'


def test_a_failure_goes_back_until_it_is_mended(world):
    world.write("AGENTS.md", RULES), world.write("a.txt", "old\n")
    editor = world.turn(shell("echo wrong > a.txt"), "Done.", edit("a.txt", "wrong", "right"), "Mended.")
    assert "still-wrong\\n" in world.api.steps[2].text and len(world.api.steps) == 4
    assert "Check FAILED" in editor.said() and "Check passed" in editor.said()
    assert editor.request("_toprope/changes", {"sessionId": editor.session})["checks"][0]["passed"]


def test_the_user_gets_the_true_result_whatever_the_model_says(world):
    world.write("AGENTS.md", RULES), world.write("a.txt", "old\n")
    world.api.play([edit("a.txt", "old", "wrong"), *["All checks pass."] * 9])
    done = world.cli("run", "Fix it.")
    assert done.returncode == 3 and len(world.api.steps) == 5 and "checks still fail" in done.stdout.splitlines()[-1]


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
