"""Copies stay usable whatever happened to the store, the folders' markers or their modes."""

import subprocess

import pytest

from support.fake_api import shell


def flipped(data):
    middle = len(data) // 2
    return data[:middle] + bytes([data[middle] ^ 255]) + data[middle + 1 :]


@pytest.mark.parametrize(
    ("count", "pattern", "damage"),
    [
        (3, "objects/??/*", flipped),
        (3, "last-snapshot", lambda data: b"\0\n"),
        (510, "objects/pack/*.pack", flipped),
        (510, "objects/pack/*.pack", lambda data: data[: len(data) // 2]),
        (510, "objects/pack/*.idx", flipped),
    ],
)
def test_a_later_session_replaces_damaged_copies(desk, monkeypatch, count, pattern, damage):
    monkeypatch.setattr("toprope.checkpoints.capture.snapshot.settled", lambda status: True)
    for number in range(count):
        desk.write(f"d/{number}", f"text {number}\n")
    before, first = desk.files(), desk.session()
    first.run(1, "true"), first.close()
    hurt = list(desk.state.glob(f"shadow.git/{pattern}"))
    assert hurt
    for path in hurt:
        path.chmod(0o600), path.write_bytes(damage(path.read_bytes()))
    desk.tree.close()
    desk.tree = type(desk.tree)(desk.root)
    later = desk.session()
    later.run(1, "rm -r d"), later.undo()
    assert desk.files() == before


@pytest.mark.parametrize("marker", ["pyvenv.cfg", "CACHEDIR.TAG", "conda-meta"])
def test_a_marker_among_sources_does_not_end_their_checkpoints(desk, marker):
    desk.write("app/lib/main.py", "mine\n")
    session = desk.session()
    session.run(1, f"touch app/{marker}; mkdir app/lib/site-packages; touch app/lib/site-packages/theirs")
    for _ in range(2):
        session.run(2, "rm app/lib/main.py"), session.undo()
        assert desk.read("app/lib/main.py") == "mine\n" and "app/lib/site-packages/theirs" not in desk.tree.entries
        session.close(), desk.tree.close()
        desk.tree = type(desk.tree)(desk.root)
        session = desk.session()


def test_sources_beside_a_venv_that_was_there_first_are_covered(desk):
    desk.write("app/pyvenv.cfg", ""), desk.write("app/main.py", "mine\n")
    session = desk.session()
    session.run(1, "rm app/main.py"), session.undo()
    assert desk.read("app/main.py") == "mine\n"


def test_read_only_folders_stop_neither_undo_nor_deleting_a_session(world):
    world.env["WITHOUT_ROOT"] = "1"
    world.write("locked/a", "old\n").parent.chmod(0o555)
    make = "mkdir -p mod/x /tmp/mod/x; touch mod/x/f /tmp/mod/x/left; chmod -R a-w mod; chmod 0 /tmp/mod/x /tmp/mod"
    editor = world.turn(shell(f"echo new > locked/a; {make}"))
    editor.close()
    assert world.cli("undo").returncode == 0 and world.read("locked/a") == "old\n"
    assert not (world.ws / "mod").exists() and (world.ws / "locked").stat().st_mode & 0o777 == 0o555
    assert world.cli("sessions", "delete", editor.session).returncode == 0
    assert not list((world.state / "sessions").iterdir())


@pytest.mark.parametrize("place", ["/tmp", "~"])
def test_a_command_that_fills_the_disk_blocks_neither_the_log_nor_undo(world, place):
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", world.state], check=False).returncode:
        pytest.skip("cannot mount a tmpfs")
    try:
        world.write("a.txt", "a\n")
        world.turn(fill := shell(f"rm a.txt; head -c 20000000 /dev/zero > {place}/big")).close()
        assert "deleted the largest files" in fill.text
        assert world.cli("undo").returncode == 0 and world.read("a.txt") == "a\n"
    finally:
        subprocess.run(["umount", "-l", world.state], check=True)
