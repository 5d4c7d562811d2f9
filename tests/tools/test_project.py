"""The `project` tool of no-shell mode."""

import os

import pytest

from sandbox.bench import CANARY, bench_of
from sandbox.servers import serve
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
    outcome = do(bench, "move", "old", "a/new")
    assert bench.read("a/new/link") == "code" and os.access(bench.ws / "a/new/deep/run", os.X_OK)
    assert [(change.before, change.after) for change in outcome.changes] == [(b"code", None), (None, b"code")]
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


def test_checks_run_in_their_folders_with_no_network(bench):
    site = serve(bench.world, {"/": "reached"})
    bench.set(mode="no-shell", host_ports=(site.port,))
    checks = [(bench.write("sub/here", "").parent, "ls"), (bench.ws, f"curl -s {site.host}")]
    outcome = bench.call(ProjectTool(action="check"), checks)
    assert outcome.text == f"`ls` passed\nhere\n\n`curl -s {site.host}` failed with exit code 7"
    assert outcome.is_error and site.hits == []
    with pytest.raises(TopropeError, match=r"AGENTS\.md"):
        do(bench, "check")
