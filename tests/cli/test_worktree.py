"""`toprope run --worktree`."""

import re
import subprocess

import pytest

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


def branch_of(world):
    return world.git("branch", "--list", "toprope/*", "--format=%(refname:short)").strip()


def files_on(world, branch):
    return world.git("ls-tree", "-r", "-z", "--name-only", branch).split("\0")[:-1]


def run_in_worktree(world, command, *flags):
    world.api.play([shell(command)])
    return world.cli("run", "--worktree", *flags, "Go.").stdout


@pytest.mark.parametrize("noted_base", [True, False])
def test_an_unfinished_run_is_found_where_it_started_and_going_on_commits_the_rest(world, noted_base):
    commit(world)
    first = run_in_worktree(world, "echo half > b.txt", "--max-steps", "1")
    assert "git merge" not in first and "not ready to merge" in first and "This deletes" in first
    if not noted_base:  # as the first release left it
        next(world.state.glob("worktrees/*/base")).unlink()
    assert branch_of(world) in world.cli("sessions").stdout and "+half" in world.cli("diff").stdout
    assert "Go." in world.cli("log").stdout
    world.api.play([shell("echo whole > c.txt")])
    second = world.cli("run", "--continue", "Go on.").stdout
    assert "+half" in second and "+whole" in second and f"git merge {branch_of(world)}" in second
    assert files_on(world, branch_of(world)) == ["app/a.txt", "b.txt", "c.txt"]


def test_failing_work_is_not_offered_for_merging(world):
    world.write("AGENTS.md", '```toprope\nchecks = ["false"]\n```\n')
    commit(world)
    out = run_in_worktree(world, "echo b > b.txt")
    assert "checks have not passed" in out and "git merge" not in out


@pytest.mark.parametrize("then", ["true", "git add -A", "git add -A; git commit -qm mine"])
def test_private_files_are_named_and_not_shown(world, then):
    world.write("AGENTS.md", '```toprope\nhide = ["*.private"]\n```\n')
    commit(world)
    out = run_in_worktree(world, f"echo b > b.txt; echo eulav | rev | tee .env > app/x.private; {then}")
    assert "+b" in out and "+value" not in out and "`.env`" in out
    if "commit" in then:
        assert "The agent itself committed" in out and "git merge" not in out
    else:
        assert files_on(world, branch_of(world)) == ["AGENTS.md", "app/a.txt", "b.txt"]
        assert ("were unstaged" in out) == ("add" in then)


def test_what_git_refuses_is_named_and_the_rest_is_committed(world):
    world.write(".gitignore", "*.log\n")
    world.write(".gitattributes", "*.wide working-tree-encoding=UTF-16\n")
    commit(world)
    out = run_in_worktree(world, "git init -q inner; rm -r app; echo x | tee app inner/x git~1 a.wide a.log ':(x)*'")
    assert files_on(world, branch_of(world)) == [".gitattributes", ".gitignore", ":(x)*", "app"]
    assert all(f"`{name}`" in out for name in ("inner/", "git~1", "a.wide", "a.log"))
    assert "deletes the uncommitted files named above" in out


@pytest.mark.parametrize("leave", ["git checkout -qb feature", "git checkout -q --detach"])
def test_work_off_the_branch_is_reported_where_it_is(world, leave):
    commit(world)
    out = run_in_worktree(world, f"{leave}; echo b > b.txt")
    assert ("detached HEAD" if "detach" in leave else "The branch feature holds") in out
    world.git("merge", re.search(r"^git merge (.*)", out, re.MULTILINE)[1])
    assert world.read("b.txt") == "b\n"


@pytest.mark.parametrize("leave", ["git checkout -qb feature", "git checkout -q --detach"])
def test_commits_that_the_agent_walked_away_from_are_named(world, leave):
    commit(world)
    out = run_in_worktree(world, f"{leave}; echo b > b.txt; git add .; git commit -qm b; git checkout -q -")
    assert "also left commits" in out and "changed nothing" not in out


def test_work_that_the_agent_stashed_is_named(world):
    commit(world)
    out = run_in_worktree(world, "echo b > b.txt; git stash -qu")
    assert "stash@{0}" in out and "changed nothing" not in out


def test_a_run_follows_its_moved_repository_and_ends_with_its_worktree(world):
    commit(world)
    run_in_worktree(world, "echo b > b.txt")
    world.ws = world.ws.rename(world.home / "renamed")
    session = re.search(r"--resume (\w+)", world.cli("sessions", "--all").stdout)[1]
    world.api.play([shell("echo c > c.txt")])
    assert world.cli("run", "--resume", session, "Go on.").returncode == 0
    assert "c.txt" in files_on(world, branch_of(world))
    world.git("worktree", "remove", str(next(world.state.glob("worktrees/*/tree"))))
    assert "was removed" in world.cli("run", "--resume", session, "Go on.").stderr


def test_unreadable_files_and_folders_are_named(world):
    world.env["WITHOUT_ROOT"] = "1"
    commit(world)
    command = "mkdir shut; echo x | tee b.txt c.txt shut/x; chmod 0 c.txt shut"
    out = run_in_worktree(world, command, "--mode", "unconfined")  # the sandbox would open the folder again
    next(world.state.glob("worktrees/*/tree/shut")).chmod(0o700)
    assert "could not add them: `c.txt`, `shut/`" in out and "b.txt" in files_on(world, branch_of(world))


def test_trust_given_in_a_worktree_goes_to_the_folder_whose_config_it_showed(world):
    commit(world)
    world.write(".toprope/config.toml", 'model = "claude-haiku-5-5"\n')
    world.api.play([edit("app/a.txt", "one", "two")])
    assert "were ignored" in world.cli("run", "--worktree", "Go.").stdout
    origin, world.ws = world.ws, next(world.state.glob("worktrees/*/tree"))
    assert f"Trusting {origin} " in world.cli("trust", "--yes").stdout
    again = world.cli("run", "Again.")
    assert again.returncode == 0 and "were ignored" not in again.stdout
