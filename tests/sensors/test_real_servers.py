"""Real ruff and pyright, installed in the project and run in the sandbox."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from support.fake_api import call, edit
from support.fake_editor import CLIENTS
from support.world import eventually, running


def link(source, target):
    try:
        os.link(source, target)
    except OSError:  # another file system
        shutil.copy2(source, target)


@pytest.fixture
def ruff(world):
    (world.ws / ".venv/bin").mkdir(parents=True)
    shutil.copy2(Path(sys.executable).with_name("ruff"), world.ws / ".venv/bin")
    world.write("ruff.toml", 'lint.select = ["F"]\n')
    return world.ws / ".venv/bin/ruff"


@pytest.fixture
def pyright(world, desk):
    shutil.copytree(CLIENTS / "pyright", world.ws / "node_modules/pyright", copy_function=link)
    (world.ws / "node_modules/.bin").mkdir()
    (world.ws / "node_modules/.bin/pyright-langserver").symlink_to("../pyright/langserver.index.js")
    world.env["PATH"] += f":{Path(shutil.which('node')).parent}"


def test_an_edits_result_names_only_the_problems_that_it_added(world, ruff):
    world.env["PATH"] = os.defpath
    world.write("a.py", "import os\n\nx = 1\n")
    breaking, moving = edit("a.py", "x = 1", "x = missing"), edit("a.py", "import os", "# A note.\nimport os")
    editor = world.turn(breaking, moving, new := call("write", path="é b.py", content="import sys\r\n"))
    assert breaking.text.endswith("New problems:\na.py:3: error: Undefined name `missing` (Ruff F821)")
    assert not breaking.failed and "New problems" not in moving.text and "é b.py:1: warning: `sys`" in new.text
    assert running(str(ruff)) and not (world.ws / ".ruff_cache").exists()
    editor.kill()
    assert eventually(lambda: not running(str(ruff)))


def test_the_config_turns_them_off(world, ruff):
    world.configure("diagnostics = false\n")
    world.turn(write := call("write", path="a.py", content="x = missing\n"))
    assert not write.failed and "New problems" not in write.text and not running(str(ruff))


def test_ruff_follows_its_config_and_a_moved_line_number_is_nothing_new(desk, ruff):
    twice = "import os\nimport os\nos.sep\n"
    assert "from line 1" in desk.edit("a.py", twice)[0][1]
    assert desk.edit("a.py", "\n" + twice) == [] and desk.edit("b.py", "print(1)\n") == []
    desk.bench.write("ruff.toml", 'lint.select = ["T20"]\n')
    assert [line for line, _ in desk.edit("b.py", "print(1)\nprint(2)\n")] == [2]


def test_pyright_finds_new_type_errors_and_sees_what_commands_changed(desk, pyright):
    desk.bench.write("prices.py", "def total(count: int) -> int:\n    return count\n")
    old = "from prices import total\n\nwrong: str = 1\n"
    desk.bench.write("a.py", old)
    ((line, message),) = desk.edit("a.py", old + 'total("two")\n')
    assert line == 4 and "reportArgumentType" in message
    desk.bench.ok("sed -i s/int/str/g prices.py && echo 'RATE = 2' > rates.py")
    ((line, message),) = desk.edit("a.py", old + 'total("two")\ntotal(3)\nfrom rates import RATE\n')
    assert line == 5 and "reportArgumentType" in message and not desk.notices
