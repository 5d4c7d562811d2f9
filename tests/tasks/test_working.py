"""A task works alone: it parks questions, takes words, outlasts kills and rate limits, and calls the user."""

import json
import threading

import pytest

from proof.kit import FILES, fix, project, write
from support.fake_api import Fault, call, shell
from support.fake_editor import RpcError
from support.world import API_KEY, eventually
from tasks.kit import checkout, finished, go_on, install, kill, settled, start, tasks


def test_each_question_is_answered_apart_and_a_yes_covers_only_what_was_shown(world):
    project(world)
    install(world, "notify-send", f'printf "%s\\n" "$@" "key=$ANTHROPIC_API_KEY" >> {world.root}/notified')
    world.configure(f'[[hooks.Notification]]\ncommand = "cat >> {world.root}/hooked"\n')
    site = world.site("the-page")

    def outside(name):
        return shell(f"touch {world.root}/{name}", outside="It needs the host.")

    def fetch():
        return call("fetch", url=f"http://{site.host}/")

    task = start(world, parked := fetch(), fetch(), outside("shown"), text=f"Use <b> and {API_KEY}.")
    found = settled(world, task)
    assert (found["state"], found["code"], len(found["questions"])) == ("waiting", 3, 2) and "parked" in parked.text
    listing = world.cli("task").stdout
    assert f"2. touch {world.root}/shown" in listing and f"toprope task answer {task} yes|no [N]" in listing
    notified = (world.root / "notified").read_text()
    assert f"Task {task} waits for you" in notified and "&lt;b&gt;" in notified and API_KEY not in notified
    assert f"Task {task} waits for you" in json.loads((world.root / "hooked").read_text())["message"]

    key = world.env.pop("ANTHROPIC_API_KEY")
    assert world.cli("task", "answer", task, "yes").returncode == 2 and len(tasks(world)[task]["questions"]) == 2
    world.env["ANTHROPIC_API_KEY"] = key
    found = go_on(world, "answer", task, "yes", "2", script=[outside("shown"), outside("other"), fetch()])
    assert [question["number"] for question in found["questions"]] == [1, 3]
    assert (world.root / "shown").exists() and not (world.root / "other").exists() and not site.hits
    found = go_on(world, "answer", task, "no", script=[refused := fetch()])
    assert found["state"] == "done" and "The user refused" in refused.text and not site.hits
    receipt = json.loads(world.cli("receipt", "--json", task).stdout)
    assert not [each for each in receipt["refused"] if "shown" in each["action"]] and len(receipt["refused"]) == 2
    assert {each["by"] for each in receipt["refused"]} == {"user"}
    assert not [path for path in world.state.rglob("*") if path.is_file() and key.encode() in path.read_bytes()]


def test_a_killed_task_goes_on_with_its_flags_and_a_queued_one_waits_for_its_place(world):
    project(world)
    world.configure("[tasks]\nmax_running = 1\n")
    first = start(world, fix(), shell("nice > niceness; sleep 600"), flags=["--max-steps", "2", "--effort", "low"])
    assert eventually(lambda: len(world.api.steps) == 2, 60)
    queued = json.loads(world.cli("task", "start", "--json", "The second one.").stdout)["id"]
    assert tasks(world)[queued]["state"] == "running"
    assert json.loads(world.cli("task", "stop", "--json", queued).stdout)["reason"] == "You stopped it."
    assert len(world.api.steps) == 2
    kill(world, first)
    found = settled(world, first)
    assert (found["state"], found["code"]) == ("stopped", 3) and "killed" in found["reason"]

    found = go_on(world, "tell", first, "Go on.", script=[niceness := shell("nice"), shell("true")])
    assert found["reason"] == "It stopped at the step limit." and int(niceness.text.split()[0]) >= 10
    assert world.api.steps[-1].body["output_config"]["effort"] == "low"
    assert go_on(world, "tell", queued, "Now.")["state"] == "done" and "The second one." in world.api.steps[-1].text


def test_words_that_come_as_it_ends_are_heard_once(world):
    project(world)
    told = threading.Event()
    task = start(world, lambda: told.wait(60), "Done.")
    assert eventually(lambda: world.api.steps, 60) and world.cli("task", "tell", task, "Use tabs.").returncode == 0
    told.set()
    assert settled(world, task)["state"] == "done" and world.api.steps[-1].text.count("Use tabs.") == 1


def test_a_rate_limit_is_waited_out_and_a_broken_server_is_not(world):
    project(world)
    task = finished(world, *[Fault(429) for _ in range(8)], fix())
    assert "Waiting it out" in world.cli("task", "watch", task).stdout
    found = go_on(world, "tell", task, "More.", script=[Fault(400)])
    assert (found["state"], found["code"]) == ("failed", 1) and "400" in found["reason"]


def test_a_goal_and_a_schema_hold_in_a_task(world):
    project(world)
    schema = world.root / "schema.json"
    schema.write_text('{"type": "integer"}')
    met = call("verdict", results=[{"criterion": 1, "met": True, "evidence": "It prints 2."}])
    script = [call("criteria", items=["sub works"]), fix(), "Done.", "```json\n7\n```", met]
    task = finished(world, *script, flags=["--goal", "--output-schema", str(schema)])
    assert world.cli("task", "watch", "--quiet", task).stdout == "7\n"
    assert json.loads(world.cli("receipt", "--json", task).stdout)["goal"][0]["met"]


def test_the_hook_is_called_also_if_the_task_cannot_begin(world):
    project(world)
    world.configure(f'[[hooks.Notification]]\ncommand = "cat >> {world.root}/hooked"\n')
    git = install(world, "git", 'case "$*" in *read-tree*) echo No room >&2; exit 1;; esac\nexec "$REAL" "$@"')
    assert settled(world, task := start(world))["state"] == "failed"
    git.unlink()
    world.write("AGENTS.md", "```toprope\nchecks = [\n```\n")
    assert go_on(world, "tell", task, "Again.")["state"] == "failed"
    no_checkout, no_rules = map(json.loads, (world.root / "hooked").read_text().splitlines())
    assert "No room" in no_checkout["message"] and "not valid TOML" in no_rules["message"]
    assert no_checkout["session_id"] == task


def test_the_users_uncommitted_rules_and_skills_hold_and_its_work_is_not_pruned(world):
    project(world, FILES | {(kept := ".claude/skills/kept/SKILL.md"): "Keeps a note.\n"})
    world.write("AGENTS.md", 'Speak softly.\n```toprope\nprotect = ["calc.sh"]\n```\n')
    draft = world.write(".claude/skills/draft/SKILL.md", "Drafts a note.\nBe brief.\n")
    task = finished(world, refused := fix(), skill := call("read", path=str(draft)), write("new.txt", "new\n"))
    told = world.api.steps[0].text
    assert refused.failed and "Speak softly." in told
    assert str(draft) in told and "Be brief." in skill.text and str(checkout(world, task) / kept) in told
    assert world.cli("sessions", "delete", task).returncode == 1 and world.cli("diff").returncode == 2
    assert world.cli("task", "drop", task).returncode == 1 and "+new" in world.cli("diff", task).stdout
    assert world.cli("task", "drop", task, "--force").returncode == 0 and not tasks(world, "--all")
    assert world.cli("run", "--resume", task, "Go on.").returncode == 2


def test_what_cannot_start_makes_nothing(world):
    assert "has none" in world.cli("task", "start", "Mend it.").stderr
    project(world)
    for args in (["start", " "], ["start", "--model", "nobody:x", "Mend it."], ["land", "nothing"]):
        assert world.cli("task", *args).returncode == 2
    (world.ws / ".git").rename(world.ws / "not-git")
    world.env["GIT_CEILING_DIRECTORIES"] = str(world.root)
    assert world.cli("task", "start", "Mend it.").returncode == 2 and not list(world.state.glob("*s/*/log.sqlite"))


def test_an_editor_starts_a_task_and_another_one_lands_it(world):
    project(world)
    go, cwd = threading.Event(), {"cwd": str(world.ws)}
    world.api.play([lambda: go.wait(60), fix()])
    first = world.editor(session=False)
    prompt = [{"type": "text", "text": "Mend sub."}]
    task = {"id": first.request("_toprope/task/start", cwd | {"prompt": prompt, "maxSteps": 5})["id"]}
    first.kill()
    go.set()
    assert settled(world, task["id"])["verdict"] == "passed"
    editor = world.editor(session=False, lsp=True)
    assert [each["state"] for each in editor.request("_toprope/task/list", cwd)["tasks"]] == ["done"]
    assert [file["path"] for file in editor.request("_toprope/task/changes", task)["files"]] == ["calc.sh"]
    assert editor.request("_toprope/task/steps", task)["steps"][0]["text"] == "Mend sub."
    with pytest.raises(RpcError, match="has no event 9999"):
        editor.request("_toprope/task/steps", task | {"after": 9999})
    assert editor.request("_toprope/task/drop", task)["dropped"] is False
    assert editor.request("_toprope/task/land", task)["commit"] == world.git("rev-parse", "HEAD").strip()
    assert editor.request("_toprope/task/receipt", task)["verdict"] == "passed"


def test_a_task_is_never_pointed_at_the_users_own_files(world):
    project(world)
    editor, link = world.editor(session=False), {"type": "resource_link", "name": "calc.sh"}
    link["uri"] = (world.ws / "calc.sh").as_uri()
    request = {"cwd": str(world.ws), "prompt": [{"type": "text", "text": "Read"}, link], "goal": True}
    world.api.play([call("criteria", items=["It is read"])])
    task = editor.request("_toprope/task/start", request | {"maxSteps": 1})["id"]
    assert settled(world, task)["title"] == "Read @calc.sh"
    editor.request("_toprope/task/tell", {"id": task, "prompt": [link | {"_meta": {"chip": "open"}}]})
    settled(world, task)
    assert "The user has calc.sh open" in (log := world.cli("log", "--json", task).stdout)
    assert f"{world.ws}/calc.sh" not in log
