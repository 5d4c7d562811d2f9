"""Whatever comes down the wire gets an answer, and never a fault."""

import json
import random

from support.fake_api import edit
from support.fake_editor import RpcError
from support.odd import mutants

TEXT = {"type": "text", "text": "Hi."}
SPAN = {"start": {"line": 0, "character": 0}, "end": {"line": 0, "character": 1}}


def faults(editor, examples):
    found = {}
    for method, example in examples:
        for params in mutants(example):
            try:
                editor.request(method, params)
            except RpcError as error:
                if "A fault in Toprope" in error.message:
                    found[error.message[:150]] = f"{params!r:.300}"
    return found


def test_odd_params_of_each_method(world):
    world.write("a.txt", "old\n")
    editor = world.turn(edit("a.txt", "old", "new"))
    session, cwd = {"sessionId": editor.session}, {"cwd": str(world.ws)}
    blocks = [
        TEXT,
        {"type": "image", "mimeType": "image/png", "data": "AAAA"},
        {"type": "resource", "resource": {"uri": "file:///a", "text": "a"}},
        {"type": "resource_link", "uri": "file:///a", "name": "a"},
    ]
    examples = [
        ("session/list", cwd | {"cursor": "0"}),
        ("session/new", cwd | {"mcpServers": []}),
        ("session/resume", session | cwd),
        ("session/set_config_option", session | {"configId": "effort", "value": "low"}),
        ("session/set_mode", session | {"modeId": "auto"}),
        ("authenticate", {"methodId": "api-key"}),
        ("_toprope/status", cwd),
        ("_toprope/rename", session | {"title": "A title"}),
        ("_toprope/changes", session | {"turn": 1}),
        ("_toprope/keep", session | {"turn": 1, "path": "a.txt", "hunk": "x"}),
        ("_toprope/revert", session | {"turn": 1, "path": "a.txt", "hunk": "x"}),
        ("_toprope/rewind", session | {"turn": 1}),
        ("_toprope/fork", session | {"turn": 1}),
        *(("session/prompt", session | {"prompt": [block]}) for block in blocks),
    ]
    assert faults(editor, examples) == {}
    assert editor.prompt() == "end_turn" and world.cli("log", editor.session, "--verify").returncode == 0


def test_odd_documents(world):
    editor = world.editor(lsp=True)
    document = {"uri": world.write("a.txt", "old\n").as_uri(), "version": 1}
    problems = {"diagnostics": [{"range": SPAN, "message": "Wrong"}]}
    examples = [
        ("textDocument/didChange", {"textDocument": document, "contentChanges": [{"range": SPAN, "text": "a"}]}),
        ("textDocument/didOpen", {"textDocument": document | {"languageId": "text", "text": "old\n"}}),
        ("textDocument/didChange", {"textDocument": document, "contentChanges": [{"range": SPAN, "text": "a"}]}),
        ("textDocument/codeAction", {"textDocument": document, "range": SPAN, "context": problems}),
        ("textDocument/didSave", {"textDocument": document}),
        ("textDocument/didClose", {"textDocument": document}),
    ]
    assert faults(editor, examples) == {} and editor.prompt() == "end_turn"


def test_damaged_frames_cost_only_themselves(wire):
    editor, chance = wire.editor(), random.Random(3)
    pieces = [b"", b"\0", b"\xff", b"\r", b'"', b"\\", b"{", b"[", b"]", b"NaN", b"9" * 5000, b"\xef\xbb\xbf", b"null"]
    for _ in range(1500):
        frame = bytearray(json.dumps({"jsonrpc": "2.0", "id": "x", "method": "session/list", "params": {}}).encode())
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(frame) + 1)
            frame[at : at + chance.choice((0, 1, 3, 70))] = chance.choice(pieces)
        editor.write(bytes(frame))
    assert editor.prompt() == "end_turn"
    assert {answer["error"]["code"] for answer in editor.unmatched if "error" in answer} <= {
        -32700,
        -32600,
        -32601,
        -32602,
    }
