"""The shadow repository stays within its budgets, names what it skips, and survives damage."""

import asyncio
import os
import random
import shutil
import zlib

import pytest

from toprope.system.locks import wait_for_lock


def noise(seed, size=100_000):
    return random.Random(seed).randbytes(size)


def test_no_checkpoint_holds_the_api_key(desk):
    desk.write("there", desk.key), desk.write("plain", "an x is no secret\n")
    session = desk.session()
    session.run(1, f"echo {desk.key} > made; rm plain")
    session.edit(1, "typed", f"KEY={desk.key}\n")
    assert desk.key not in session.diff() and session.undo().conflicts == ("made", "typed")
    everything = desk.sh(f"git --git-dir {desk.state}/shadow.git cat-file --batch-all-objects --batch | tr -d '\\0'")
    assert "no secret" in everything and desk.key not in everything
    assert len(session.notices) == 3 and all("API key" in notice for notice in session.notices)


def test_beside_a_data_set_tracked_and_small_files_come_first(desk):
    desk.write("source", noise("source", 150_000)), desk.sh("git init -q; git add source; truncate -s 10G huge")
    for number in range(30):
        desk.write(f"data/{number}", noise(number))
    for _ in range(3):
        session = desk.session(max_total_mb=1)
        session.run(1, "rm source")
        assert session.undo().restored == ("source",) and desk.stored() < 600_000
        assert all(word in session.notices[0] for word in ("`huge`", "max_file_mb", "`data/", "max_total_mb"))


def test_the_oldest_sessions_give_way_but_never_a_live_one(desk):
    live = desk.session(max_total_mb=1)
    live.edit(1, "live", "old\n"), live.edit(2, "live", "new\n")
    logs = []
    for number in range(20):
        session = desk.session(max_total_mb=1)
        desk.write("../next", noise(number)), session.run(1, "cp ../next file"), session.close()
        logs.append(session.log)
        assert desk.stored() < 1_000_000 and session.notices == []
    assert desk.session(logs[-1]).undo().restored == ("file",) and (desk.root / "file").read_bytes() == noise(18)
    assert "pruned" in desk.session(logs[1]).undo().text and live.undo().restored == ("live",)


def test_old_checkpoints_expire_unless_their_session_is_taken_up_again(desk):
    sessions = [desk.session(), desk.session()]
    for name, session in zip("ab", sessions, strict=True):
        desk.write(name, f"old {name}\n"), session.edit(1, name, "new\n"), session.close()
    for hold in (desk.state / "shadow.git/holds").iterdir():
        os.utime(hold, (1e9, 1e9))
    resumed = desk.session(sessions[1].log)
    resumed.run(2, "true")
    assert resumed.undo().restored == ("b",) and desk.session(sessions[0].log).undo().conflicts == ("a",)


def test_many_files_go_into_one_pack_that_the_next_session_reuses(desk, monkeypatch):
    monkeypatch.setenv("GIT_OBJECT_DIRECTORY", str(desk.folder))
    for number in range(600):
        desk.write(f"d/{number}", f"{number}\n")
    before = desk.files()
    desk.session().run(1, "true")
    session = desk.session()
    session.run(1, "rm -r d")
    assert len(list(desk.state.glob("shadow.git/objects/pack/*.pack"))) == 1
    assert "and 580 more" in session.undo().text and desk.files() == before


def test_a_damaged_copy_is_named_and_never_written(desk):
    desk.write("a", "old\n")
    session = desk.session()
    session.edit(1, "a", "new\n")
    new, old = sorted(desk.state.glob("shadow.git/objects/??/*"), key=lambda blob: zlib.decompress(blob.read_bytes()))
    shutil.copy(new, old)
    assert "damaged" in session.undo().text and desk.read("a") == "new\n"


def test_work_goes_on_when_the_store_cannot_be_written(desk):
    desk.state.write_text("a file in the way")
    session = desk.session()
    session.run(1, "touch made"), session.edit(1, "typed", "new\n")
    assert desk.files().keys() == {"made", "typed"} and "cannot be undone" in session.notices[-1]


def test_topropes_own_state_inside_the_workspace_is_left_out(desk):
    session = desk.session(folder=desk.root / "state/checkpoints", own=[desk.root / "state"])
    session.run(1, "echo 1 > state/log; echo 1 > a")
    assert session.undo().restored == ("a",) and desk.read("state/log") == "1\n"


@pytest.mark.parametrize("pause", [0, 0.005, 0.03])
def test_a_first_snapshot_that_was_cut_short_costs_the_next_session_nothing(desk, pause):
    for number in range(200):
        desk.write(f"d/{number}", f"{number}\n")
    before, brief = desk.files(), desk.session()

    async def open_and_close():
        brief.checkpoints.start()
        await asyncio.sleep(pause)
        await brief.checkpoints.close()

    desk.wait(open_and_close())
    session = desk.session()
    session.run(1, "rm -r d"), session.undo()
    assert desk.files() == before and brief.notices == session.notices == []


def test_an_edit_waits_for_a_pruning_without_holding_up_other_sessions(desk):
    desk.write("a", "1")
    session = desk.session()
    session.edit(1, "a", "2")

    async def edit_while_pruning():
        with wait_for_lock(session.checkpoints.shadow.folder / "writing", 10):
            editing = asyncio.create_task(session.editing(2, "a", "3"))
            await asyncio.wait([editing], timeout=0.05)
            assert not editing.done()
        await editing

    desk.wait(edit_while_pruning())
    session.undo()
    assert desk.read("a") == "2"
