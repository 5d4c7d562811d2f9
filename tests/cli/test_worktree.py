"""`toprope run --worktree`."""

import re
import subprocess

from support.fake_api import edit, shell


def commit(world):
    world.write("app/a.txt", "one\n")
    world.git("add", "."), world.git("commit", "-qm", "start")


def test_the_task_ends_on_its_own_branch_and_the_printed_commands_merge_and_drop_it(world):
    commit(world)
    world.write(".git/hooks/post-checkout", f"#!/bin/sh\ntouch {world.home}/hooked\n").chmod(0o755)
    world.write("mine.txt", "not committed\n")
    world.ws /= "app"
    status = shell("echo new > b.txt; git status --short")
    world.api.play([edit("a.txt", "one", "two"), status])
    done = world.cli("run", "--worktree", "Count on.")
    assert done.returncode == 0 and "M a.txt" in status.text and "uncommitted changes are not in it" in done.stdout
    assert world.read("a.txt") == "one\n" and "\n+two\n" in done.stdout and not (world.home / "hooked").exists()
    for command in re.findall(r"^git .*", done.stdout, re.MULTILINE):
        subprocess.run(command, shell=True, cwd=world.ws, env=world.env, check=True, capture_output=True)
    assert (world.read("a.txt"), world.read("b.txt")) == ("two\n", "new\n")
    assert len(world.git("worktree", "list").splitlines()) == len(world.git("branch").splitlines()) == 1


def test_the_workspaces_own_settings_follow_it_into_the_worktree(world):
    commit(world)
    world.configure(f'[workspaces."{world.ws}"]\nmode = "plan"\n')
    world.api.play([change := edit("app/a.txt", "one", "two")])
    assert "changed nothing" in world.cli("run", "--worktree", "Go.").stdout and "plan mode" in change.text


def test_a_task_that_cannot_begin_leaves_no_branch(world):
    assert "at least one commit" in world.cli("run", "--worktree", "Go.").stderr
    commit(world)
    del world.env["ANTHROPIC_API_KEY"]
    assert world.cli("run", "--worktree", "Go.").returncode == 2 and "toprope" not in world.git("branch")
