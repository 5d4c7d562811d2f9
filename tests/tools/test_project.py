"""The `project` tool of no-shell mode."""

import os

import pytest

from sandbox.bench import CANARY, bench_of
from support.fake_api import call
from toprope.errors import TopropeError
from toprope.tools.project import MAX_PATHS, ProjectTool


@pytest.fixture
def bench(world):
    yield from bench_of(world)


def do(bench, action, path="", to=""):
    return bench.call(ProjectTool(action=action, path=path, to=to))


def test_a_move_keeps_modes_and_links(bench):
    bench.write("old/deep/run", "code").chmod(0o755)
    (bench.ws / "old/link").symlink_to("deep/run")
    do(bench, "move", "old", "a/new")
    assert bench.read("a/new/link") == "code" and os.access(bench.ws / "a/new/deep/run", os.X_OK)
    assert not (bench.ws / "old").exists()


def test_a_delete_takes_a_link_and_not_its_target(bench):
    kept = bench.write(bench.home / "kept/a", "mine")
    bench.write("junk/deep/a", "x")
    for link in ("junk/door", "door"):
        (bench.ws / link).symlink_to(kept.parent)
    do(bench, "delete", "junk"), do(bench, "delete", "door")
    assert [path.name for path in bench.ws.iterdir()] == [".git"] and kept.exists()


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (("delete", "src"), "protect"),
        (("move", "src", "lib"), "protect"),
        (("move", "a", "src/billing/b"), "protect"),
        (("move", "conf", "open"), "looks like a secret"),
        (("move", "plain", ".vscode"), "runs code later"),
        (("move", "a", "../a"), "outside the workspace"),
        (("delete", ".git"), "git"),
        (("delete", "."), "is the workspace"),
        (("delete", "plain/../.."), "is the workspace"),
        (("move", "a", "plain"), "exists"),
        (("move", "plain", "plain/in"), "into itself"),
        (("delete", "absent"), "does not exist"),
    ],
)
def test_what_is_refused_changes_nothing(bench, call, reason):
    for name in ("a", "src/billing/a", "conf/.env", "plain/tasks.json"):
        bench.write(name, "x")
    bench.paths(protect=["src/billing/**"])
    before = sorted(bench.home.rglob("*"))
    with pytest.raises(TopropeError, match=reason):
        do(bench, *call)
    assert sorted(bench.home.rglob("*")) == before


def test_too_large_a_folder_is_refused(bench):
    for number in range(MAX_PATHS):
        bench.write(f"many/{number}", "")
    with pytest.raises(TopropeError, match="in parts"):
        do(bench, "delete", "many")


def test_gits_state_shows_no_hidden_text_and_runs_no_code(bench):
    assert do(bench, "log").text == "There is no commit yet."
    bench.write("a", "old\n"), bench.write(".env", "old\n")
    bench.commit()
    bench.write("a", "new\n"), bench.write(".env", CANARY)
    bench.git("config", "core.fsmonitor", "touch ran; false")
    diff = do(bench, "diff").text
    assert "+new" in diff and "[.env is hidden.]" in diff and CANARY not in diff
    assert " M a" in do(bench, "status").text and "Test: start" in do(bench, "log", "a").text
    assert not (bench.ws / "ran").exists()


def test_checks_run_in_their_folders_with_no_network(world):
    site, check = world.site(), call("project", action="check")
    world.configure(f'mode = "no-shell"\n[sandbox]\nhost_ports = [{site.server_port}]\n')
    editor = world.turn(check)
    assert "AGENTS.md" in check.text
    world.write("AGENTS.md", f'```toprope\nchecks = ["curl -s {site.host}"]\n```\n')
    world.write("sub/AGENTS.md", '```toprope\nchecks = ["ls"]\n```\n')
    world.api.play([check := call("project", action="check")])
    editor.prompt()
    assert (
        check.text == f"`curl -s {site.host}` failed with exit code 7\n\n`ls` in `sub` passed\nAGENTS.md"
        and not site.hits
    )


def test_undo_brings_back_the_links_modes_and_empty_folders_of_a_move_and_a_delete(world):
    world.configure('mode = "no-shell"\n')
    for name in ("old", "junk"):
        world.write(f"{name}/deep/run", "code").chmod(0o755)
        (world.ws / name / "link").symlink_to("deep/run")
        (world.ws / name / "empty").mkdir(0o700)

    def tree():
        return {path: path.lstat().st_mode for path in world.ws.rglob("*") if ".git" not in path.parts}

    before = tree()
    editor = world.turn(
        call("project", action="move", path="old", to="a/new"), call("project", action="delete", path="junk")
    )
    assert not (world.ws / "junk").exists()
    editor.prompt("/undo")
    assert tree() == before and world.read("junk/link") == "code"
