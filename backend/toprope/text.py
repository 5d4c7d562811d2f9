"""Putting values into messages, and text into Markdown so that it stays text."""

import re

_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def fenced(text: str, language: str = "") -> str:
    fence = "`" * max(3, _longest_run(text) + 1)
    return f"{fence}{language}\n{text.rstrip(chr(10))}\n{fence}"


def code(text: str) -> str:
    ticks, line = "`" * (_longest_run(text) + 1), " ".join(text.splitlines())
    return f"{ticks} {line} {ticks}" if "`" in line else f"`{line}`"


def shortened(line: str, most: int) -> str:
    """Cut after a word, unless that would lose half of it, as in a language without spaces."""
    if len(line) <= most:
        return line
    words = line[:most].rpartition(" ")[0]
    return f"{words if len(words) > most // 2 else line[: most - 1]}…"


def _longest_run(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)


def without_escapes(text: str) -> str:
    """Drops the codes that were meant for a terminal: colours, moves of the cursor, titles and links."""
    return _ESCAPES.sub("", text)
