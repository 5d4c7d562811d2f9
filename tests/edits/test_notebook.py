"""Notebooks read as cells, and an edit touches only the lines that it changes."""

import json

import pytest

from edits.desk import Desk

OUTPUTS = [{"output_type": "display_data", "data": {"text/plain": ["x = 1"], "image/png": "AAAA"}}]
CELLS = [
    {"cell_type": "markdown", "metadata": {"source": "decoy"}, "source": '# "Caf\u00e9"'},
    {"cell_type": "code", "outputs": OUTPUTS, "source": ["x = 1\n", 'print("\u00e9")']},
    {"cell_type": "code", "outputs": [], "source": []},
    {"cell_type": "code", "outputs": [], "source": ['print("\u00e9")']},
]


def dumped(cells, **style):
    return json.dumps({"cells": cells, "metadata": {"scale": 0}}, **style).replace(": 0", ": 1.50")


@pytest.fixture
def desk(tmp_path):
    desk = Desk(tmp_path)
    desk.put("n.ipynb", dumped(CELLS, indent=1))
    return desk


def test_cells_are_read_with_their_outputs(desk):
    text = desk.read("n.ipynb").text
    assert '3\t[cell 2: code]\n4\tx = 1\n5\tprint("\u00e9")\n6\t[out] x = 1\n7\t[out] (image/png)\n' in text


@pytest.mark.parametrize("style", [{"indent": 1, "ensure_ascii": False}, {"indent": "\t"}, {}])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_an_edit_changes_only_its_cell(desk, style, ending):
    path = desk.put("n.ipynb", dumped(CELLS, **style).replace("\n", ending))
    outcome = desk.edits(("n.ipynb", "x = 1\n", 'x = "\u00fc"\ny = 2\n'), ("n.ipynb", '# "Caf', '## "Caf'))
    cells = [
        CELLS[0] | {"source": '## "Caf\u00e9"'},
        CELLS[1] | {"source": ['x = "\u00fc"\n', "y = 2\n", 'print("\u00e9")']},
    ]
    assert path.read_bytes() == dumped(cells + CELLS[2:], **style).replace("\n", ending).encode(), outcome.text


def test_a_block_must_be_unique_over_all_cells_and_lie_in_one(desk):
    assert "lines 5, 11" in desk.edit("n.ipynb", "print", "log").text
    assert "one cell" in desk.edit("n.ipynb", "AAAA", "B").text
    desk.edit("n.ipynb", 'print("\u00e9")', "", all=True)
    assert [cell["source"] for cell in json.loads(desk.tree()["n.ipynb"])["cells"][1:]] == [["x = 1\n"], [], []]


def test_a_cell_is_added_through_the_json(desk):
    desk.edit("n.ipynb", '"cells": [', '"cells": [{"cell_type": "raw", "source": "new"},')
    assert desk.read("n.ipynb").text.startswith("1\t[cell 1: raw]\n2\tnew\n")


def test_a_damaged_notebook_is_plain_text(desk):
    desk.put("n.ipynb", '{"cells": [')
    assert desk.read("n.ipynb").text == '1\t{"cells": ['
