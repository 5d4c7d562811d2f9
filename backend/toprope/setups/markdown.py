"""What a rules file's Markdown holds: prose, comments and enforced blocks."""

import re
from collections.abc import Iterator

FENCE = re.compile(r"[ \t>]*(?:[-*+] +|\d+[.)] +)?(`{3,}|~{3,})([^`]*)")
_SPAN = re.compile(r"(?<!`)(`{1,3})(?!`).*?(?<!`)\1(?!`)")


def without_code(text: str) -> str:
    return "\n".join(_SPAN.sub(" ", line) for line, is_code in _lines(text) if not is_code)


def without_comments(text: str) -> str:
    """Less the HTML comments that begin a line, which are notes for the file's keepers."""
    kept: list[str] = []
    comment: list[str] = []
    for line, is_code in _lines(text):
        if not comment and (is_code or not line.lstrip().startswith("<!--")):
            kept.append(line)
        elif "-->" not in line:
            comment.append(line)
        else:
            comment.clear()
            kept += filter(str.strip, [line.partition("-->")[2]])
    return "\n".join(kept + comment)  # one that is never closed hides nothing


def has_enforced_block(text: str) -> bool:
    was_code = False
    for line, is_code in _lines(text):
        if is_code and not was_code and "toprope" in line.lower():
            return True
        was_code = is_code
    return False


def _lines(text: str) -> Iterator[tuple[str, bool]]:
    """Each with whether it belongs to a fenced block."""
    fence = ""
    for line in text.split("\n"):
        found = FENCE.fullmatch(line)
        yield line, bool(fence or found)
        if found and not fence:
            fence = found[1]
        elif found and found[1].startswith(fence) and not found[2].strip():
            fence = ""
