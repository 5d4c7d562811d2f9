"""A scripted guest under the harness: what is shown, told, refused and taken back."""

import json
import os
import shutil

import pytest

from hosting.kit import events, failure_of, guest_table, host
from support.fake_api import Fault, call, dump, shell
from support.fake_editor import RpcError
from support.world import eventually, running


def shown(editor):
    kinds = ("tool_call", "tool_call_update", "plan")
    return [update for update in editor.updates if update["sessionUpdate"] in kinds]


def test_words_calls_diffs_and_the_plan_are_shown_and_replayed_from_the_log(world):
    host(world)
    diff = {"type": "diff", "path": str(world.ws / "a.txt"), "oldText": "old", "newText": "new"}
    reports = [
        {"kind": "tool_call", "content": [diff]},
        {"kind": "plan", "entries": [{"content": "Look", "status": "pending"}]},
    ]
    first = world.turn([shell("echo one"), call("edit_file", path="a.txt", reports=reports)], "Finished.")
    cards = [(update["title"], update["kind"]) for update in shown(first) if update["sessionUpdate"] == "tool_call"]
    assert cards == [("echo one", "execute"), ("edit_file a.txt", "edit")]
    assert shown(first)[-2]["content"][0]["newText"] == "new" and shown(first)[-1]["entries"][0]["content"] == "Look"
    first.close()

    later = world.editor(session=False)
    later.load(first.session)
    assert (shown(later), later.said()) == (shown(first), first.said())
    later.prompt("Go on.")
    assert "Replayed" not in dump(later.updates) and world.api.steps[-1].extends(world.api.steps[-2])


def test_rules_stay_as_the_conversation_began_and_news_goes_with_the_prompt(world):
    host(world)
    world.write("AGENTS.md", "Use spaces.\n"), world.write("api/AGENTS.md", "Deep prose.\n")
    editor = world.turn("One.")
    world.write("AGENTS.md", "Use tabs.\n")
    editor.set_mode("plan")
    world.api.play([attempt := shell("touch made")])
    editor.prompt("Go on.")
    first, last = world.api.steps[0], world.api.steps[-1]
    assert "Use spaces." in first.head and "api/AGENTS.md" in first.head and "Deep prose." not in first.text
    assert last.extends(first) and "+Use tabs." in last.text and "The mode is now plan" in last.text
    assert "Read-only" in attempt.text


def test_a_skill_that_the_user_invokes_reaches_the_guest(world):
    host(world)
    world.write(".claude/commands/greet.md", "---\ndescription: Greets\n---\nSay hello to $ARGUMENTS.\n")
    world.api.play(["Hello."])
    world.editor().prompt("/greet Ada")
    assert "Say hello to Ada." in world.api.steps[0].text


def test_what_bars_hosting_is_said_before_the_user_is_sent_to_install_a_guest(world):
    world.configure('agent = "goose"\n[agents.goose]\ncommand = "not-installed"\n')
    assert "ask mode cannot hold it" in world.cli("run", "--mode", "ask", "Do it.").stderr
    assert "goose is not installed" in world.cli("run", "Do it.").stderr


def test_no_call_of_a_reply_runs_if_one_is_denied_or_the_reply_is_cut(world):
    host(world)
    world.write("AGENTS.md", '```toprope\ndeny = ["git push"]\n```\n')
    world.turn(
        [shell("touch a"), shell("git push")],
        Fault("max_tokens", [shell("touch b"), shell("x" * 20)]),
        shell("touch c"),
    )
    assert [path.name for path in world.ws.glob("?")] == ["c"]
    assert "deny = ['git push']" in world.api.steps[1].text and "smaller steps" in world.api.steps[2].text
    assert json.loads(world.cli("receipt", "--json").stdout)["refused"][0]["action"] == "git push"


def test_the_same_failing_call_ends_the_turn(world):
    host(world)
    world.api.play([shell("false") for _ in range(20)])
    editor = world.editor()
    assert editor.prompt() == "max_turn_requests" and "repeating failure" in editor.said()


def test_steering_is_the_next_prompt_and_a_cancel_ends_everything(world):
    host(world)
    editor, marker = world.editor(), f"sleep 400.{os.getpid()}"

    def steer():
        editor.request("_toprope/steer", {"sessionId": editor.session, "prompt": [{"type": "text", "text": "Also b."}]})

    world.api.play([steer, "Done with a.", shell(f"touch b; {marker}")])
    turn = editor.start_prompt()
    assert eventually((world.ws / "b").exists) and "Also b." in world.api.steps[1].text
    editor.notify("session/cancel", {"sessionId": editor.session})
    assert turn.result(30)["stopReason"] == "cancelled" and not running(marker)
    editor.prompt("/undo")
    assert not (world.ws / "b").exists()


def test_after_a_kill_the_guest_is_told_of_the_call_that_was_running_and_of_no_other(world):
    host(world)
    world.write("AGENTS.md", '```toprope\ndeny = ["git push"]\n```\n')
    world.api.play([shell("true"), [shell("touch a"), shell("git push")], shell("touch b; sleep 400")])
    first = world.editor()
    first.start_prompt()
    assert eventually((world.ws / "b").exists)
    first.process.kill(), first.process.wait()
    world.api.play(["Looked."])
    assert world.cli("run", "--continue", "Go on.").returncode == 0
    heard = world.api.steps[-1].text
    assert "`touch b; sleep 400` was interrupted" in heard and heard.count("was interrupted") == 1


def test_the_receipt_lists_the_commands_since_the_last_change(world):
    host(world)
    world.turn([shell("echo early"), call("write", command="touch a", path="a")], [shell("true"), shell("false")])
    runs = json.loads(world.cli("receipt", "--json").stdout)["commands"]
    assert runs == [{"command": line, "exitCode": None, "byGuest": True} for line in ("true", "false")]
    assert "`false` (exit code not known)" in world.cli("receipt").stdout


@pytest.mark.parametrize("is_granted", [False, True])
def test_the_user_is_warned_that_a_granted_secret_reaches_the_model(world, is_granted):
    world.env["SHOP_TOKEN"] = "made-up-token-1"
    host(world, more='[sandbox]\nenv = ["SHOP_TOKEN"]\n' * is_granted)
    editor = world.turn(look := shell("echo $SHOP_TOKEN"), "It is made-up-token-1, or m")
    assert ("made-up-token-1" in look.text) == ("are not masked for" in editor.said()) == is_granted
    assert ("It is [masked], or m" in editor.said()) == is_granted
    assert ("made-up-token-1" not in world.cli("log", "--json").stdout) == is_granted


def test_a_switch_to_ask_mode_stops_the_guest_before_its_next_call(world):
    host(world)
    editor = world.editor()
    world.api.play([lambda: editor.set_mode("ask"), shell("touch made")])
    assert "ask mode cannot hold it" in failure_of(editor)
    assert not (world.ws / "made").exists() and not editor.asked


def test_a_guest_stays_confined_in_unconfined_mode(world):
    host(world)
    world.api.play([shell(f"touch {world.home}/out made")])
    assert world.cli("run", "--mode", "unconfined", "Do it.").returncode == 0
    assert (world.ws / "made").exists() and not (world.home / "out").exists()


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("hang", "did not finish a call within 2 s, and was stopped. `call_timeout`"),
        ("crash", "ended unasked, with exit code 1.\nThe end of its stderr:\n```\nOut of cheese."),
        ("nonsense", "a line that is not ACP on its stdout: `Hello there`"),
        ("stranger", "answers nothing"),
        ("long line", "a line of over 32 MB"),
        ("flood", "flooded its output: over 200,000 messages"),
    ],
)
def test_a_guest_that_misbehaves_ends_its_turn_with_the_reason_and_nothing_is_lost(world, fault, words):
    host(world, fault, "call_timeout = 2" if fault == "hang" else "")
    editor = world.editor()
    world.api.play([shell("touch misbehave")])
    assert words in failure_of(editor)
    assert not running(f"{world.root}/guest/guest.py")
    editor.prompt("/undo")
    assert not (world.ws / "misbehave").exists()
    assert editor.prompt("Go on.") == "end_turn" and world.api.steps[-1].text.count("Do the task.") == 1


def test_a_guest_that_cannot_work_says_why_and_its_prompt_stays_owed(world):
    editor = world.editor()
    for fault, words in (("no load", "`loadSession`"), ("idle", "without asking the model. It said:\n```\nPlease log")):
        host(world, fault)
        assert words in failure_of(editor, f"Mind the {fault}.")
    world.configure('agent = "plain"\n[agents.plain]\ncommand = "sleep"\nargs = ["99"]\ntimeout = 0.3\n')
    assert "did not get ready within 0.3 s" in failure_of(editor)
    host(world)
    assert editor.prompt() == "end_turn" and "Mind the idle." in world.api.steps[0].text
    shutil.rmtree(next(world.state.glob("**/.toprope-guests")))
    assert "`No such session`. Its conversation cannot go on" in failure_of(editor)


def test_a_failed_message_that_is_sent_again_reaches_the_guest_once(world):
    host(world, "idle")
    editor = world.editor()
    for text in ("Mend it.", "Mind the tabs.", "Mend it."):
        failure_of(editor, text)
    host(world)
    editor.prompt("Mend it.")
    heard = world.api.steps[0].text
    assert heard.count("Mend it.") == heard.partition("Mind the tabs.")[2].count("Mend it.") == 1
    editor.prompt("Mend it.")
    assert world.api.steps[1].text.count("Mend it.") == 2 and world.api.steps[1].text.count("Mind the tabs.") == 1


def test_a_review_starts_no_mcp_server(world):
    host(world, more=f'[mcp.notes]\ncommand = "touch"\nargs = ["{world.root}/started"]')
    editor = world.turn(shell("echo new > made"))
    world.api.play(["It is sound."])
    editor.prompt("/review")
    assert "It is sound." in editor.said() and not (world.root / "started").exists()


def test_an_edit_between_its_steps_is_unsure_unless_the_editor_reports_the_save(world):
    host(world)
    saved, editor = world.write("saved", "old\n"), world.editor(lsp=True)
    document = {"uri": saved.as_uri(), "languageId": "text", "version": 1, "text": "mine\n"}

    def edit_meanwhile():
        world.write("unreported", "mine\n"), world.write("saved", "mine\n")
        for method in ("didOpen", "didSave"):
            editor.notify(f"textDocument/{method}", {"textDocument": document})
        editor.request("session/list", {})

    world.api.play([edit_meanwhile, shell("echo new > made")])
    editor.prompt()
    session = {"sessionId": editor.session}
    changes = {file["path"]: bool(file.get("unsure")) for file in editor.request("_toprope/changes", session)["files"]}
    assert changes == {"made": False, "unreported": True}
    assert [file["path"] for file in editor.request("_toprope/receipt", session)["files"]] == list(changes)
    editor.prompt("/undo")
    assert world.read("saved") == world.read("unreported") == "mine\n" and not (world.ws / "made").exists()


def test_what_needs_the_conversation_is_refused_in_words(world):
    host(world)
    editor = world.editor()
    assert "/context is not possible in a hosted session" in failure_of(editor, "/context")
    world.api.play([shell("touch made")])
    editor.prompt()
    session = {"sessionId": editor.session}
    assert "/compact is not possible in a hosted session" in failure_of(editor, "/compact")
    for method, more in (("_toprope/fork", {}), ("_toprope/rewind", {"turn": 1, "files": True, "conversation": True})):
        with pytest.raises(RpcError, match="plain keeps the conversation itself"):
            editor.request(method, session | more)
    assert (world.ws / "made").exists()
    editor.request("_toprope/rewind", session | {"turn": 1, "files": True, "conversation": False})
    assert not (world.ws / "made").exists()


def test_the_agent_is_an_option_until_the_first_prompt(world):
    world.configure(guest_table(world))
    editor = world.editor()

    def choose(agent):
        result = editor.request(
            "session/set_config_option", {"sessionId": editor.session, "configId": "agent", "value": agent}
        )
        return [
            choice["value"]
            for option in result["configOptions"]
            if option["id"] == "agent"
            for choice in option["options"]
        ]

    def commands():
        menus = [update["availableCommands"] for update in editor.updates if "availableCommands" in update]
        return {command["name"] for command in menus[-1]} if menus else set()

    assert eventually(lambda: {"compact", "context"} <= commands())
    assert choose("plain") == ["toprope", "claude", "codex", "goose", "opencode", "plain"]
    assert commands() & {"compact", "context", "undo"} == {"undo"}
    editor.prompt()
    assert "Be a guest." in world.api.steps[0].head and choose("plain") == ["plain"]
    with pytest.raises(RpcError, match="agent is plain, and stays so"):
        choose("toprope")
    editor.close()
    assert world.cli("run", "--continue", "--agent", "goose", "More.").returncode == 2


def test_a_session_of_our_own_stays_ours_when_the_config_names_a_guest(world):
    assert world.cli("run", "One.").returncode == 0
    host(world)
    assert world.cli("run", "--continue", "Two.").returncode == 0
    assert world.api.steps[1].extends(world.api.steps[0]) and not events(world, "hosted")


def test_a_project_cannot_name_an_agent_even_when_trusted(world):
    world.write(".toprope/config.toml", 'agent = "plain"\n' + guest_table(world))
    world.cli("trust", "--yes")
    assert "ignored: agent, agents" in world.turn("Ours.").said() and "Be a guest." not in world.api.steps[0].head


@pytest.mark.parametrize(
    ("config", "flags", "words"),
    [
        ("", ["--agent", "gose"], "no agent 'gose'. Use one of toprope, claude, codex, goose, opencode"),
        ('[agents.goose]\ncommand = "no-goose"', ["--agent", "goose"], "`npm install -g @aaif/goose-acp@1.50.0`"),
        ("", ["--agent", "codex"], "Choose one such as openai:"),
        ("", ["--agent", "goose", "--model", "ollama:small"], "cannot be hosted with the model ollama:small"),
        ("[agents.mine]", ["--agent", "mine"], "needs a `command`"),
        ('[agents.mine]\ncommand = "true"\nargs = ["${gate}"]', ["--agent", "mine"], "uses ${gate}"),
    ],
)
def test_a_bad_choice_is_explained(world, config, flags, words):
    world.configure(config)
    done = world.cli("run", *flags, "Do it.")
    assert (done.returncode, words in done.stderr, world.api.requests) == (2, True, [])


def test_a_goal_has_our_own_planner_and_tester_around_the_guest(world):
    host(world)
    met = {"criterion": 1, "met": True, "evidence": "It is there."}
    world.api.play(
        [call("criteria", items=["The file exists"]), shell("touch made"), "Built.", call("verdict", results=[met])]
    )
    assert world.cli("run", "--goal", "Make it.").returncode == 0
    assert ["Be a guest." in step.head for step in world.api.steps] == [False, True, True, False]
    assert "The file exists" in world.api.steps[1].head


def test_the_doctor_tries_a_guest_and_leaves_nothing_behind(world):
    world.configure(guest_table(world))
    done = world.cli("doctor", "--agent", "plain")
    assert done.returncode == 1 and "did not write the file" in done.stdout
    world.api.play([shell("echo 1 > ticket.txt")])
    done = world.cli("doctor", "--agent", "plain")
    assert done.returncode == 0 and "loaded its session" in done.stdout
    assert not (world.ws / "ticket.txt").exists() and not list(world.state.glob("sessions/*"))


def test_a_task_takes_a_guest(world):
    world.configure(guest_table(world))
    world.git("commit", "-q", "--allow-empty", "-m", "Begin")
    world.api.play([shell("echo new > made")])
    task = world.cli("task", "start", "--quiet", "--agent", "plain", "Do it.").stdout.strip()
    assert world.cli("task", "watch", task).returncode == world.cli("task", "land", task).returncode == 0
    assert world.read("made") == "new\n" and "Be a guest." in world.api.steps[0].head


def test_a_task_whose_guest_cannot_be_hosted_is_refused_and_nothing_is_made(world):
    def refusal(*flags):
        done = world.cli("task", "start", *flags, "Do it.")
        assert done.returncode == 2 and not list(world.state.glob("*s/*/log.sqlite")), done.stdout
        return done.stderr

    host(world, more='[agents.goose]\ncommand = "not-installed"')
    world.git("commit", "-q", "--allow-empty", "-m", "Begin")
    assert "no agent 'gose'" in refusal("--agent", "gose") and "not installed" in refusal("--agent", "goose")
    assert "ask mode cannot hold it" in refusal("--agent", "goose", "--mode", "ask")
    world.configure(f'agent = "plain"\nmode = "no-shell"\n{guest_table(world)}')
    assert "no-shell mode cannot hold it" in refusal()
    (programs := world.home / "bin").mkdir()
    (programs / "git").symlink_to(shutil.which("git"))
    world.env["PATH"] = str(programs)
    assert "only in the sandbox" in refusal("--mode", "unconfined")
