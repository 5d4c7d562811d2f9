"""Whatever a model puts into a call, it gets a result that it can act on, and the turn goes on."""

import pytest

from support.fake_api import Call
from support.odd import mutants

EXAMPLES = {
    "read": {"path": "a.txt", "offset": 1, "limit": 5},
    "search": {"pattern": "old", "path": ".", "glob": "*.txt"},
    "edit": {"edits": [{"path": "a.txt", "search": "old", "replace": "old too"}]},
    "write": {"path": "b.txt", "content": "text"},
    "shell": {"command": "true", "timeout": 5},
    "plan": {"entries": [{"content": "Look", "status": "pending"}]},
    "fetch": {"url": "no address"},
}


@pytest.mark.parametrize("tool", EXAMPLES)
def test_odd_input(world, tool):
    world.write("a.txt", "old\n")
    calls = [Call(tool, args) for args in mutants(EXAMPLES[tool])]
    editor = world.editor()
    for batch in range(0, len(calls), 3):  # more failures in a row would end the turn
        world.api.play([calls[batch : batch + 3]])
        assert editor.prompt() == "end_turn"
    assert {call.text[:200]: f"{call.args!r:.200}" for call in calls if "fault in Toprope" in call.text} == {}
    assert world.cli("log", "--verify").returncode == 0
