"""How `format_2_full/` was made. It is kept as a record, and as a start for the next format's fixture.

Usage: PYTHONPATH=tests python tests/store/make_format_2_full.py RELEASED_TOPROPE NEW_FOLDER

The released program does all the writing, against a scripted model. It runs in a mount namespace, where the user's
files lie under /srv/example, so that no path of the real machine is stored.
"""

import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import tarfile
import zlib
from contextlib import closing
from pathlib import Path
from unittest import mock

from hosting.kit import guest_table
from proof.kit import CHECK, FILES, fix, new_test, project, write
from store.machine import OLD_ROOT
from support import launch
from support.fake_api import Fault, call, shell
from support.world import World
from tasks.kit import commit, finished, go_on, land, process_of, settled, start

SERVER = """\
import json, sys

RESULTS = {
    "initialize": {
        "protocolVersion": "2025-06-18",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "notes", "version": "1"},
    },
    "tools/list": {"tools": [{"name": "find", "description": "Finds a note.", "inputSchema": {"type": "object"}}]},
    "tools/call": {"content": [{"type": "text", "text": "Buy rope."}]},
}
for request in map(json.loads, sys.stdin):
    if "id" in request:
        result = RESULTS.get(request["method"])
        answer = {"result": result} if result else {"error": {"code": -32601, "message": "Method not found"}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
"""
SETUP = {
    "notes.py": SERVER,
    ".mcp.json": json.dumps({"mcpServers": {"notes": {"command": "python3", "args": ["notes.py"]}}}),
    ".claude/settings.json": json.dumps(
        {
            "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "true"}]}]},
            "permissions": {"ask": ["Bash(touch:*)"]},
        }
    ),
}


def turn(world, editor, text, *script):
    world.api.play(script)
    assert editor.prompt(text) == "end_turn"


def ask(editor, method, **params):
    return editor.request(f"_toprope/{method}", {"sessionId": editor.session, **params})


def steered(world):
    """It is steered, meets a save of the user's, is rewound and redone, moves with its folder, and is forked."""
    world.ws = world.ws.rename(world.ws.with_name("draft"))
    editor = world.editor(lsp=True)

    def steer():
        for text in ("Keep it short.", "Never mind."):
            ask(editor, "steer", prompt=[{"type": "text", "text": text}])
        ask(editor, "withdraw")

    def report_the_save():
        document = {"uri": (world.ws / "mine.txt").as_uri()}
        opened = document | {"languageId": "plaintext", "version": 1, "text": "mine\n"}
        editor.notify("textDocument/didOpen", {"textDocument": opened})
        editor.notify("textDocument/didSave", {"textDocument": document})
        ask(editor, "checkpoints")

    turn(world, editor, "Take notes.", steer, shell("echo mine >mine.txt; echo its >its.txt"), report_the_save)
    ask(editor, "rewind", turn=1), ask(editor, "redo")
    editor.close()
    world.ws = world.ws.rename(world.ws.with_name("project"))
    later = world.editor(session=False)
    later.load(editor.session)
    fork = ask(later, "fork")["sessionId"]
    later.close()
    return {"steered": editor.session, "fork": fork}


def hosted(world):
    """The guest's history is changed under it, so the provider refuses its thinking once."""
    world.configure(f'agent = "plain"\n{guest_table(world)}')
    plan = {"kind": "plan", "entries": [{"content": "Greet", "status": "pending"}]}
    editor = world.editor()
    turn(world, editor, "Say hello.", shell("echo hello >guest.txt", reports=[plan]), "Greeted.")
    saved = next(world.state.glob("**/.toprope-guests/*/messages.json"))
    saved.write_text(saved.read_text().replace("Say hello.", "Greet me."))
    turn(world, editor, "Thank you.", "You are welcome.")
    assert "different conversation" in world.api.violations.pop()
    editor.close()
    (world.state / "config.toml").unlink()
    return {"hosted": editor.session}


def tasks(world):
    """One has landed after a conflict, one waits with its second question, and one was killed with a letter unread."""
    landed = finished(world, write("name.txt", "task\n"), flags=["--check", CHECK])
    commit(world, "name.txt", "user\n")
    assert land(world, landed)["code"] == 1
    go_on(world, "tell", landed, "Resolve it.", script=[shell("echo both >name.txt")])
    assert land(world, landed, "--force")["code"] == 0

    settled(world, waiting := start(world, shell("touch first.txt"), text="Make two files."))
    script = [shell("touch first.txt"), shell("touch second.txt")]
    assert go_on(world, "answer", waiting, "yes", script=script)["state"] == "waiting"

    killed = start(world, write("half.txt", "half\n"), Fault("hang"), text="Write both halves.")
    assert world.api.hanging.wait(60)
    os.kill(process := process_of(world, killed), signal.SIGSTOP)
    assert world.cli("task", "tell", killed, "Mind the gap.").returncode == 0
    os.kill(process, signal.SIGKILL)
    return {"landed": landed, "waiting": waiting, "killed": killed}


def in_worktree(world):
    """Its commands could write above a folder that they could read, which the state remembers."""
    (world.home / "shelf/books").mkdir(parents=True)
    world.configure('[sandbox]\nread = ["~/shelf/books"]\nwrite = ["~/shelf"]\n')
    world.api.play([shell("echo apart >apart.txt")])
    done = world.cli("run", "--json", "--worktree", "Work apart.")
    assert done.returncode == 0, done
    (world.state / "config.toml").unlink()
    return {"in_worktree": json.loads(done.stdout.splitlines()[-1])["sessionId"]}


def goal(world):
    """Its goal is half met when a ceiling stops it."""
    results = [{"criterion": number, "met": number == 1, "evidence": "I tried it."} for number in (1, 2)]
    criteria = call("criteria", items=["sub subtracts", "sub is documented"])
    world.api.play([criteria, fix(), new_test(), "Mended.", call("verdict", results=results)])
    done = world.cli("run", "--json", "--goal", "--max-steps", "5", "Mend sub.")
    assert done.returncode == 3, done
    return {"goal": json.loads(done.stdout.splitlines()[-1])["sessionId"]}


def pruned(world):
    """It calls the trusted server. Then it deletes a branch, and the only copy of its commit."""
    assert world.cli("trust", "--yes").returncode == 0
    world.git("switch", "-qc", "idea"), commit(world, "idea.txt", "an idea\n"), world.git("switch", "-q", "-")
    editor = world.editor(answer="allow_always")
    turn(world, editor, "Find the note.", found := call("mcp__notes__find"))
    assert "Buy rope." in found.text
    prune = shell("git branch -D idea && git reflog expire --expire=now --all && git gc -q --prune=now")
    turn(world, editor, "Tidy the branches.", prune)
    assert not prune.failed, prune.text
    editor.close()
    return {"pruned": editor.session}


def borrowing(world):
    """Its repository is large enough to lend its pack. The user has since deleted it, and most of the files."""
    (large := world.home / "large").mkdir()
    with mock.patch.object(world, "ws", large):
        world.git("init", "-q", ".")
        files = {f"filler/{number}": "filler\n" for number in range(2000)}
        project(world, files | {"lent.txt": "only the pack has this\n"}, checks=[])
        world.git("gc", "-q")
        editor = world.turn(shell("rm lent.txt"))
        editor.close()
    shutil.rmtree(large / ".git"), shutil.rmtree(large / "filler")
    assert any(world.state.glob("workspaces/*/checkpoints/shadow.git/loans/*/objects/borrowed"))
    return {"borrowing": editor.session}


def pack(world, target):
    for log in world.state.glob("sessions/*/log.sqlite"):
        with closing(sqlite3.connect(log)) as database:  # closing it takes in what a killed process left beside it
            database.execute("SELECT 1 FROM events")
    private = {os.fsencode(path) for path in (sys.prefix, sys.base_prefix, Path(world.command).parent, Path.cwd())}
    with tarfile.open(target, "w:xz") as archive:
        for path in sorted([world.home, world.state, *world.home.rglob("*"), *world.state.rglob("*")]):
            if is_left_out(path):
                continue
            data = path.read_bytes() if path.is_file() else b""
            data = zlib.decompress(data) if "objects" in path.parts and len(path.name) == 38 else data
            assert not any(name in data for name in private), f"{path} names this machine"
            archive.add(path, path.relative_to(world.root), recursive=False, filter=without_owner)


def is_left_out(path):
    """A session's scratch folder is made anew each time that it opens."""
    return "scratch" in path.parts


def without_owner(member):
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


def main(program, target):
    def launch_release(argv, env, cwd, files):
        return subprocess.Popen(argv, env=env, cwd=cwd, stdin=files[0], stdout=files[1], stderr=files[2])

    subprocess.run(["mount", "-t", "tmpfs", "fixture", OLD_ROOT.parent], check=True)
    OLD_ROOT.mkdir()
    os.environ |= {"HOME": str(OLD_ROOT.parent), "PATH": "/usr/bin:/bin"}
    launch._launch = launch_release
    with mock.patch("tempfile.mkdtemp", return_value=OLD_ROOT):
        world = World()
    try:
        world.command = program
        for sample in world.ws.glob(".git/hooks/*.sample"):
            sample.unlink()
        project(world, FILES | SETUP)
        ids = {}
        for sessions in (steered, hosted, tasks, goal, pruned, in_worktree, borrowing):
            ids |= sessions(world)
        target.mkdir()
        pack(world, target / "machine.tar.xz")
        (target / "sessions.json").write_text(json.dumps(ids, indent=2) + "\n")
    finally:
        breaches = world.close()
    assert not breaches, breaches


if __name__ == "__main__":
    if os.environ.get("IN_NAMESPACE"):
        main(sys.argv[1], Path(sys.argv[2]))
    else:
        command = ["unshare", "--map-root-user", "--mount", sys.executable, *sys.argv]
        sys.exit(subprocess.call(command, env=os.environ | {"IN_NAMESPACE": "1"}))
