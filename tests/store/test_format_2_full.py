"""Tasks, guests, goals, git history and trust that a release of format 2 stored still open, and go on."""

import json
import sqlite3
import tarfile
from contextlib import closing
from typing import get_args

import pytest

from hosting.kit import guest_table
from store.machine import HERE, install_machine
from support.fake_api import call, edit, shell
from tasks.kit import go_on, land, tasks
from toprope.events.format import Event
from toprope.session.log import read_entries


@pytest.fixture
def stored(world):
    return install_machine(world, "format_2_full")


def stored_events(log):
    with closing(sqlite3.connect(f"{log.as_uri()}?immutable=1", uri=True)) as database:
        return [json.loads(body) for (body,) in database.execute("SELECT body FROM events ORDER BY seq")]


def holds(now, then):
    """Fields may be added, but none may be lost or changed."""
    if isinstance(then, dict):
        return isinstance(now, dict) and all(key in now and holds(now[key], then[key]) for key in then)
    if isinstance(then, list):
        return isinstance(now, list) and len(now) == len(then) and all(map(holds, now, then))
    return now == then


@pytest.fixture
def untouched(tmp_path):
    """The logs of the fixtures that are archives, as the release wrote them."""
    for fixture in HERE.glob("format_*/machine.tar.xz"):
        with tarfile.open(fixture) as archive:
            archive.extractall(tmp_path, [each for each in archive if each.name.endswith("log.sqlite")], filter="tar")
    return list(tmp_path.glob("state/sessions/*/log.sqlite"))


def test_every_type_of_event_is_in_a_fixture(untouched):
    """For a new type, add a fixture that the code which is about to be released has written."""
    held = {event["type"] for log in (*untouched, *HERE.glob("format_*/log.sqlite")) for event in stored_events(log)}
    known = {kind.model_fields["type"].default for kind in get_args(Event)}
    assert known - held == {"hunks_kept"}  # only format 1 wrote it, and `tests/checkpoints/` converts it
    assert held <= known


def test_every_log_verifies_and_loses_no_field(untouched):
    assert len(untouched) == 10
    for log in untouched:
        for then, entry in zip(stored_events(log), read_entries(log), strict=True):
            assert holds(entry.event.model_dump(mode="json"), then), then


def test_a_moved_session_and_its_fork_keep_the_steering_and_spare_the_users_save(world, stored):
    for session in (stored.steered, stored.fork):
        assert world.cli("run", "--resume", session, "Go on.").returncode == 0
        assert "Keep it short." in world.api.steps[-1].text and "Never mind." not in world.api.steps[-1].text
    assert "+its" in world.cli("diff", stored.fork).stdout
    assert world.cli("undo", stored.steered).returncode == 0
    assert world.read("mine.txt") == "mine\n" and not (world.ws / "its.txt").exists()


def test_a_guest_goes_on_without_the_thinking_that_was_refused(world, stored):
    world.configure(guest_table(world))
    editor = world.editor(session=False)
    editor.load(stored.hosted)
    assert "Greeted." in editor.said() and any(update["sessionUpdate"] == "plan" for update in editor.updates)
    assert editor.prompt("Go on.") == "end_turn"
    (step,) = world.api.steps
    assert "You are welcome." in step.text and [block["type"] for _, block in step.blocks].count("thinking") == 1


def test_a_goal_is_taken_up_where_it_stopped(world, stored):
    def met():
        return [each["met"] for each in json.loads(world.cli("receipt", stored.goal, "--json").stdout)["goal"]]

    assert met() == [True, False]
    results = [{"criterion": number, "met": True, "evidence": "I tried it."} for number in (1, 2)]
    world.api.play([edit("calc.sh", "sub()", "# Subtracts.\nsub()"), "Done.", call("verdict", results=results)])
    assert world.cli("run", "--resume", stored.goal, "Go on.").returncode == 0
    assert met() == [True, True]


def test_a_session_goes_on_in_its_worktree_and_knows_where_a_link_could_be_planted(world, stored):
    world.configure('[sandbox]\nread = ["~/shelf/books"]\n')
    (world.home / "shelf/books").rmdir(), (world.home / "shelf/books").symlink_to(world.home / "large")
    world.api.play([shown := shell("git show --name-only --format= && cat apart.txt")])
    done = world.cli("run", "--resume", stored.in_worktree, "Go on.")
    assert shown.text.split() == ["apart.txt", "apart"] and "~/shelf/books is ignored" in done.stdout


def test_a_pruned_branch_comes_back(world, stored):
    assert not world.git("branch", "--list", "idea")
    assert world.cli("undo", stored.pruned, "--git").returncode == 0
    assert world.git("show", "idea:idea.txt") == "an idea\n" and not world.git("fsck", "--no-dangling")


def test_a_file_comes_back_from_a_borrowed_pack(world, stored):
    world.ws = world.home / "large"
    assert world.cli("undo", stored.borrowing).returncode == 0
    assert world.read("lent.txt") == "only the pack has this\n"


def test_the_projects_server_is_still_trusted_and_its_tool_allowed(world, stored):
    editor = world.turn(found := call("mcp__notes__find"))
    assert "Buy rope." in found.text and not editor.asked


def test_tasks_are_listed_answered_and_landed(world, stored):
    states = {task: found["state"] for task, found in tasks(world, "--all").items()}
    assert states == {stored.landed: "landed", stored.waiting: "waiting", stored.killed: "stopped"}
    assert world.git("rev-parse", "HEAD")[:12] in world.cli("task", "list", "--all", "--json").stdout
    both = [shell("touch first.txt"), shell("touch second.txt")]  # the first was allowed under the release
    assert go_on(world, "answer", stored.waiting, "yes", script=both)["state"] == "done"
    assert [each.failed for each in both] == [False, False] and land(world, stored.waiting)["code"] == 0
    assert world.git("show", "--name-only", "--format=").split() == ["first.txt", "second.txt"]


def test_a_killed_task_keeps_its_work_and_reads_its_letter(world, stored):
    assert "+half" in world.cli("diff", stored.killed).stdout
    assert go_on(world, "tell", stored.killed, "Go on.", script=[log := shell("git log")])["state"] == "done"
    assert "Mind the gap." in world.api.steps[0].text and "Change name.txt" in log.text
