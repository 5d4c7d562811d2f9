"""AGENTS.md: what loads when, and what the harness enforces."""

import itertools
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.fake_api import call, edit, shell
from support.fake_editor import RpcError
from support.world import eventually
from toprope.context.enforced import parse_blocks
from toprope.errors import SetupError

PROTECT = '```toprope\nprotect = ["billing/**"]\n```\n'


def test_rules_load_from_the_users_own_down_to_the_working_folder(world):
    (
        world.write(world.state / "AGENTS.md", "rule-of-the-user\n"),
        world.write(world.home / "AGENTS.md", "above-the-repo\n"),
    )
    world.write("AGENTS.md", "rule-of-the-root\n"), world.write("CLAUDE.md", "rule-beside-it\n")
    world.write("app/CLAUDE.md", "rule-of-the-app\n"), world.write("app/deep/AGENTS.md", "not-yet\n")
    world.ws /= "app"
    world.turn("Hello.")
    text = world.api.steps[0].text
    assert text.index("rule-of-the-user") < text.index("rule-of-the-root") < text.index("rule-of-the-app")
    assert "rule-beside-it" in text and not any(absent in text for absent in ("not-yet", "above-the-repo"))


@pytest.mark.parametrize(
    ("name", "encoding", "ending"),
    [("AGENTS.md", "utf-8-sig", "\r\n"), ("agents.md", "utf-16", "\r\n"), ("Agents.MD", "utf-8", "\r")],
)
def test_rules_as_people_save_them_are_read_enforced_and_appended_to(world, name, encoding, ending):
    text = (PROTECT + "Café first.").replace("\n", ending)
    path, change = world.write(name, text.encode(encoding)), call("write", path="billing/a.txt", content="x")
    editor = world.turn(change)
    assert "Café first." in world.api.steps[0].text and change.failed and name in change.text
    editor.prompt("/rule Thé second.")
    newline = "\r\n" if ending == "\r\n" else "\n"
    assert path.read_bytes().decode(encoding) == f"{text}{newline}- Thé second.{newline}"
    editor.prompt()
    assert world.api.steps[-1].text.count("Thé second.") == 1


def test_a_change_in_mid_turn_reaches_the_model_once_and_keeps_the_cache(world):
    world.write("AGENTS.md", "Stays the same.\nIndent with tabs.\n")
    world.turn(lambda: world.write("AGENTS.md", "Stays the same.\nIndent with spaces.\n"), call("read", path="."))
    first, second = world.api.steps
    assert second.extends(first) and second.text.count("Stays the same.") == 1 and "+Indent with spaces." in second.text


def test_a_saved_config_reaches_an_idle_editor(world):
    editor = world.turn("Hello.")

    def noticed():
        world.configure('mode = "plan"\n')
        return eventually(lambda: any(update.get("currentModeId") == "plan" for update in editor.updates), 1)

    assert eventually(noticed, 30)


def test_deep_rules_come_on_first_touch_and_before_any_write(world):
    world.write("pkg/AGENTS.md", "The deep rule.\n"), world.write("pkg/a.txt", "old\n")
    blind = [
        call("read", path="pkg/a.txt"),
        edit("pkg/a.txt", "old", "x"),
        call("write", path="pkg/new/b.txt", content=""),
    ]
    world.turn(blind, edit("pkg/a.txt", "old", "informed"))
    assert blind[1].failed and "The deep rule." in blind[1].text and blind[2].failed
    assert [step.text.count("The deep rule.") for step in world.api.steps[:3]] == [0, 1, 1]
    assert world.read("pkg/a.txt") == "informed\n" and not (world.ws / "pkg/new").exists()


def test_a_deep_rule_that_changed_between_turns_is_in_the_next_request(world):
    world.write("pkg/AGENTS.md", "Use tabs.\n"), world.write("pkg/a.txt", "old\n")
    editor = world.turn(call("read", path="pkg/a.txt"))
    world.write("pkg/AGENTS.md", "Use spaces.\n")
    editor.prompt("Which is it?")
    assert "+Use spaces." in world.api.steps[-1].text


def test_a_deep_check_that_fails_is_named_with_its_folder(world):
    world.write("pkg/AGENTS.md", '```toprope\nchecks = ["test ! -e bad"]\n```\n')
    world.turn(shell("touch pkg/bad"))
    assert r"In pkg:\n$ test ! -e bad" in world.api.steps[-1].text


def test_a_deep_block_binds_commands_before_its_folder_was_touched(world):
    world.write("pkg/AGENTS.md", PROTECT), world.write("pkg/billing/a.txt", "old\n")
    world.turn(shell("echo x > pkg/billing/a.txt; touch ran"))
    assert (world.ws / "ran").exists() and world.read("pkg/billing/a.txt") == "old\n"


def test_only_the_user_loosens_a_block(world):
    world.write("AGENTS.md", PROTECT), world.write("billing/a.txt", "old\n")
    loosened = edit("billing/a.txt", "old", "by the agent")
    editor = world.turn(edit("AGENTS.md", '"billing/**"', ""), loosened, answer="allow_always")
    assert "billing" not in world.read("AGENTS.md") and loosened.failed
    world.write("AGENTS.md", "Billing is open now.\n")
    world.api.play([edit("billing/a.txt", "old", "new")])
    editor.prompt()
    assert world.read("billing/a.txt") == "new\n"


@pytest.mark.parametrize("name", ["AGENTS.md", "pkg/AGENTS.md"])
def test_an_unreadable_block_stops_everything_until_it_is_mended(world, name):
    world.write(name, 'Hello.\n\n```toprope\nprotekt = ["a"]\n```\n')
    editor = world.editor()
    for _ in range(2):
        world.api.play([shell("touch ran")])
        with pytest.raises(RpcError, match=rf"{name}, line 4: unknown key `protekt`.*`protect`"):
            editor.prompt()
    world.write(name, "Mended.\n")
    world.api.play([])
    assert not (world.ws / "ran").exists() and editor.prompt() == "end_turn"


def test_a_cloned_repository_cannot_link_its_rules_to_a_private_file(world):
    (world.ws / "AGENTS.md").symlink_to(world.write(world.home / "diary.md", "private-words"))
    with pytest.raises(RpcError, match="is a link to"):
        world.editor().prompt()
    assert world.api.requests == []


def test_the_file_that_rules_link_to_is_guarded_like_them(world):
    (world.ws / "AGENTS.md").symlink_to(world.write("docs/rules.md", "Use tabs.\n"))
    editor = world.turn(edit("docs/rules.md", "tabs", "spaces"), shell("echo x > docs/rules.md"))
    assert len(editor.asked) == 1 and world.read("docs/rules.md") == "Use tabs.\n"


def test_the_commands_about_rules_answer_with_no_model(world):
    world.write("AGENTS.md", PROTECT), world.write("pkg/AGENTS.md", "Deep.\n")
    editor = world.editor()
    for command in ("/rules", "/context", "/compact", "/undo", "/diff", "/rulez"):
        assert editor.prompt(command) == "end_turn"
    expected = ("protect: `billing/**`", "loads on first touch", "of 1,000,000 tokens", "nothing to compact", "Did you")
    assert all(part in editor.said() for part in expected) and world.api.requests == []
    editor.prompt("/init")
    editor.prompt("/tmp is full")
    assert "Draft an AGENTS.md" in world.api.steps[0].text and "/tmp is full" in world.api.steps[1].text


@pytest.mark.parametrize(
    ("text", "protected"),
    [
        ('~~~ Toprope\nprotect = ["a"]\n~~~', ["a"]),
        ("- item\n  ```toml toprope\n  protect = [\"./a\", 'b\\c']\n  ```", ["/a", "b/c"]),
        ('````markdown\n```toprope\nprotect = ["example"]\n```\n````', []),
        ('```toprope\nprotect = ["a"]\n```\n```sh\nls\n```\n```toprope\nprotect = ["b"]\n```', ["a", "b"]),
    ],
)
def test_blocks_as_people_type_them(text, protected):
    assert [*itertools.chain(*(block.protect for block in parse_blocks(text, Path("AGENTS.md"))))] == protected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('x\n```toprope\nprotect = ["a"]\n', "line 2: this `toprope` block is never closed"),
        ('```sh\nls\n```toprope\nprotect = ["a"]\n```', "line 3: the fence from line 1 is still open"),
        ('\n```toprope\nprotect = "a"\n```', "line 3: `protect` is 'a': it should be a list"),
        ("```toprope\nhide = [\u201ca\u201d]\n```", "line 2.*straight quotes"),
        ('```toprope\nhide = ["../a"]\n```', "line 2.*folder or below it"),
        ("```toprope\nhide = " + "[" * 5000 + "\n```", "nested too deeply"),
    ],
    ids=lambda value: value[:30],
)
def test_a_block_that_would_protect_nothing_is_an_error(text, message):
    with pytest.raises(SetupError, match=message):
        parse_blocks(text, Path("AGENTS.md"))


PIECES = [
    "```toprope",
    "```",
    "~~~",
    "````",
    "hide = [",
    '"a"',
    '"[z-a]"',
    "'\\'",
    '"!"',
    '""',
    ",",
    "]",
    "\n",
    "> ",
    "x",
]


@given(st.lists(st.sampled_from(PIECES), max_size=14))
def test_any_text_gives_blocks_or_names_the_file(pieces):
    try:
        assert all(
            pattern
            for block in parse_blocks("```toprope\n" + "".join(pieces) + "\n```", Path("R"))
            for pattern in block.hide
        )
    except SetupError as error:
        assert str(error).startswith("R")
