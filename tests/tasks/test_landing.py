"""Landing moves the branch once, to a commit that has passed the checks, and takes nothing of the user's."""

import json

from proof.kit import FILES, fix, new_test, project
from support.fake_api import shell
from support.world import eventually
from tasks.kit import checkout, commit, finished, go_on, install, kill, land, settled, start, tasks


def history(world):
    return world.git("log", "--format=%s").splitlines()


def test_a_conflict_is_mended_by_the_task_whose_diff_then_counts_from_the_branch(world):
    project(world)
    task = finished(world, fix(), new_test())
    commit(world, "calc.sh", theirs := FILES["calc.sh"].replace("$1 * $2", "$1 / $2") + "# mine\n")
    refused = land(world, task)
    assert (refused["outcome"], refused["code"]) == ("conflict", 1)
    commit(world, "later", "later\n")
    world.git("switch", "-qc", "elsewhere")
    commit(world, "other", "other\n")
    go_on(world, "tell", task, refused["remedy"], script=[look := shell("cat calc.sh; git log -1 --format=%s")])
    assert "<<<<<<<" in look.text and "Change later" in look.text
    world.git("switch", "-q", "-")
    assert land(world, task, "--force")["outcome"] == "conflict"
    found = go_on(world, "tell", task, "Again.", script=[shell("git show HEAD:calc.sh | tr / - > calc.sh")])
    diff = world.cli("diff", task).stdout
    assert found["verdict"] == "proven" and "-sub() { echo $(($1 / $2)); }" in diff and "<<<" not in diff
    assert land(world, task)["code"] == 0 and world.read("calc.sh") == theirs.replace("/", "-")
    assert "Receipt: proven" in world.git("log", "-1", "--format=%b") and not checkout(world, task).exists()
    assert land(world, task)["code"] == 0 and history(world) == ["Mend sub.", "Change later", "Change calc.sh", "Start"]
    assert json.loads(world.cli("receipt", "--json", task).stdout)["verdict"] == "proven"
    assert f"`git show {world.git('rev-parse', 'HEAD')[:12]}`" in world.cli("diff", task).stderr
    assert world.cli("sessions", "delete", task).returncode == 0 and not checkout(world, task).parent.exists()


def test_markers_that_are_left_are_no_failed_check_but_a_check_may_fail_after_them(world):
    project(world)
    task = finished(world, fix(), shell("echo task > name"))
    commit(world, "name", "user\n")
    go_on(world, "tell", task, land(world, task)["remedy"])
    assert land(world, task)["outcome"] == "conflict" and tasks(world)[task]["verdict"] == "passed"
    go_on(world, "tell", task, "Again.", script=[shell("echo both > name")])
    (checkout(world, task) / "tests/test_by_hand.sh").write_text("false\n")
    assert land(world, task, "--force")["outcome"] == "checks_failed" and tasks(world)[task]["verdict"] == "failing"


def test_checks_that_fail_on_the_merge_stop_it_even_by_force_until_the_cause_is_gone(world):
    project(world)
    task = finished(world, fix())
    commit(world, "tests/test_product.sh", ". ./calc.sh\ntest $(sub 3 2) = 6\n")
    refused = land(world, task, "--force")
    assert (refused["outcome"], refused["code"]) == ("checks_failed", 3) and "test_product" in refused["text"]
    assert tasks(world)[task]["verdict"] == "failing" == json.loads(world.cli("sessions", "--json").stdout)["verdict"]
    world.git("reset", "--hard", "HEAD~")
    assert go_on(world, "tell", task, refused["remedy"])["verdict"] == "passed"
    assert land(world, task)["code"] == 0 and "test_product" not in world.git("ls-files")


def test_a_kill_at_any_stage_leaves_the_branch_wholly_before_or_after(world):
    project(world)
    task = finished(world, fix(), new_test())
    commit(world, "mine.txt", "mine\n")
    stages = {
        "read-tree --reset -u": '"$REAL" "$@"',  # only the harness's own objects hold the work now
        "unpack-objects": "",
        "merge --quiet": 'for last; do :; done; "$REAL" show "$last:calc.sh" > calc.sh',  # git itself is cut short
    }
    for stage, part in stages.items():
        install(world, "git", f'case "$*" in *"{stage}"*) {part}\nkill -9 $PPID; exit 1;; esac\nexec "$REAL" "$@"')
        assert world.cli("task", "land", task).returncode == -9
        assert len(history(world)) == 2 and tasks(world)[task]["state"] == "done"
    program = install(world, "git", 'case "$*" in *"merge --quiet"*) kill -9 $PPID;; esac\nexec "$REAL" "$@"')
    assert world.cli("task", "land", task).returncode == -9 and eventually(lambda: len(history(world)) == 3)
    program.unlink()
    assert tasks(world, "--all")[task]["state"] == "landed" and world.git("status", "--porcelain") == ""
    assert land(world, task)["code"] == 0 and len(history(world)) == 3 and not checkout(world, task).exists()
    assert world.git("show", "--name-only", "--format=").split() == ["calc.sh", "tests/test_sub.sh"]


def test_a_commit_that_comes_at_the_last_moment_is_merged_and_checked_too(world):
    project(world)
    task = finished(world, fix())
    late = 'test -e late || { echo late > late; "$REAL" add late; "$REAL" commit -qm Late; }'
    busy = f'mkdir {world.root}/once && touch .git/index.lock && {{ "$REAL" "$@"; rm .git/index.lock; exit 1; }}'
    install(world, "git", f'case "$*" in *"merge --quiet"*) {busy}; {late};; esac\nexec "$REAL" "$@"')
    assert land(world, task)["code"] == 0 and history(world) == ["Mend sub.", "Late", "Start"]
    assert world.git("status", "--porcelain") == "" and world.read("late") == "late\n"


def test_nothing_that_is_uncommitted_ignored_or_unreviewed_is_lost(world):
    project(world, FILES | {"other.txt": "old\n"})
    task = finished(
        world, fix(), shell("echo new > new.txt; echo secret > .env; mkdir __pycache__; touch __pycache__/a")
    )
    (checkout(world, task) / "by-hand.txt").write_text("by hand\n")
    refused = land(world, task)
    assert refused["outcome"] == "needs_force" and "by-hand.txt" in refused["text"]
    world.write(".git/info/exclude", "new.txt\n")
    (checkout(world, task) / ".gitignore").write_text("!new.txt\n")
    mine = world.write("new.txt", "mine\n")
    assert land(world, task, "--force")["outcome"] == "uncommitted" and world.read("new.txt") == "mine\n"
    mine.unlink()
    world.write("other.txt", "staged\n")
    world.git("add", "other.txt")
    landed = land(world, task, "--force")
    assert "`.env`" in landed["text"] and world.git("status", "--porcelain") == "M  other.txt\n"
    assert world.git("show", "--name-only", "--format=").split() == [".gitignore", "by-hand.txt", "calc.sh", "new.txt"]
    assert world.cli("task", "drop", task).returncode == 1 and (checkout(world, task) / ".env").exists()
    kept = world.cli("diff", task)
    assert "+new" in kept.stdout and landed["commit"][:12] in kept.stderr


def test_work_that_it_set_aside_in_git_is_not_deleted_unasked(world):
    project(world)
    world.git("branch", "mine")
    commit(world, "later", "later\n")
    aside = "echo a > later; git stash; git switch -c side; echo b > later; git commit -am B; git switch -; git gc"
    task = finished(world, shell(aside), shell("git switch -c fix; echo c > later; git commit -am C; git branch same"))
    (checkout(world, task) / "by-hand.txt").write_text("by hand\n")
    refused = land(world, task)
    assert refused["outcome"] == "needs_force" and "by-hand.txt" in refused["text"]
    assert refused["text"].endswith("would delete: `heads/side`, `stash`.")


def test_ignored_files_are_in_the_way_also_where_a_file_meets_a_folder(world):
    project(world, FILES | {".gitignore": "/cache/\n/out\n!/out/\n"})
    task = finished(world, shell("echo new > cache; mkdir out; echo new > out/new"))
    mine = world.write("cache/mine", "mine\n"), world.write("out", "mine\n")
    refused = land(world, task)
    assert refused["outcome"] == "uncommitted" and "`cache/mine`" in refused["text"] and "`out`" in refused["text"]
    for path in mine:
        path.unlink()
    world.git("switch", "-q", "--detach")
    assert "on no branch" in land(world, task)["text"] and world.read("cache") == world.read("out/new") == "new\n"


def test_what_a_killed_command_wrote_is_not_called_missing_from_the_diff(world):
    project(world)
    task = start(world, shell("touch begun; sleep 600"))
    assert eventually((checkout(world, task) / "begun").exists, 60)
    kill(world, task)
    settled(world, task)
    refusal = land(world, task)["text"]
    assert "half done" in refusal and "does not show" not in refusal
