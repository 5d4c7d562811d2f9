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
