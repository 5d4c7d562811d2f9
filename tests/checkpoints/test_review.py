"""Changes are shown as the agent's alone, and can be kept or reverted a hunk at a time."""

import hashlib

import pytest

from toprope.checkpoints.review.listing import not_taken_back
from toprope.checkpoints.review.present import Present
from toprope.errors import NotFoundError
from toprope.events.files import HunksKept


def added(session, turn=None):
    return [line.strip() for file in session.changes(turn) for hunk in file.hunks for line in hunk.added]


@pytest.fixture
def session(desk):
    desk.write("a", desk.lines)
    session = desk.session()
    session.swap(1, "a", "line 2.\n", "one\nmore\n"), session.swap(1, "a", "line 9.", "two")
    desk.swap("a", "line 5.", "user")
    session.swap(2, "a", "line 16.", "three")
    return session


def test_the_users_edits_are_on_both_sides(desk, session):
    (file,) = session.changes()
    assert (file.before, file.after) == (desk.lines.replace("line 5.", "user"), desk.read("a"))
    assert (file.status, file.added, file.removed) == ("modified", 4, 3)
    assert [(hunk.before_start, hunk.after_start) for hunk in file.hunks] == [(3, 3), (10, 11), (17, 18)]
    assert (added(session, 1), added(session, 2)) == (["one", "more", "two"], ["three"])
    assert [(turn.turn, turn.paths, turn.undone) for turn in session.turns()] == [
        (1, ("a",), False),
        (2, ("a",), False),
    ]


@pytest.mark.parametrize("turn", [None, 1])
def test_a_reverted_hunk_vanishes_and_the_others_keep_their_ids(desk, session, turn):
    first, *rest = [hunk.id for hunk in session.changes(turn)[0].hunks]
    assert session.revert(turn, "a", first).restored == ("a",)
    assert [hunk.id for hunk in session.changes(turn)[0].hunks] == rest
    assert (added(session, 1), added(session, 2)) == (["two"], ["three"])
    with pytest.raises(NotFoundError):
        session.revert(turn, "a", first)
    session.redo()
    assert added(session, 1) == ["one", "more", "two"]
    session.revert(turn, None, first), session.undo(), session.undo()
    assert desk.read("a") == desk.lines.replace("line 5.", "user") and session.changes() == ()
    assert [turn.undone for turn in session.turns()] == [True, True]


def test_reverting_everything_spares_what_was_kept_also_after_a_restart(desk, session):
    session.edit(2, "image", b"\0png"), session.edit(2, "d/new", "new\n")
    session.keep(None, "a", session.changes()[0].hunks[1].id), session.keep(2, "image")
    resumed = desk.session(session.log)
    assert resumed.revert().restored == ("a", "d/new") and desk.files().keys() == {"a", "image"}
    assert added(resumed) == ["two"] and all(file.kept for file in resumed.changes())


def test_a_folder_goes_with_its_last_reverted_file(desk):
    session = desk.session()
    session.run(1, "mkdir -p d/e; echo 1 > d/e/a; echo 2 > d/b")
    session.revert(1, "d/e/a")
    assert desk.files().keys() == {"d", "d/b"}
    session.revert(1, None, session.changes()[0].hunks[0].id)
    assert desk.files() == {} and "nothing to undo" in session.undo().text


def test_a_turn_that_was_overwritten_is_shown_as_it_was(desk, session):
    session.swap(3, "a", "three", "four")
    assert added(session, 2) == ["three"] and not session.changes(2)[0].current
    assert added(session) == ["one", "more", "two", "four"] and session.revert(2).conflicts == ("a",)


def test_a_new_file_that_the_user_touched_still_shows_the_agents_lines(desk):
    session = desk.session()
    session.edit(1, "a", "one\ntypo\nthree\n"), desk.swap("a", "typo", "two")
    assert added(session) == ["one", "three"]


def test_git_can_apply_the_diff(desk):
    desk.write("a b", desk.lines + "last"), desk.write("gone", "x\r\n"), desk.write("tool", "true\n")
    session = desk.session()
    session.run(1, "sed -i '1d; 5s/$/!/; 15i new' 'a b'; echo ! >> 'a b'; rm gone; chmod +x tool; ln -s tool link")
    session.run(1, "touch empty; echo 1 > 'odd\"name'")
    after = desk.files()
    desk.write("../patch", session.diff()), session.undo(), desk.sh("git apply ../patch")
    assert desk.files() == after


def test_git_can_apply_the_diff_of_links(desk):
    desk.sh("echo text > file; ln -s file link; ln -s file moved; ln -s file gone")
    session = desk.session()
    session.run(1, "rm file link gone; ln -s link file; echo other > link; ln -sfn link moved")
    after = desk.files()
    desk.write("../patch", session.diff()), session.undo()
    assert desk.sh("git apply ../patch 2>&1") == "" and desk.files() == after


def test_hidden_and_binary_contents_are_not_shown(desk):
    session = desk.session()
    session.run(1, "echo PASSWORD=hunter2 > .env; printf 'hunter2\\0' > blob")
    assert [(file.withheld, file.after) for file in session.changes()] == [("hidden", None), ("binary", None)]
    assert "hunter2" not in session.diff() + repr(session.changes()) and "b/.env" in session.diff()


def test_what_was_kept_is_the_baseline_of_the_next_turn(desk):
    desk.write("a", "one\ntwo\nthree\n")
    session = desk.session()
    session.swap(1, "a", "two", "KEPT"), session.edit(1, "new", "kept\nlast\n"), session.keep()
    session.swap(2, "a", "KEPT\nthree", "CHANGED\nLATER"), session.swap(2, "new", "last", "LATER")
    assert [(h.removed, h.kept) for h in session.changes()[0].hunks] == [(("KEPT\n", "three\n"), False)]
    assert "-two" in session.diff() and session.revert().restored == ("a", "new")
    assert (desk.read("a"), desk.read("new")) == ("one\nKEPT\nthree\n", "kept\nlast\n")
    assert all(file.kept for file in session.changes()) and "nothing to revert" in session.revert().text
    assert session.undo().restored == ("a", "new") and desk.files().keys() == {"a"}


def test_an_edit_that_is_made_again_is_not_born_kept(desk):
    desk.write("a", "old\n")
    session = desk.session()
    session.edit(1, "a", "new\n"), session.keep(), session.undo(), session.edit(2, "a", "new\n")
    assert not session.changes()[0].kept


def test_a_line_that_both_changed_is_left_and_named_and_the_others_go(desk):
    desk.write("a", "one = 1\ntwo = 2\nthree = 3\n")
    session = desk.session()
    session.edit(1, "a", "one = 10\ntwo = 20\nmore = 0\nthree = 30\n"), desk.swap("a", "two = 20", "two = 'mine'")
    assert "two = 2\n" not in [line for hunk in session.changes()[0].hunks for line in hunk.removed]
    report = session.revert()
    assert report.conflicts == report.restored == ("a",) and desk.read("a") == "one = 1\ntwo = 'mine'\nthree = 3\n"


@pytest.mark.parametrize("script", ["mv d/old new", "mv d/old new; echo more >> new", "cp d/old new; rm -r d"])
@pytest.mark.parametrize("name", ["d/old", "new"])
def test_a_rename_is_one_change(desk, script, name):
    desk.write("d/old", desk.lines)
    session, before = desk.session(), desk.files()
    session.run(1, script)
    after = desk.files()
    assert [(file.path, file.renamed_from, file.removed) for file in session.changes()] == [("new", "d/old", 0)]
    assert session.revert(None, name).restored == ("d/old", "new") and desk.files() == before
    session.redo(), session.keep(None, name), session.revert()
    assert desk.files() == after and session.changes()[0].kept
    session.swap(2, "new", "line 3.", "later")
    assert added(session) == ["later"] and session.revert().restored == ("new",) and desk.files() == after


def test_a_rename_stays_whole_once_the_user_has_written_in_the_new_file(desk):
    desk.write("old", desk.lines)
    session = desk.session()
    session.run(1, "mv old new"), desk.swap("new", "line 3.", "mine")
    after = desk.files()
    assert session.revert().conflicts == session.undo().conflicts == ("new", "old") and desk.files() == after


def test_a_change_of_mode_is_shown_and_can_be_kept(desk):
    desk.write("a", "text\n"), desk.sh("chmod 644 a")
    session = desk.session()
    session.run(1, "chmod 755 a")
    assert [(file.mode_before, file.mode_after, file.kept) for file in session.changes()] == [("644", "755", False)]
    assert session.keep(None, "a") and session.changes()[0].kept and not session.revert().restored


def test_changes_come_in_pages(desk):
    session = desk.session()
    session.run(1, "for name in a b c d e; do echo $name > $name; done")
    page = desk.wait(session.review.changes(after="a", limit=2))
    assert ([file.path for file in page.files], page.rest) == (["b", "c"], 2)


def test_git_can_apply_the_diff_of_any_encoding(desk):
    desk.write("latin", b"caf\xe9\nold\n"), desk.write("wide", "old\n".encode("utf-16"))
    session = desk.session()
    session.edit(1, "latin", b"caf\xe9\nn\xe9w\n"), session.edit(1, "wide", desk.lines.encode("utf-16"))
    after = desk.files()
    desk.write("../patch", session.diff(binary=True).encode(errors="surrogateescape")), session.undo()
    desk.sh("git apply ../patch")
    assert desk.files() == after


def test_hunks_that_format_1_kept_by_their_hash_stay_kept(desk, session):
    old_id = hashlib.sha256(b"\0".join([b"a", b"0", b"line 9.\n", b"line 9.\n", b"two\n"])).hexdigest()[:12]
    upgraded = desk.session([*session.log, HunksKept(hunks=(old_id,))])
    upgraded.open(), upgraded.revert()
    assert added(upgraded) == ["two"] and not desk.session(upgraded.log).checkpoints.ledger.old_keeps


def test_removing_a_line_that_may_be_the_users_shows(desk):
    desk.write("a", "one\n")
    session = desk.session()
    desk.wait(session.checkpoints.mind_jobs(1)), desk.write("a", "one\nwhose\n")
    desk.wait(session.checkpoints.mind_jobs(None)), session.edit(1, "a", "one\n")
    assert [hunk.removed for hunk in session.changes()[0].hunks] == [("whose\n",)]


def test_keeping_one_turn_settles_the_rest_of_a_listing_only_if_no_other_turn_changed_them(desk):
    session = desk.session()
    session.run(1, "echo a > a; echo b > b"), session.keep(1)
    assert desk.wait(session.review.changes(limit=1)).rest_kept
    session.run(2, "echo two >> b"), session.run(3, "echo three >> b"), session.keep(3)
    assert not desk.wait(session.review.changes(limit=1)).rest_kept


def test_a_file_that_comes_back_after_its_folder_was_undone_is_looked_at_again(desk):
    session = desk.session()
    session.run(1, "mkdir made; echo a > made/a; echo b > made/b"), session.undo()
    assert [turn.undone for turn in session.turns()] == [True] and not session.changes()
    desk.write("made/a", "a\n")
    present = Present(session.checkpoints)
    assert list(not_taken_back(present, ["made/a", "made/b"])) == ["made/a"]
