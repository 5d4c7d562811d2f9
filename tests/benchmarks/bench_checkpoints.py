"""Prints what checkpoints cost in a repository of FILES files (100,000 unless given), beside `git status`."""

import asyncio
import itertools
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from toprope.checkpoints.capture.checkpoints import Checkpoints
from toprope.checkpoints.review.review import Review
from toprope.config.settings import CheckpointBudgets
from toprope.edits.change import FileChange
from toprope.workspace.tree import Tree

REPEATS = 100
REFS = 3_000  # each with a reflog, and with a commit, a tree and a file as loose objects


def git(root, *args, stdin=None):
    env = {"PATH": os.environ["PATH"], "HOME": str(root.parent)}
    settings = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid", "-c", "gc.auto=0"]
    subprocess.run(["git", *settings, *args], cwd=root, env=env, check=True, capture_output=True, input=stdin)


def build(root, files):
    for number in range(files):
        path = root / f"{number // 2500}/{number // 50}/{number}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"value = {number}\n" * 40)
    git(root, "init", "-q")
    git(root, "-c", "core.bigFileThreshold=1", "add", ".")  # straight into one pack
    git(root, "commit", "-qm", "Start")


def add_history(root):
    commit = "commit refs/heads/b{0}\ncommitter T <t@example.invalid> 1 +0000\ndata 0\nM 644 inline f\ndata 8\n{0:08}\n"
    script = "".join(map(commit.format, range(REFS)))
    git(root, "-c", f"fastimport.unpackLimit={4 * REFS}", "fast-import", "--quiet", stdin=script.encode())


async def report(label, work, repeats=REPEATS):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        await work()
        times.append(time.perf_counter() - start)
    print(f"{label:<52}{statistics.median(times) * 1000:>10.2f} ms")


async def session(root, label):
    tree, numbers, path = Tree(root), itertools.count(), root / "0/0/0.py"
    checkpoints = Checkpoints(
        folder=root.parent / "state",
        tree=tree,
        budgets=CheckpointBudgets(),
        logged=(),
        record=lambda event: None,
        notify=print,
        hides=lambda path: False,
    )

    def change():
        before, after = path.read_bytes(), f"{label} {next(numbers)}\n".encode() * 40
        path.write_bytes(after)
        return FileChange(path, before, after)

    async def command(effect=lambda: None):
        async with checkpoints.watching(1, f"call-{next(numbers)}"):
            effect()

    stalls = []

    async def first():
        task = asyncio.create_task(command())
        while not task.done():
            start = time.perf_counter()
            await asyncio.sleep(0.005)
            stalls.append((time.perf_counter() - start - 0.005) * 1000)

    await report(f"{label}, in the background", first, 1)
    print(f"  event loop's delay meanwhile: median {statistics.median(stalls):.2f} ms, longest {max(stalls):.0f} ms")
    await report("  a command that changes nothing", command)
    await report("    of that, each of its two looks at git", checkpoints.git.catch_up)
    branch = root / ".git/refs/heads/b0"
    await report(
        "  a command that makes a branch",
        lambda: command(lambda: shutil.copy(branch, f"{branch}-{label[-4:]}{next(numbers)}")),
    )
    await report("  a command that changes one file", lambda: command(change))
    await report("  an edit of one file", lambda: checkpoints.edited(1, "edit", [change()]))
    await report("  undo", Review(checkpoints).undo, 1)
    await checkpoints.close()
    tree.close()


async def main(files):
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder).resolve() / "project"
        build(root, files)
        add_history(root)
        print(
            f"{files:,} files, {REFS:,} refs, {3 * REFS:,} loose objects; medians, without the session log's own writes"
        )
        await session(root, "first snapshot ever")
        await session(root, "first snapshot of a later session")
        await report("git status", lambda: asyncio.to_thread(git, root, "status"), 7)


if __name__ == "__main__":
    asyncio.run(main(int(sys.argv[1]) if sys.argv[1:] else 100_000))
