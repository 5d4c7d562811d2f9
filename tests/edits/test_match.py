"""Where a block lands, what takes its place, and what a refusal says."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from toprope.edits.fit import refit
from toprope.edits.match import replace_block
from toprope.errors import TopropeError

APPLIED = {  # name: (before, search, replace, after)
    "crlf": ("one\r\ntwo\r\nthree\r\n", "one\ntwo", "1\n2\n2.5", "1\r\n2\r\n2.5\r\nthree\r\n"),
    "crlf given for lf": ("a\nb\n", "a\r\nb", "A\r\nB", "A\nB\n"),
    "cr only": ("a\rb\rc\r", "a\nb", "a\nx\nb", "a\rx\rb\rc\r"),
    "mixed, exact": ("a\r\nb\nc\r\nd\n", "b\nc", "B\nC", "a\r\nB\nC\r\nd\n"),
    "mixed, across both": ("a\r\nb\nc\r\nd\n", "a\nb\nc\n", "a\nB\nc\nnew\n", "a\r\nB\nc\r\nnew\r\nd\n"),
    "mixed, from a line break": ("a\r\nb\nc\n", "\nb", "", "a\nc\n"),
    "mixed, one line becomes two": ("a\nb\r\nc\n", "b", "b1\nb2", "a\nb1\r\nb2\r\nc\n"),
    "endings are the point": ("a\r\nb\r\n", "a\r\nb\r\n", "a\nb\n", "a\nb\n"),
    "exact beats loose": ("a \nb\na\nb\n", "a\nb", "c", "a \nb\nc\n"),
    "nothing is special": ("x\n", "x", r"$& \1 \n", "$& \\1 \\n\n"),
    "form feed": ("a\n\x0c\nb\n", "a\n\nb", "a\n\nB", "a\n\x0c\nB\n"),
    "spaces for tabs": ("\tif b {\n\t\tgo()\n\t}\n", "  if b {\n    go()\n  }",
                        "  if b {\n    for {\n      go()\n    }\n  }",
                        "\tif b {\n\t\tfor {\n\t\t\tgo()\n\t\t}\n\t}\n"),
    "one line for tabs": ("\t\tgo()\n", "    go()", "    if a {\n      go()\n    }", "\t\tif a {\n\t\t\tgo()\n\t\t}\n"),
    "tabs for spaces": ("  a\n    b\n", "\ta\n\t\tb", "\ta\n\t\tb\n\t\t\tc", "  a\n    b\n      c\n"),
    "shifted left": ("    def f():\n        a\n", "def f():\n    a", "def f():\n    if b:\n        a\n\ndef g(): ...",
                     "    def f():\n        if b:\n            a\n\n    def g(): ...\n"),
    "shifted right": ("a\n  b\n", "    a\n      b", "    a\n      c\n    d", "a\n  c\nd\n"),
    "two for four": ("if a:\n    b\n", "if a:\n  b", "if a:\n  if c:\n    b\nd", "if a:\n    if c:\n        b\nd\n"),
    "two for four, one level": ("if a:\n    b\n    c\n", "  b\n  c", "  if d:\n    b\n  c",
                                "if a:\n    if d:\n        b\n    c\n"),
    "first line from its first word": ("    a \n    b\n", "a\n    b", "A\n    b\n    c", "    A \n    b\n    c\n"),
    "from mid-line to mid-line": ("x = f(a, \n\tb) + 1\n", "f(a,\n    b)", "g(a,\n    c)", "x = g(a, \n\tc) + 1\n"),
    "trailing space stays": ("keep  \nold\t\n", "keep\nold", "keep\nnew", "keep  \nnew\t\n"),
    "trailing space stays on its line": ("a \nb \n", "a\nb", "a\nb\nc", "a \nb \nc\n"),
    "loose deletion": ("a\n\tb\n\tc\nd\n", "  b\n  c\n", "", "a\nd\n"),
    "loose, in crlf": ("\ta \r\n\tb\r\nc\r\n", "a\nb\n", "a\nx\nb\n", "\ta \r\n\tx\r\n\tb\r\nc\r\n"),
    "loose, from a line break": ("a \n\tb\nc\n", "\n  b", "", "a \nc\n"),
    "no final newline": ("a\nb", "a\nb\n", "a\nc\n", "a\nc"),
    "no line before the first": ("a\nb\n", "\na\n", "\nA\n", "A\nb\n"),
    "quotes in context": ("it\u2019s\nold\n", "it's\nold", "it's\nnew", "it\u2019s\nnew\n"),
    "quotes in the changed line": ("a \u201cold\u201d b\n", '"old"', '"new"', "a \u201cnew\u201d b\n"),
    "quotes given for plain ones": ("say 'a'\n", "say \u2018a\u2019", "say \u2018b\u2019", "say 'b'\n"),
    "a stray byte": ("caf\udce9 = 1\n", "caf\ufffd = 1", "caf\ufffd = 2", "caf\udce9 = 2\n"),
}  # fmt: skip
REFUSED = {  # name: (text, search, replace, a part of the message)
    "twice": ("same\nb\nsame\n", "same", "x", "2 places, at lines 1, 3"),
    "overlapping": ("x\nx\nx\n", "x\nx\n", "y", "lines 1, 2"),
    "everywhere": ("x\n" * 50, "x", "y", "more than 10 places"),
    "twice but for endings": ("a\r\nb\nc\na\r\nb\n", "a\nb", "x", "lines 1, 4"),
    "twice but for space": ("a:\n  go\n  end\nb:\n    go\n    end\n", "go\nend", "x", "lines 2, 5"),
    "twice but for space, indented": ("a:\n  go\nb:\n    go\n", "\tgo", "x", "lines 2, 4"),
    "twice but for quotes": ("\u2018a\u2019\n\u2019a\u2019\n", "'a'", "x", "lines 1, 2"),
    "similar": ("def f():\n    t = price * n\n", "def f():\n    t = cost * n", "x",
                "line 2:\n1\tdef f():\n2\t    t = price"),
    "misspelt": ("a\nreceive_message(x)\nb\n", "recieve_message(y)", "z", "2\treceive_message(x)"),
    "nested otherwise": ("if a:\n  b\n  c\n", "if a:\n  b\nc", "x", "nested differently"),
    "half a word": ("max = 1 \ny = 2\n", "x = 1\ny = 2", "z", "1\tmax = 1"),
    "a word there already": ('a\nsay("bye now")\n', "hello", "bye now", "at line 2: the change may be there already"),
    "there already": ("a\nlimit = 20\n", "limit = 10", "limit = 20", "at line 2: the change may be there already"),
    "line numbers": ("a = 1\nb = 2\n", "1\ta = 1\n2\tb = 2", "x", "line numbers"),
    "nothing like it": ("abc\n", "wholly other", "x", "Nothing in the file is like it"),
    "only space": ("a\n", "  \n", "x", "not found"),
    "empty": ("a\n", "", "x", "`search` is empty"),
    "deep in a long line": ("x," * 5000 + "needle(1)," + "y," * 5000, "needle(2)", "z", "needle(1)"),
}  # fmt: skip


@pytest.mark.parametrize("name", APPLIED)
def test_applies(name):
    before, search, replace, after = APPLIED[name]
    assert replace_block(before, search, replace).text == after


@pytest.mark.parametrize("name", REFUSED)
def test_refuses(name):
    text, search, replace, hint = REFUSED[name]
    with pytest.raises(TopropeError) as refusal:
        replace_block(text, search, replace)
    assert hint in str(refusal.value) and len(str(refusal.value)) < 1000


def test_all_replaces_each_place_in_its_own_endings():
    done = replace_block("a\r\nb\r\na\nb\n", "a\nb", "x\ny\nz", everywhere=True)
    assert (done.text, done.count) == ("x\r\ny\r\nz\r\nx\ny\nz\n", 2)


def test_all_does_not_make_a_loose_match_plural():
    with pytest.raises(TopropeError, match="2 places"):
        replace_block("a \nb\na \nb\n", "a\nb", "x", everywhere=True)


def test_a_loose_block_is_found_anywhere_in_a_long_text():
    text = "".join(f"\tline {n:05} \n" for n in range(6000))
    for n in (0, *range(2516, 2524), 5998):
        done = replace_block(text, f"line {n:05}\nline {n + 1:05}", f"line {n:05}\nline new")
        assert done.text == text.replace(f"{n + 1:05}", "new")


def test_a_result_that_would_be_huge_is_refused_unmade():
    with pytest.raises(TopropeError, match="larger than"):
        replace_block("x" * 100_000, "x", "y" * 100_000, everywhere=True)


def test_a_long_rewrite_keeps_the_ending_of_each_unchanged_line():
    old = [f"{n}\r\n" if n % 3 else f"{n}\n" for n in range(3000)]
    new = "first\n" + "".join(old[1:1500] + old[1501:-1]).replace("\r", "") + "last\n"
    assert refit("".join(old), new) == "first\n" + "".join(old[1:1500] + old[1501:-1]) + "last\r\n"


noise = st.text("ab \t\r\n'\u2019", max_size=14)
padding = st.tuples(st.sampled_from(["", " ", "\t "]), st.sampled_from(["\n", "\r\n"]))


@settings(max_examples=800)
@given(noise, noise, noise, st.booleans())
def test_any_block_is_applied_or_explained_and_only_its_words_change(text, search, replace, everywhere):
    def letters(value):
        return value.count("a") + value.count("b")

    try:
        done = replace_block(text, search, replace, everywhere=everywhere)
    except TopropeError as refusal:
        assert "`search`" in str(refusal)
    else:
        assert letters(done.text) == letters(text) + done.count * (letters(replace) - letters(search))


@given(noise, noise, st.text("ab \t\\$1\u00e9", max_size=9))
def test_bytes_outside_an_exact_match_never_change(head, tail, replace):
    assert replace_block(f"{head}<mark>{tail}", "<mark>", replace).text == head + replace + tail


@settings(max_examples=400)
@given(st.lists(padding, min_size=1, max_size=8), st.sampled_from(["", "\t", "    "]), st.data())
def test_a_loose_block_changes_only_the_word_that_it_changes(paddings, indent, data):
    text = "".join(f"{indent}it\u2019s w{n};{space}{ending}" for n, (space, ending) in enumerate(paddings))
    first, changed, last = sorted(data.draw(st.integers(0, len(paddings) - 1)) for _ in range(3))
    given_indent = data.draw(st.sampled_from(["", "  ", "\t\t"]))
    search = "\n".join(f"{given_indent}it's w{n};" for n in range(first, last + 1)) + data.draw(
        st.sampled_from(["", "\n"])
    )
    assert replace_block(text, search, search.replace(f"w{changed}", "new")).text == text.replace(f"w{changed}", "new")
