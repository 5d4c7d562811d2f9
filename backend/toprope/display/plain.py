"""Text that is safe to print."""

import re

from toprope.text import without_escapes

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def inert(text: str) -> str:
    """Drops colour codes, and spells out any other character that could drive the terminal or reorder a line."""
    return literal(without_escapes(text).replace("\r\n", "\n"))


def literal(text: str) -> str:
    """Drops nothing: for what the user is asked to approve."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)
