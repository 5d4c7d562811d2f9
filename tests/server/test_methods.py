"""The method table, over both wires."""

import base64
import json

import pytest

from support.fake_api import Fault, call, edit, shell
from support.fake_editor import RpcError
from support.world import eventually, running

PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
MIDDLE = "".join(f"line {i}\n" for i in range(20))


def ask(editor, method, **params):
    return editor.request(method, {"sessionId": editor.session, **params})


def refusal(editor, method, **params):
    with pytest.raises(RpcError) as raised:
        ask(editor, method, **params)
    return raised.value


def of_kind(editor, kind):
    return [update for update in editor.updates if update["sessionUpdate"] == kind]


def test_a_turn_shows_thinking_calls_diffs_the_plan_and_its_cost(wire):
    wire.write("a.txt", "one\n")
    plan = call("plan", entries=[{"content": "Count on", "status": "in_progress"}])
    editor = wire.turn(plan, edit("a.txt", "one", "two"), shell("cat a.txt"), "Counted.")
    calls = of_kind(editor, "tool_call")
    assert [c["kind"] for c in calls] == ["think", "edit", "execute"]
    assert calls[1]["locations"] == [{"path": str(wire.ws / "a.txt")}]
    done = [u for u in of_kind(editor, "tool_call_update") if u["status"] == "completed"]
    assert (done[1]["content"][0]["oldText"], done[1]["content"][0]["newText"]) == ("one\n", "two\n")
    assert done[2]["content"][0]["content"]["text"] == "```\ntwo\n```"
    assert of_kind(editor, "plan")[0]["entries"][0]["content"] == "Count on"
    assert (
        editor.said().startswith("Counted.\n\n**Receipt") and editor.said("agent_thought_chunk") == "Considering." * 4
    )
    usage = of_kind(editor, "usage_update")
    assert usage[-1]["size"] == 1_000_000 and usage[-1]["cost"]["amount"] > usage[0]["cost"]["amount"] > 0


def test_a_replay_shows_what_the_live_turn_showed(wire):
    wire.write("a.txt", "one\n")
    first = wire.turn(edit("a.txt", "one", "two"), Fault(529), "Changed.", "Checked.")
    first.close()
    second = wire.editor(session=False)
    second.load(first.session)
    skipped = ("usage_update", "user_message_chunk", "available_commands_update", "config_option_update")
    live, replayed = ([u for u in e.updates if u["sessionUpdate"] not in skipped] for e in (first, second))
    assert replayed == live and second.said("user_message_chunk") == "Do the task."
    assert of_kind(second, "usage_update") == of_kind(first, "usage_update")[-1:]
    assert "Trying again" in first.said() and "Changed.\n\nChecked.\n\n**Receipt" in first.said()


def test_bad_frames_and_requests_get_errors_and_the_session_goes_on(wire):
    editor = wire.editor()
    frames = {
        b"{broken": -32700,
        b"\xff\xfe\xfd": -32700,
        b"[" * 100_000: -32700,
        b"[1]": -32600,
        b'{"id": {}}': -32600,
    }
    for count, (frame, code) in enumerate(frames.items(), 1):
        editor.write(frame)
        assert eventually(lambda count=count: len(editor.unmatched) == count)
        assert editor.unmatched[-1]["error"]["code"] == code
    assert refusal(editor, "no/such").code == -32601
    assert "prompt" in refusal(editor, "session/prompt").message
    assert "empty" in refusal(editor, "session/prompt", prompt=[{"type": "text", "text": " "}]).message
    assert refusal(editor, "session/set_mode", sessionId="nobody", modeId="ask").code == -32002
    assert refusal(editor, "session/load", sessionId="../x", cwd=str(wire.ws), mcpServers=[]).code == -32002
    assert refusal(editor, "session/new", cwd=str(wire.ws / "absent"), mcpServers=[]).code == -32602
    assert "No turn" in refusal(editor, "_toprope/steer", prompt=[{"type": "text", "text": "Hm."}]).message
    assert editor.prompt("A lone \ud800 surrogate.") == "end_turn"


def test_a_message_past_the_size_limit_is_refused_and_the_next_one_is_read(wire):
    editor = wire.editor()
    editor.write(b'"' + b"x" * 65_000_000 + b'"')
    assert editor.prompt() == "end_turn"
    assert [message["error"]["message"] for message in editor.unmatched] == ["The message is over the limit of 64 MB."]


def test_images_and_embedded_context_reach_the_model_and_a_bad_image_does_not(wire):
    editor = wire.editor()
    image = {"type": "image", "mimeType": "image/jpeg", "data": PIXEL}
    junk = image | {"data": base64.b64encode(b"not an image").decode()}
    assert refusal(editor, "session/prompt", prompt=[junk]).code == -32602
    file = {"type": "resource", "resource": {"uri": "file:///my%20notes.md", "text": "embedded-text"}}
    link = {"type": "resource_link", "uri": "file:///linked.py", "name": "linked.py"}
    ask(editor, "session/prompt", prompt=[{"type": "text", "text": "Look."}, image, file, link])
    text = wire.api.steps[0].text
    assert all(part in text for part in (PIXEL, "image/png", "/my notes.md", "embedded-text", "@/linked.py"))


def test_options_change_the_next_request_and_outlast_the_process(wire):
    editor = wire.turn("Hello.")
    for option, value in (("model", "claude-opus-5-6"), ("effort", "high"), ("mode", "ask")):
        ask(editor, "session/set_config_option", configId=option, value=value)
    assert of_kind(editor, "current_mode_update")[-1]["currentModeId"] == "ask"
    assert "flag" in refusal(editor, "session/set_mode", modeId="unconfined").message
    assert refusal(editor, "session/set_config_option", configId="model", value="nobody:x").code == -32602
    editor.close()
    again = wire.editor(session=False)
    assert [o["currentValue"] for o in again.load(editor.session)["configOptions"]] == [
        "ask",
        "claude-opus-5-6",
        "high",
    ]
    again.prompt()
    last = wire.api.steps[-1]
    assert (last.body["model"], last.body["output_config"]["effort"]) == ("claude-opus-5-6", "high")
    assert last.extends(wire.api.steps[0]) and "The mode is now ask" in last.text


def test_sessions_run_at_once_and_a_cancel_stops_only_its_own(wire):
    editor = wire.editor()
    slow = editor.session
    wire.api.play([shell("touch started; sleep 987.654")])
    turn = editor.start_prompt()
    assert eventually((wire.ws / "started").exists)
    assert "running" in refusal(editor, "session/prompt", prompt=[{"type": "text", "text": "Too soon."}]).message
    editor.new_session()
    assert editor.prompt() == "end_turn" and not turn.done()
    editor.notify("session/cancel", {"sessionId": slow})
    assert turn.result(20)["stopReason"] == "cancelled" and not running("987.654")


def test_steering_reaches_the_model_and_survives_a_cancel(wire):
    editor = wire.editor()
    wire.api.play([Fault("hang")])
    turn = editor.start_prompt()
    assert wire.api.hanging.wait(30)
    link = {"type": "resource_link", "uri": wire.write("style.txt", "Tabs are wide.").as_uri(), "name": "style.txt"}
    ask(editor, "_toprope/steer", prompt=[{"type": "text", "text": "Use tabs."}, link])
    editor.notify("session/cancel", {"sessionId": editor.session})
    assert turn.result(20)["stopReason"] == "cancelled"
    editor.prompt("Go on.")
    assert wire.api.steps[-1].text.count("Use tabs.") == 1 and "Tabs are wide." in wire.api.steps[-1].text


def test_a_question_shows_the_diff_and_its_rule_and_always_holds_for_the_session(wire):
    wire.write("a.txt", "one\n")
    editor = wire.editor(answer="allow_always")
    editor.set_mode("ask")
    wire.api.play([edit("a.txt", "absent", "x"), edit("a.txt", "one", "two"), edit("a.txt", "two", "three")])
    editor.prompt()
    (question,) = editor.asked
    assert question["toolCall"]["content"][0]["newText"] == "two\n" and "ask mode" in question["_meta"]["rule"]
    assert wire.read("a.txt") == "three\n"


@pytest.mark.parametrize(
    ("answer", "told"),
    [
        ({"result": {"outcome": {"outcome": "selected", "optionId": "sure"}}}, "refused"),
        ({"result": {"outcome": {"outcome": "cancelled"}}, "_meta": None}, "withdrawn"),
        ({"result": {"outcome": {"outcome": "selected", "optionId": "no"}, "_meta": {"remark": "Use b."}}}, "Use b."),
        ({"result": None}, "nobody"),
        ({"error": {"code": -32601, "message": "Unknown"}}, "nobody"),
    ],
)
def test_any_answer_but_a_clear_yes_is_a_no(world, answer, told):
    editor, write = world.editor(), call("write", path="../a.txt", content="a")
    editor._serve = lambda method, params: answer
    world.api.play([write])
    editor.prompt()
    assert write.failed and told in write.text and not (world.home / "a.txt").exists()


def test_sessions_are_listed_renamed_closed_resumed_and_deleted(wire):
    editor = wire.turn("Hello.")
    used = editor.session
    editor.new_session()
    editor.session = used
    ask(editor, "session/close")
    ask(editor, "_toprope/rename", title="A better name")
    (listed,) = editor.request("session/list", {"cwd": str(wire.ws)})["sessions"]
    assert (listed["sessionId"], listed["title"]) == (used, "A better name") and listed["_meta"]["costUsd"] > 0
    assert "belongs to" in refusal(editor, "session/resume", cwd=str(wire.home)).message
    editor.updates.clear()
    ask(editor, "session/resume", cwd=str(wire.ws))
    assert editor.said() == "" and editor.prompt() == "end_turn" and "Hello." in wire.api.steps[-1].text
    ask(editor, "session/delete")
    assert editor.request("session/list", {})["sessions"] == []


def test_one_hunk_is_kept_and_another_reverted_and_the_model_is_told(wire):
    wire.write("a.txt", f"top\n{MIDDLE}bottom\n")
    editor = wire.turn(edit("a.txt", "top", "TOP"), edit("a.txt", "bottom", "BOTTOM"))
    assert ask(editor, "_toprope/checkpoints")["checkpoints"] == [
        {"turn": 1, "prompt": "Do the task.", "files": 1, "undone": False}
    ]
    first, second = ask(editor, "_toprope/changes")["files"][0]["hunks"]
    ask(editor, "_toprope/keep", path="a.txt", hunk=first["id"])
    assert ask(editor, "_toprope/revert", path="a.txt", hunk=second["id"])["restored"] == ["a.txt"]
    assert wire.read("a.txt") == f"TOP\n{MIDDLE}bottom\n"
    assert [hunk["kept"] for hunk in ask(editor, "_toprope/changes")["files"][0]["hunks"]] == [True]
    editor.prompt()
    assert "The user reverted" in wire.api.steps[-1].text


@pytest.mark.parametrize(("files", "conversation"), [(True, True), (True, False), (False, True)])
def test_a_rewind_takes_back_files_or_the_conversation_or_both(world, files, conversation):
    world.write("a.txt", "one\n")
    editor = world.turn(edit("a.txt", "one", "two"))
    world.api.play([edit("a.txt", "two", "three")])
    editor.prompt("The second request.")
    editor.prompt("/compact")
    assert refusal(editor, "_toprope/rewind", turn=7).code == -32002
    ask(editor, "_toprope/rewind", turn=2, files=files, conversation=conversation)
    editor.close()
    again = world.editor(session=False)
    again.load(editor.session)
    again.prompt("The third request.")
    assert world.read("a.txt") == ("two\n" if files else "three\n")
    assert ("The second request." in world.api.steps[-1].text) is not conversation
    assert ("The second request." in again.said("user_message_chunk")) is not conversation


def test_a_fork_goes_its_own_way_and_can_undo_what_it_inherited(wire):
    wire.write("a.txt", "one\n")
    editor = wire.turn(edit("a.txt", "one", "two"))
    editor.prompt("The second request.")
    whole = ask(editor, "session/fork", cwd=str(wire.ws))["sessionId"]
    editor.session = ask(editor, "_toprope/fork", turn=2)["sessionId"]
    editor.prompt("Another way.")
    assert "The second request." not in wire.api.steps[-1].text
    editor.session = whole
    editor.prompt("/undo")
    editor.prompt()
    assert wire.read("a.txt") == "one\n"
    assert "The second request." in wire.api.steps[-1].text and "Another way." not in wire.api.steps[-1].text


def test_status_and_a_missing_key(wire):
    del wire.env["ANTHROPIC_API_KEY"]
    editor = wire.editor()
    status = editor.request("_toprope/status", {"cwd": str(wire.ws)})
    assert (status["hasKey"], status["trusted"], status.get("sandboxProblem")) == (False, False, None)
    assert refusal(editor, "session/prompt", prompt=[{"type": "text", "text": "Hi."}]).code == -32000
    assert refusal(editor, "authenticate", methodId="api-key").code == -32000


def test_the_end_of_input_stops_a_running_command_and_the_process(wire):
    editor = wire.editor()
    wire.api.play([shell("touch started; sleep 876.543")])
    turn = editor.start_prompt()
    assert eventually((wire.ws / "started").exists)
    editor.process.stdin.close()
    assert turn.result(30)["stopReason"] == "cancelled" and editor.process.wait(30) == 0 and not running("876.543")


def test_terminal_login_is_offered_only_to_an_editor_that_can_run_it(world):
    editor = world.editor(session=False)
    able = editor.request("initialize", {"protocolVersion": 2, "clientCapabilities": {"auth": {"terminal": True}}})
    assert "terminal" not in json.dumps([method.get("type") for method in editor.hello["authMethods"]])
    assert (able["protocolVersion"], able["authMethods"][0]["args"]) == (1, ["login"])


def test_undo_leaves_git_alone_unless_it_is_asked(world):
    world.git("commit", "-q", "--allow-empty", "-m", "Begin")
    editor = world.turn(shell("touch made; git branch topic"))
    session = {"sessionId": editor.session}
    assert editor.request("_toprope/undo", session)["restored"] == ["made"] and "topic" in world.git("branch")
    assert editor.request("_toprope/undo", session | {"git": True})["canRedo"] and "topic" not in world.git("branch")
