"""Undo takes back exactly what the agent did, and nothing that anybody else did."""

import asyncio
import os
import random

import pytest

from toprope.edits.change import FileChange
from toprope.events.files import FilesChanged


@pytest.mark.parametrize(
    "script",
    [
        "rm -r d; chmod 600 a; echo new > made; ln -s a link; mkdir -p x/y",
        "mv d e; rmdir empty",
        "rm -r d a; echo file > d; mkdir a; echo inner > a/inner",
        "mv d ../outside; ln -s ../outside d",
        "ln -sf d/bin old-link; chmod 500 d",
        "ln -f a d/bin",
        "printf x > \"$(printf 'caf\\351 100%%41\\nnext')\"",
    ],
)
def test_undo_and_redo_are_exact(desk, script):
    desk.write("a", "one\r\n"), desk.write("d/bin", b"\0\xff"), desk.sh("mkdir -m 710 empty; ln -s nowhere old-link")
    session, before = desk.session(), desk.files()
    session.run(1, script)
    after = desk.files()
    session.diff().encode(errors="surrogateescape")
    assert session.undo().conflicts == () and desk.files() == before != after
    assert desk.session(session.log).redo().conflicts == () and desk.files() == after


@pytest.mark.parametrize("seed", range(8))
def test_random_turns_can_be_walked_back_and_forth(desk, seed):
    chance, session, states = random.Random(seed), desk.session(), [desk.files()]
    verbs = ["echo {n} >> {0}", "mkdir -p {0}", "rm -r {0}", "mv -T {0} {1}", "ln -sT nowhere/x {0}", "chmod 75{n} {0}"]
    for turn in range(1, 13):
        for _ in range(2):
            paths = [["/".join(chance.choices("ab", k=chance.randint(1, 2))) for _ in "12"] for _ in range(3)]
            commands = [chance.choice(verbs).format(*pair, n=chance.randrange(8)) for pair in paths]
            session.run(turn, "exec 2> /dev/null; " + "".join(f"{command} || true; " for command in commands))
        if desk.files() != states[-1]:
            states.append(desk.files())
    for state in reversed(states[:-1]):
        assert session.undo().conflicts == () and desk.files() == state
    assert "nothing to undo" in session.undo().text
    for state in states[1:]:
        assert session.redo().conflicts == () and desk.files() == state
    assert "nothing to redo" in session.redo().text
    assert session.rewind(1).conflicts == () and desk.files() == states[0]


def test_what_the_user_does_between_calls_is_theirs(desk):
    desk.write("a", desk.lines)
    session = desk.session()
    session.run(1, "sed -i 's/line 2\\./agent/' a")
    desk.swap("a", "line 3.", "user"), desk.write("notes", "mine\n")
    session.run(1, "sed -i 's/line 9\\./agent again/' a")
    desk.swap("a", "line 15.", "later"), desk.sh("chmod +x a")
    assert session.undo().restored == ("a",) and desk.read("notes") == "mine\n" and os.access(desk.root / "a", os.X_OK)
    assert desk.read("a") == desk.lines.replace("line 3.", "user").replace("line 15.", "later")


def test_a_collision_leaves_that_file_and_names_it(desk):
    desk.write("clash", "old\n"), desk.write("calm", "old\n")
    session = desk.session()
    session.run(1, "echo agent > clash; echo agent > calm; mkdir new; echo agent > new/made; touch new/other")
    desk.write("clash", "user\n"), desk.write("new/made", "agent\nuser\n")
    report = session.undo()
    assert (report.restored, report.conflicts) == (("calm", "new/other"), ("clash", "new/made"))
    assert "`clash`" in report.text and (desk.read("clash"), desk.read("new/made")) == ("user\n", "agent\nuser\n")
    desk.write("clash", "agent\n")
    assert session.revert(1, "clash").restored == ("clash",) and desk.read("clash") == "old\n"


def test_another_sessions_edit_during_a_command_is_not_the_commands(desk):
    desk.write("shared", desk.lines)
    ours, theirs = desk.session(), desk.session()

    async def overlap():
        async with ours.checkpoints.watching(1, "long"):
            await theirs.editing(1, "theirs", "theirs\n")
            await theirs.editing(1, "shared", "top\n" + desk.lines)
            desk.sh("echo bottom >> shared")

    desk.wait(overlap())
    assert ours.undo().restored == ("shared",) and desk.read("shared") == "top\n" + desk.lines


def test_overlapping_calls_and_a_cancelled_one_are_recorded_once(desk):
    session = desk.session()

    async def slow(started):
        async with session.checkpoints.watching(1, "slow"):
            desk.write("a", "1\n"), started.set()
            await asyncio.Event().wait()

    async def overlap():
        task = asyncio.create_task(slow(started := asyncio.Event()))
        await started.wait()
        async with session.checkpoints.watching(1, "quick"):
            desk.write("b", "1\n")
        desk.write("c", "1\n")
        while not task.done():
            task.cancel()
            await asyncio.sleep(0)
        assert task.cancelled()

    desk.wait(overlap())
    changes = [(event.call_id, event.paths) for event in session.log if isinstance(event, FilesChanged)]
    assert changes == [("slow", ("a",)), ("quick", ("b",)), ("slow", ("c",))]


def test_caches_and_touches_are_no_change(desk):
    desk.write("a", "same\n"), desk.write("old/__pycache__/a.pyc", "")
    session = desk.session()
    session.run(1, "touch a; rm -r old/__pycache__; mkdir __pycache__; touch __pycache__/a.pyc; git init -q")
    session.run(1, "touch old/pyvenv.cfg")
    assert not any(isinstance(event, FilesChanged) for event in session.log)


def test_edits_cover_new_folders_hard_links_and_files_outside(desk):
    desk.write("a", "old\n"), desk.write("../far", "old\n"), desk.sh("chmod 751 a; ln a twin; mkdir empty")
    session, before = desk.session(), desk.files()
    session.run(1, "true")
    for name in ("a", "x/y/new", "empty/new", desk.folder / "far"):
        session.edit(1, name, "new\n")
    assert session.checkpoints.older_text(desk.root / "a") == [b"old\n"]
    session.undo()
    assert desk.files() == before and desk.read("../far") == "old\n"


def test_nothing_is_written_through_a_folder_that_became_a_link(desk):
    desk.write("d/gone", "old\n")
    session = desk.session()
    session.run(1, "rm d/gone; echo new > d/made")
    desk.sh("mv d ../elsewhere; ln -s ../elsewhere d")
    assert session.undo().conflicts == ("d/gone",)
    assert [path.name for path in (desk.folder / "elsewhere").iterdir()] == ["made"]


@pytest.mark.parametrize("script", ["gzip big", "mv node_modules deps"])
def test_what_may_be_the_only_copy_is_not_deleted(desk, script):
    desk.write("big", "0" * 5000), desk.write("node_modules/x/a.js", "a\n")
    session = desk.session(max_file_mb=0.001)
    session.run(1, script)
    after = desk.files()
    assert "all that is left of" in session.undo().text and desk.files() == after


@pytest.mark.parametrize("setup", ["true", "git pack-refs --all", "git checkout -q --detach"])
def test_undo_says_when_head_has_moved(desk, setup):
    first = desk.sh(f"git init -q; git commit -q --allow-empty -m first; {setup}; git rev-parse HEAD")
    session = desk.session()
    session.run(1, "echo 1 > a; git add a; git commit -qm second")
    session.run(2, "echo 1 > b")
    assert "HEAD" not in session.undo().text and f"HEAD has moved since, from {first[:8]}" in session.undo().text


def test_a_killed_command_can_be_undone_but_not_what_the_user_did_later(desk):
    desk.write("gone", "old\n"), desk.write("mine", "old\n")
    killed = desk.session()

    async def until_killed():
        async with killed.checkpoints.watching(1, "cut"):
            desk.sh("rm gone; echo new > made")
            await killed.editing(1, "typed", "new\n")
            return list(killed.log)

    log = desk.wait(until_killed())
    died = (desk.root / "typed").stat().st_ctime - 0.49
    os.utime(desk.state / "shadow.git/holds" / log[0].pulse, (died, died))
    while (desk.root / "mine").stat().st_ctime < died + 0.51:
        desk.write("mine", "later\n")
    resumed = desk.session(log)
    desk.wait(resumed.checkpoints.recover())
    assert resumed.undo().restored == ("gone", "made", "typed") and desk.read("mine") == "later\n"
    assert "`mine`" in resumed.notices[0]
    again = desk.session(resumed.log)
    desk.wait(again.checkpoints.recover())
    assert again.log == resumed.log


def test_an_undo_or_a_redo_that_fails_is_not_used_up(desk):
    desk.write("first", "old\n"), desk.write("second", "old\n")
    session = desk.session()
    session.edit(1, "first", "wanted\n"), session.edit(2, "second", "unwanted\n"), desk.write("second", "user\n")
    assert session.undo().conflicts == ("second",) and not session.turns()[1].undone
    desk.write("second", "unwanted\n")
    assert session.undo().restored == ("second",) and desk.read("first") == "wanted\n"
    desk.write("second", "user\n")
    assert session.redo().conflicts == ("second",)
    desk.write("second", "old\n")
    assert session.redo().restored == ("second",) and desk.read("second") == "unwanted\n"


def test_an_undo_that_can_do_no_more_goes_to_the_turn_before_and_says_what_is_left(desk):
    desk.write("second", "old\n")
    session = desk.session()
    session.edit(1, "first", "new\n"), session.edit(2, "second", "agent\n"), desk.write("second", "user\n")
    assert "or else the turn before" in session.undo().text
    report = session.undo()
    assert (report.restored, report.conflicts, report.turns) == (("first",), ("second",), (1,))


def test_two_undos_do_not_remove_the_last_copy_of_what_was_too_large(desk):
    desk.write("big", "0" * 5000)
    session = desk.session(max_file_mb=0.001)
    session.run(1, "gzip -k big"), session.run(2, "rm big")
    session.undo()
    assert "all that is left of `big`" in session.undo().text and "big.gz" in desk.files()


def test_undo_names_the_folders_that_it_cannot_look_into(desk):
    session = desk.session()
    session.run(1, "mkdir -p node_modules/x; echo 1 > node_modules/x/a.js; git init -q clone")
    assert session.undo().conflicts == ("clone/.git", "node_modules") and session.changes() == ()


def test_where_two_sessions_commands_overlap_neither_undo_takes_the_change(desk):
    ours, theirs = desk.session(), desk.session()

    async def overlap():
        async with ours.checkpoints.watching(1, "long"):
            desk.write("early", "ours\n")
            await asyncio.sleep(0.02)
            async with theirs.checkpoints.watching(1, "short"):
                desk.write("both", "theirs\n")
            desk.write("late", "ours\n")

    desk.wait(overlap())
    assert {file.path: file.unsure for file in ours.changes()} == {"both": True, "early": False, "late": False}
    assert ours.undo().restored == ("early", "late") and theirs.undo().conflicts == theirs.revert().conflicts == (
        "both",
    )
    assert theirs.revert(None, "both").restored == ("both",)


@pytest.mark.parametrize("is_late", [False, True])
def test_a_save_that_the_editor_reports_is_the_users(desk, is_late):
    desk.write("mine", "old\n")
    session = desk.session()

    async def command():
        async with session.checkpoints.watching(1, "call"):
            desk.write("made", "agent\n"), desk.write("mine", "typed\n")
            if not is_late:
                session.checkpoints.saved_by_user(desk.root / "mine", b"typed\n")
        if is_late:
            session.checkpoints.saved_by_user(desk.root / "mine", b"typed\n")

    desk.wait(command())
    assert session.undo().restored == ("made",) and desk.read("mine") == "typed\n"


@pytest.mark.parametrize("reached", ["nothing", "disk", "log"])
def test_an_edit_can_be_undone_wherever_a_kill_cuts_it(desk, reached):
    desk.write("a", desk.lines)
    new, killed = desk.lines.replace("line 1.", "agent"), desk.session()
    changes = [
        FileChange(desk.root / "a", desk.lines.encode(), new.encode()),
        FileChange(desk.root / "new/b", None, b"made\n"),
    ]
    desk.wait(killed.checkpoints.intend(1, "cut", changes))
    if reached != "nothing":
        desk.write("a", new), desk.write("new/b", "made\n")
    if reached == "log":
        desk.wait(killed.checkpoints.edited(1, "cut", changes))
        desk.wait(killed.checkpoints.intend(1, "cut", changes))  # as if it had not been cleared
    desk.swap("a", "line 15.", "user")
    resumed = desk.session(killed.log)
    desk.wait(resumed.checkpoints.recover())
    assert len(resumed.log) == 1
    assert not resumed.undo().conflicts
    assert list(desk.files()) == ["a"] and desk.read("a") == desk.lines.replace("line 15.", "user")
