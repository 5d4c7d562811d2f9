"""Twenty sessions in one process and one workspace, under API faults, cancels, kills, a full disk and a busy user.

Usage: soak.py [STEPS]. It runs in a mount namespace of its own, on a small disk that it can fill.
"""

import contextlib
import itertools
import math
import os
import random
import re
import resource
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support.fake_api import USELESS_SUMMARY, Fault, call, shell
from support.fake_editor import RpcError
from support.world import World, eventually, running

SESSIONS = 20
FAULTS = (429, 529, "error_event", "no_message_stop", "max_tokens")
MARKER = "3000.0451"  # in the command line of every job


class Soak:
    def __init__(self):
        self.world, self.chance = World(), random.Random(1)
        self.world.api.window = self.world.api.real_window = 20_000
        self.world.api.answer = self.answer
        self.steps, self.tokens, self.finished, self.troubles = 0, {}, set(), {}
        self.out_of_space = 0  # calls and checkpoints that met the full disk
        self.world.write("AGENTS.md", "Keep both files alike.\n")
        for number, name in itertools.product(range(SESSIONS), "ab"):
            self.world.write(f"s{number}/{name}.txt", "END\n")
        self.editor = self.world.editor(session=False)
        self.sessions = [self.editor.new_session()["sessionId"] for _ in range(SESSIONS)]

    def answer(self, request):
        if not request.is_step:
            return USELESS_SUMMARY
        assert request.text.count("Keep both files alike.") == 1
        self.steps += 1
        folder, token = re.search(r"Work in (s\d+)", request.text)[1], f"toolu_{next(self.world.api.numbers):06}"
        edits = [{"path": f"{folder}/{name}.txt", "search": "END", "replace": f"{token}\nEND"} for name in "ab"]
        replies = {
            "edit": (25, call("edit", edits=edits)),
            "shell": (20, shell(f"echo {token} >> {folder}/ran.txt; seq 300")),
            "read": (25, call("read", path=f"{folder}/a.txt")),
            "search": (8, call("search", pattern=token)),
            "job": (1, shell(f"sleep {MARKER}", background=True)),
            "fault": (6, Fault(self.chance.choice(FAULTS), shell("touch never"))),
            "done": (15, "Done."),
        }
        (kind,) = self.chance.choices(list(replies), [weight for weight, _ in replies.values()])
        reply = replies[kind][1]
        if kind != "done":
            (reply.call if kind == "fault" else reply).id = token
            self.tokens[token] = kind, folder
        return reply

    def drive(self, number, enough):
        editor, session = self.editor, {"sessionId": self.sessions[number]}
        while not enough.is_set() and not editor.killed:
            try:
                turn = editor.start(
                    "session/prompt", session | {"prompt": [{"type": "text", "text": f"Work in s{number}."}]}
                )
                if self.chance.random() < 0.15:
                    time.sleep(self.chance.random())
                    editor.notify("session/cancel", session)
                outcome = turn.result(300)["stopReason"]
            except RpcError as error:
                outcome = "full disk" if re.search("full|No space", error.message) else error.message
                time.sleep(0.2)
            except (EOFError, BrokenPipeError):
                outcome = "killed"
                assert editor.killed, "the agent died by itself"
            self.troubles[outcome] = self.troubles.get(outcome, 0) + 1

    def work(self, steps, mishap=lambda: None):
        until, enough = self.steps + steps, threading.Event()
        with ThreadPoolExecutor(SESSIONS) as pool:
            drivers = [pool.submit(self.drive, number, enough) for number in range(SESSIONS)]
            try:
                assert eventually(lambda: self.steps >= until, 900), self.troubles
                mishap()
            finally:
                enough.set()
            for driver in drivers:
                driver.result()
        self.finished |= {u["toolCallId"] for u in self.editor.updates if u.get("status") == "completed"}
        self.out_of_space += sum("No space" in str(update) for update in self.editor.updates)
        self.editor.updates.clear()

    def reopen(self):
        self.editor = self.world.editor(session=False)
        for session in self.sessions:
            self.editor.request("session/resume", {"sessionId": session, "cwd": str(self.world.ws)})

    def close_sessions(self):
        for session in self.sessions:
            self.editor.request("session/close", {"sessionId": session})

    def fill_the_disk(self):
        assert shutil.disk_usage(self.world.root).total < 1 << 30, "this is not the soak's own disk"
        with contextlib.suppress(OSError), tempfile.TemporaryFile(dir=self.world.root, buffering=0) as ballast:
            deadline = math.inf
            while time.monotonic() < deadline:
                try:
                    ballast.write(bytes(1 << 20))
                except OSError:
                    deadline = min(deadline, time.monotonic() + 4)
                    time.sleep(0.01)

    def save_all_the_while(self, stop):
        notes, saved = self.world.write("notes.txt", "0"), "0"
        for count in itertools.count(1):
            assert notes.read_text() == saved, "the user's file was overwritten"
            if stop.wait(0.05):
                return
            with contextlib.suppress(OSError):
                self.world.write("notes.new", str(count)).replace(notes)
                saved = str(count)

    def usage(self):
        process = Path(f"/proc/{self.editor.process.pid}")
        children = sum(len(path.read_text().split()) for path in process.glob("task/*/children"))
        megabytes = int(re.search(r"VmRSS:\s+(\d+)", (process / "status").read_text())[1]) // 1024
        # The SDK keeps a pool of idle connections to the model, which outlives the sessions.
        rows = map(str.split, (process / "net/tcp").read_text().splitlines())
        pooled = sum(row[2].endswith(f":{self.world.api.server_port:04X}") and row[9] != "0" for row in rows)
        return megabytes, len(list((process / "fd").iterdir())) - pooled, children

    def check_files(self):
        assert not (self.world.ws / "never").exists(), "a failed reply was run"
        for folder in self.world.ws.glob("s*"):
            assert {path.name for path in folder.iterdir()} <= {"a.txt", "b.txt", "ran.txt"}, list(folder.iterdir())
            assert (folder / "a.txt").read_text() == (folder / "b.txt").read_text(), f"half an edit in {folder}"
        done = [
            word
            for name in ("a", "ran")
            for path in self.world.ws.glob(f"s*/{name}.txt")
            for word in path.read_text().split()
        ]
        done = [word for word in done if word != "END"]
        lost = {token for token in self.finished if self.tokens[token][0] == "edit"} - set(done)
        assert len(done) == len(set(done)) and not lost, f"run twice, or lost: {lost}"


def soak(run, steps):
    stop = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        user = pool.submit(run.save_all_the_while, stop)
        try:
            for _ in range(5):
                run.work(steps // 25, run.editor.kill)
                assert eventually(lambda: not running(MARKER)), "a job outlived the agent"
                run.reopen()
                run.check_files()
            for _ in range(2):
                run.work(steps // 10, run.fill_the_disk)
            print(f"The full disk stopped {run.out_of_space} calls and checkpoints.")
            assert run.out_of_space
            samples = []
            while run.steps < steps or len(samples) < 4:
                run.work(steps // 10)
                samples.append(run.usage())
                print(f"step {run.steps}: %d MB, %d descriptors, %d children" % samples[-1], flush=True)
        finally:
            stop.set()
    user.result()
    run.close_sessions()
    run.check_files()
    assert eventually(lambda: run.usage()[1] < 20 and run.usage()[2] == 0), f"leaked: {run.usage()}"
    assert not running(MARKER)
    assert samples[-1][0] < samples[len(samples) // 2 - 1][0] * 1.1, "memory does not level off"
    for session in run.sessions:
        assert run.world.cli("log", session, "--verify").returncode == 0
    print(
        f"{run.steps} steps; turns ended as {run.troubles}; after closing, %d MB, %d descriptors, %d children"
        % run.usage()
    )
    assert set(run.troubles) <= {"end_turn", "cancelled", "killed", "full disk", "max_tokens", "max_turn_requests"}
    assert "Traceback" not in (run.world.root / "stderr.log").read_text(errors="replace")


def main(steps):
    run = Soak()
    try:
        soak(run, steps)
    finally:
        breaches = run.world.close()
    assert not breaches, breaches
    print("The soak passed.")


if __name__ == "__main__":
    if "SOAK_DISK" in os.environ:
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=600m", "soak", os.environ["HOME"]], check=True)
        resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))  # what most Linux desktops allow
        main(int(sys.argv[1]) if sys.argv[1:] else 5000)
    else:
        with tempfile.TemporaryDirectory(dir=Path.home()) as disk:
            command = ["unshare", "--map-root-user", "--mount", sys.executable, *sys.argv]
            sys.exit(subprocess.call(command, env=os.environ | {"SOAK_DISK": "1", "HOME": disk}))
