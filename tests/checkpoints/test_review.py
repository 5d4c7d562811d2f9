"""Changes are shown as the agent's alone, and can be kept or reverted a hunk at a time."""

import pytest

from toprope.errors import NotFoundError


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
    assert [(turn.turn, turn.added, turn.removed) for turn in session.turns()] == [(1, 3, 2), (2, 1, 1)]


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


def test_hidden_and_binary_contents_are_not_shown(desk):
    session = desk.session()
    session.run(1, "echo PASSWORD=hunter2 > .env; printf 'hunter2\\0' > blob")
    assert [(file.withheld, file.after) for file in session.changes()] == [("hidden", None), ("binary", None)]
    assert "hunter2" not in session.diff() + repr(session.changes()) and "b/.env" in session.diff()
