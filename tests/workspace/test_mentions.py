"""`@path`, as messages, skills and rules files write it."""

import pytest

from toprope.workspace.mentions import mention_of, mentions, unfinished_mention


@pytest.mark.parametrize("path", ["a.txt", "my notes.txt", "C#/main.cs", "wow!", "a`b", "@scope/a.js"])
def test_what_completion_writes_is_read_back(path):
    assert mentions(f"See {mention_of(path)} now")[0] == path
    assert unfinished_mention(f"See {mention_of(path)}".removesuffix('"')).path == path


def test_a_sentence_around_a_mention_is_no_part_of_it():
    found = mentions(r"(@a.md), **@b.md**, @c.md#top and @d\ e.md. Ask me@no.md")
    assert {"a.md", "b.md", "c.md", "d e.md"} <= set(found) and "no.md" not in found


@pytest.mark.parametrize(
    "text", ["@a.py:12", "@a.py:12-20,", "@a.py:3:7", "@a.py's", '"@a.py"', "'@a.py'", "[@a.py]", "@a.py\u2026"]
)
def test_nor_are_line_numbers_and_quotes(text):
    assert "a.py" in mentions(f"See {text} now")


def test_a_name_with_a_hash_may_end_a_sentence():
    assert "C#/main.cs" in mentions("See @C#/main.cs.")
