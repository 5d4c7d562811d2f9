"""What commands do to the repository can be put back, around whatever the user has done since."""

import errno
import os
import shutil
import time
import zlib

import pytest

from support.fake_api import shell

PRUNE = "git reflog expire --expire=now --all; git gc -q --prune=now"
STATE = (
    "git for-each-ref; git rev-parse --symbolic-full-name HEAD; git stash list -p; git reflog --all | sort;"
    "git ls-files -s; git status --long; git log --all -p; git fsck --no-dangling 2>&1"
)


@pytest.fixture
def repository(desk):
    desk.sh(
        "git init -qb main; echo 1 > a; git add .; git commit -qm one; git tag -a v1 -m v1; git branch packed/old;"
        "git gc -q; git checkout -qb topic; echo t > t; git add .; git commit -qm topic; git checkout -q main;"
        "echo 2 > a; git commit -qam two; echo stashed > a; git stash -q; echo staged > s; git add s"
    )
    return desk


@pytest.mark.parametrize("is_watched", [True, False])
@pytest.mark.parametrize(
    "script",
    [
        f"git branch -D topic packed/old; git tag -d v1; git stash clear; git reset --hard HEAD~1; {PRUNE}",
        "git checkout -qb new/deep; echo 3 > a; git commit -qam three; git pack-refs --all",
        "git branch -D packed/old; git branch packed",
        "git commit -qm s; echo 3 > t; git add t; git commit -qm clash; git rebase topic || true",
        "git update-index --index-version 4; git rm -q --cached a",
        "rm -rf .git; git init -qb main; git add .; git commit -qm afresh",
    ],
)
def test_undo_with_git_and_redo_are_exact(repository, script, is_watched, monkeypatch):
    if not is_watched:
        monkeypatch.setattr("toprope.system.inotify.Watches.add", lambda *_: False)
    before, session = repository.sh(STATE), repository.session()
    session.run(1, script)
    after = repository.sh(STATE)
    for _ in range(2):
        session = repository.session(session.log)
        assert session.undo(git=True).conflicts == () and repository.sh(STATE) == before
        assert session.redo().conflicts == () and repository.sh(STATE) == after


def test_plain_undo_names_the_flag_and_the_flag_finishes_that_turn(repository):
    session = repository.session()
    session.edit(1, "wanted", "text")
    before = repository.sh(STATE)
    session.run(2, "echo 3 > a; git commit -qam three")
    session.run(3, "git branch -D topic")
    report = session.undo()
    assert "only git" in report.text and "--git" in report.text and not repository.sh("git branch --list topic")
    assert session.undo(git=True).turns == (3,) and repository.sh("git branch --list topic")
    assert "--git" in session.undo().text and repository.sh("git log -1 --format=%s") == "three\n"
    assert session.undo(git=True).turns == (2,) and repository.sh(STATE) == before


def test_reading_git_is_no_change(repository):
    session = repository.session()
    session.run(1, "touch a; git status; git log; git pack-refs --all")
    assert session.turns() == ()


def test_a_ref_that_the_user_has_moved_is_left_with_its_index(repository):
    session = repository.session()
    session.run(1, "git branch -D topic; git commit -qm agent; echo x > x; git add x")
    repository.sh("git commit -qm mine")
    report = session.undo(git=True)
    assert report.conflicts == (".git/index", ".git/refs/heads/main")
    assert repository.sh("git log -1 --format=%s; git log -1 --format=%s topic") == "mine\ntopic\n"


@pytest.mark.parametrize(
    ("agent", "user"),
    [
        ("git checkout -qb new", "git commit -qm mine"),
        ("git branch new", "git checkout -q new"),
        ("git stash clear", "git stash -q"),
        ("git branch -D topic", "git branch topic/mine; git pack-refs --all"),
    ],
)
def test_what_the_user_has_built_on_stays(repository, agent, user):
    session = repository.session()
    session.run(1, agent)
    repository.sh(user)
    theirs = repository.sh(STATE)
    assert session.undo(git=True).conflicts and repository.sh(STATE) == theirs


def test_a_locked_ref_is_finished_by_the_next_undo(repository):
    before, session = repository.sh(STATE), repository.session()
    session.run(1, "git commit -qm agent; touch .git/refs/heads/main.lock")
    assert ".git/refs/heads/main" in session.undo(git=True).conflicts
    repository.sh("rm .git/refs/heads/main.lock")
    assert session.undo(git=True).turns == (1,) and repository.sh(STATE) == before


def test_a_removed_repository_comes_back_with_the_users_hooks_and_none_of_a_commands(repository):
    repository.sh("git config my.setting 1; echo mine > .git/hooks/pre-push; chmod +x .git/hooks/pre-push")
    before, config, session = repository.sh(STATE), repository.read(".git/config"), repository.session()
    session.run(1, "echo planted | tee .git/hooks/pre-push > .git/hooks/post-merge; git config alias.x '!planted'")
    session.run(2, "rm -rf .git; touch new")
    report = session.undo()
    assert "--git" in report.text and report.restored == ("new",) and not report.conflicts
    assert session.undo(git=True).conflicts == (".git/hooks/post-merge",)
    assert (repository.sh(STATE), repository.read(".git/config")) == (before, config)
    assert repository.read(".git/hooks/pre-push") == "mine\n" and not repository.sh("grep -r planted .git || true")
    assert os.access(repository.root / ".git/hooks/pre-push", os.X_OK)


def test_what_the_guard_removed_from_a_commands_repository_stays_out(desk):
    session = desk.session()
    session.run(1, "git init -q")
    desk.write(".git/hooks/post-commit", "from a job")
    session.run(2, "rm .git/hooks/post-commit")
    assert session.undo(git=True).conflicts == (".git/hooks/post-commit",)
    assert not (desk.root / ".git/hooks/post-commit").exists()


def test_an_object_that_was_rewritten_through_its_link_is_not_put_back(repository):
    name, session = repository.sh("git rev-parse topic").strip(), repository.session()
    repository.write("../forged", zlib.compress(b"blob 1\0x"))
    path = f".git/objects/{name[:2]}/{name[2:]}"
    session.run(1, f"git branch -D topic packed/old; chmod +w {path}; cat ../forged > {path}; rm {path}")
    assert session.undo(git=True).conflicts == (".git/objects", ".git/refs/heads/topic")
    assert not (repository.root / path).exists() and repository.sh("git branch --list packed/old")


@pytest.mark.parametrize("outer", ["true", "git init -q .."])
def test_a_repository_that_the_agent_made_goes_whole_or_not_at_all(desk, outer, monkeypatch):
    desk.sh(outer)
    monkeypatch.setattr("pathlib.Path.home", lambda: desk.folder / "elsewhere")
    session = desk.session()
    session.run(1, "git init -q; echo 1 > a; git add a; git commit -qm one")
    made = desk.sh(STATE)
    assert not session.undo(git=True).conflicts and desk.files() == {}
    assert not session.redo().conflicts and desk.sh(STATE) == made
    desk.sh("git branch mine")
    assert session.undo(git=True).conflicts == (".git",) and desk.sh("git log --format=%s mine") == "one\n"


def test_a_linked_worktree_leaves_the_work_of_the_others(desk):
    desk.sh("git init -qb main ../main; cd ../main; git commit -qm one --allow-empty; git worktree add -q ../project")
    session = desk.session()
    session.run(1, "touch a; git add a; git commit -qm agent; git -C ../main commit -qm user --allow-empty; rm .git")
    assert not session.undo(git=True).conflicts
    assert desk.sh("git status -s; git log --format=%s; git log --format=%s main") == "one\nuser\none\n"


def test_a_submodules_history_comes_back_too(repository):
    repository.sh("git clone -q . ../lib; git -c protocol.file.allow=always submodule add -q ../lib lib")
    before, session = repository.sh(f"{STATE}; cd lib; {STATE}"), repository.session()
    session.run(1, "rm -rf .git")
    assert not session.undo(git=True).conflicts and repository.sh(f"{STATE}; cd lib; {STATE}") == before


def test_a_killed_command_is_taken_back_but_not_what_the_user_did_later(repository):
    session = repository.session()
    session.run(1, f"git branch -D topic; {PRUNE}")
    repository.sh("touch ../died")
    time.sleep(0.02)  # a tick of the file system's clock
    repository.sh("git branch mine")
    died = (repository.folder / "died").stat().st_mtime - 0.5 + 0.01
    os.utime(repository.state / "shadow.git/holds" / session.log[0].pulse, (died, died))
    later = repository.session(session.log[:1])
    repository.wait(later.checkpoints.recover())
    assert not later.undo(git=True).conflicts
    assert repository.sh("git log -1 --format=%s topic; git log -1 --format=%s mine") == "topic\ntwo\n"


def test_git_comes_back_after_a_kill_even_if_the_files_cannot(repository):
    session = repository.session()
    session.run(1, "git branch -D topic")
    later = repository.session([session.log[0].model_copy(update={"snapshot": "0" * 40})])
    repository.wait(later.checkpoints.recover())
    assert "was pruned" in later.notices[0]
    later.undo(git=True)
    assert repository.sh("git log -1 --format=%s topic") == "topic\n"


def test_what_may_be_another_sessions_commit_stays(repository):
    first, second = repository.session(), repository.session()

    async def overlap():
        async with first.checkpoints.watching(1, "slow"), second.checkpoints.watching(1, "commit"):
            repository.sh("git commit -qm second")

    repository.wait(overlap())
    assert ".git/refs/heads/main" in first.undo(git=True).conflicts
    assert repository.sh("git log -1 --format=%s") == "second\n"


@pytest.mark.parametrize("fits", [True, False])
def test_across_file_systems_objects_are_copied_or_the_user_is_told_once(repository, fits, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.EXDEV, "Invalid cross-device link")

    repository.sh("head -c 600000 /dev/urandom | git hash-object -w --stdin")
    monkeypatch.setattr(os, "link", refuse)
    before, session = repository.sh(STATE), repository.session(max_total_mb=10 if fits else 1)
    session.run(1, "true"), session.run(1, "rm -rf .git")
    assert len(session.notices) == (0 if fits else 1)
    assert bool(session.undo(git=True).conflicts) != fits and repository.sh(STATE) == before


def test_objects_that_left_the_repository_expire(repository):
    session = repository.session()
    session.run(1, f"git branch -D topic; {PRUNE}")
    assert list(repository.state.glob("history/*/gone/objects/*/*"))
    repository.session(max_age_days=1e-12).run(1, "true")
    assert not list(repository.state.glob("history/*/gone/objects/*/*"))


def test_a_pruned_copy_is_named(repository):
    session = repository.session()
    session.run(1, "git branch -D topic")
    shutil.rmtree(repository.state / "shadow.git/objects")
    assert repository.session(session.log).undo(git=True).conflicts == (".git",)


@pytest.mark.parametrize("folder", [".", "app"])
def test_in_the_sandbox_packs_cannot_be_emptied_and_git_comes_back(world, folder):
    world.write("app/a", "1\n"), world.git("add", "."), world.git("commit", "-qm", "one"), world.git("gc", "-q")
    world.git("commit", "-qm", "two", "--allow-empty"), world.git("branch", "topic")
    before, top = world.git("log", "--all", "--decorate", "-p"), world.ws
    world.ws = top / folder
    editor = world.turn(
        packs := shell(f"for pack in {top}/.git/objects/pack/*.pack; do chmod +w $pack; truncate -s 0 $pack; done"),
        gc := shell("git commit -qm three --allow-empty && git gc -q && git fsck"),
        shell("rm -rf $(git rev-parse --git-dir)"),
    )
    assert "existing packs are read-only" in packs.text and not gc.failed
    if folder == ".":
        editor.prompt("/undo git")
    else:
        editor.close()
        assert world.cli("undo", "--git").returncode == 0
    assert world.git("log", "--all", "--decorate", "-p") == before and world.git("status", "-s") == ""


@pytest.mark.parametrize("script", ["git branch made", "mv .git old && cp -R old .git && git branch made"])
def test_git_is_still_followed_after_commands_that_left_it_alone(repository, script):
    session = repository.session()
    session.run(1, "true")
    repository.sh("git branch mine")
    session.run(2, "true")
    session.run(3, script)
    session.undo(git=True)
    assert repository.sh("git branch --list made mine").split() == ["mine"]


def test_a_branch_that_undo_deletes_is_named_with_its_commit(repository):
    session, commit = repository.session(), repository.sh("git rev-parse HEAD")[:8]
    session.run(1, "git branch new; git branch -D topic")
    assert f"put back `refs/heads/topic`. Deleted `refs/heads/new (was {commit})`." in session.undo(git=True).text
    assert "put back `refs/heads/new`. Deleted `refs/heads/topic (was " in session.redo().text


def test_history_that_the_user_threw_away_stays_out_of_the_new_repository(repository):
    session = repository.session()
    session.run(1, "git commit -qm agent")
    repository.sh("rm -rf .git; git init -qb main; git add .; git commit -qm anew")
    objects = repository.sh("git count-objects -v")
    assert ".git/refs/heads/main" in session.undo(git=True).conflicts
    assert repository.sh("git count-objects -v") == objects
