"""Unpacks a fixture that holds a whole home and state folder, and moves it by that format's rules."""

import hashlib
import json
import os
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

HERE = Path(__file__).parent
OLD_ROOT = Path("/srv/example")  # where the release saw it
_GRANTED = "home/shelf/books"
_HOLD_PATHS = (
    "state/*/*/origin",
    "state/tasks/*/tree/.git/objects/info/alternates",
    "state/worktrees/*/tree/.git",
    "home/*/.git/worktrees/*/gitdir",
    "state/grants/*",
)


def install_machine(world, fixture):
    """Returns the ids of its sessions, by name."""
    with tarfile.open(HERE / fixture / "machine.tar.xz") as archive:
        archive.extractall(world.root, filter="tar")
    for hold in world.state.glob("workspaces/*/checkpoints/shadow.git/holds/*"):
        hold.touch()  # or the checkpoints would have expired

    def moved(data):
        return data.replace(bytes(OLD_ROOT), bytes(world.root))

    for file in [file for pattern in _HOLD_PATHS for file in world.root.glob(pattern)]:
        file.write_bytes(moved(file.read_bytes()))
    old, new = (hashlib.sha256(bytes(root / _GRANTED)).hexdigest()[:32] for root in (OLD_ROOT, world.root))
    (world.state / "grants" / old).rename(world.state / "grants" / new)
    for place in {_move_log(log, moved) for log in world.state.glob("sessions/*/log.sqlite")}:
        for old, new in zip(_named_for(world, place), _named_for(world, moved(place)), strict=True):
            if old.exists():
                old.rename(new)
    return SimpleNamespace(**json.loads((HERE / fixture / "sessions.json").read_bytes()))


def _move_log(log, moved):
    """Returns the session's old workspace. What the model saw keeps the old paths, since its thinking signs them."""
    with closing(sqlite3.connect(log)) as database, database:
        head = b""
        for seq, when, body in database.execute("SELECT seq, time, body FROM events ORDER BY seq").fetchall():
            new = moved(body) if json.loads(body)["type"] in ("started", "moved") else body
            head = hashlib.sha256(head + repr(when).encode() + new).digest()
            database.execute("UPDATE events SET body = ?, hash = ? WHERE seq = ?", (new, head, seq))
        place = os.fsencode(database.execute("SELECT workspace FROM summary").fetchone()[0])
        database.execute("UPDATE summary SET workspace = ?, head = ?", (os.fsdecode(moved(place)), head))
    return place


def _named_for(world, place):
    """The state whose name is a hash of the workspace's path: its folder, and the pin of its one MCP server."""
    pin = hashlib.sha256(json.dumps(["notes", os.fsdecode(place)]).encode()).hexdigest()[:24]
    return world.state / "workspaces" / hashlib.sha256(place).hexdigest()[:16], world.state / f"mcp/pins/{pin}.json"
