"""The `write` tool on real files."""

import pytest

from edits.desk import Desk


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path)


def test_a_new_file_is_written_as_given_with_its_folders(desk):
    outcome = desk.write("a/b/c.bat", "x\r\ny")
    assert desk.tree() == {"a": None, "a/b": None, "a/b/c.bat": b"x\r\ny"}
    assert outcome.text == "Created a/b/c.bat (2 lines)." and outcome.diffs[0].old is None
    assert not desk.write("empty", "").is_error and desk.tree()["empty"] == b""


def test_only_what_was_seen_is_replaced(desk):
    path = desk.put("f", "one\n")
    assert "have not read" in desk.write("f", "x\n").text
    desk.edit("f", "one", "two")
    assert desk.write("f", "x\n").is_error
    desk.read("f")
    desk.put("f", "mine\n")
    assert "has changed" in desk.write("f", "x\n").text and path.read_text() == "mine\n"
    desk.read("f"), desk.edit("f", "mine", "ours"), desk.write("f", "x\n"), desk.write("f", "y\n")
    assert path.read_text() == "y\n"


def test_pages_add_up_to_the_whole_only_without_gaps(desk):
    desk.put("f", "a\nb\nc\n")
    desk.read("f", limit=1), desk.read("f", offset=3)
    assert "only part" in desk.write("f", "x\n").text
    desk.read("f", offset=2), desk.read("f", limit=1)
    assert not desk.write("f", "x\n").is_error


def test_a_line_that_was_cut_was_not_seen(desk):
    desk.put("f", "x" * 50_000)
    desk.read("f")
    assert "only part" in desk.write("f", "x").text


@pytest.mark.parametrize(
    ("before", "content", "after"),
    [
        (b"\xef\xbb\xbfa\r\nb\r\n", "a\nc\nd", b"\xef\xbb\xbfa\r\nc\r\nd\r\n"),
        (b"a\r\nb\nc\r\n", "a\nb\nnew\nc\n", b"a\r\nb\nnew\nc\r\n"),
        (b"caf\xe9", "th\u00e9\n", b"th\xe9"),
        (b"\xc3\xa9 \xff\na\n", "\u00e9 \ufffd\nb\n", b"\xc3\xa9 \xff\nb\n"),
        ("a\n".encode("utf-16"), "b\n", "b\n".encode("utf-16")),
        (b"a\rb\r", "a\nc\n", b"a\rc\r"),
        (b"a\n", "", b""),
    ],
)
def test_a_replaced_file_keeps_its_form(desk, before, content, after):
    path = desk.put("f", before)
    path.chmod(0o755)
    desk.read("f"), desk.write("f", content)
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (after, 0o755)


@pytest.mark.parametrize(("path", "content", "cause"), [("d/", "x", "folder"), ("f", "a\0", "NUL")])
def test_what_cannot_be_a_text_file_is_refused(desk, path, content, cause):
    assert cause in desk.write(path, content).text and desk.tree() == {}
