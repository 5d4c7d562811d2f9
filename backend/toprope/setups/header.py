"""The one reader of the header between two lines of `---`.

People write it like YAML, and much of it is not: a colon, a `#` or a leading `*` would break a value or cut it short.
So it is read key by key, and YAML decides only a value that begins with a quote or a block sign.
"""

import re
import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache

from toprope.errors import SetupError
from toprope.system.lookalikes import as_seen
from toprope.text import without_escapes

MAX_HEADER = 50_000  # characters
_OPENING = re.compile(r"\s*-{3,}[ \t]*\n")
_CLOSING = re.compile(r"^(?: ?-{3,}|\.\.\.)[ \t]*$", re.MULTILINE)
_KEY = re.compile(r"""([ \t]*)["']?([A-Za-z][\w-]*)["']?[ \t]*:(?!//).*""")
_BLOCK = re.compile(r"[|>][-+\d]*(?:[ \t]+#.*)?(?:\n|$)")
_COMMENT = re.compile(r"(?:^|[ \t])#(?:[ \t].*)?$", re.MULTILINE)
_ITEM = re.compile(r"(?:\{[^{}]*\}|\([^()]*\)|[^,\n])+")
_QUOTES = "\"'\u2018\u2019\u201c\u201d"
_DIALOGUE = {"user", "assistant", "example", "examples", "commentary"}  # lines of a description that look like keys
_FLAT = {"name", "description", "globs", "applyto", "alwaysapply", "tools", "model", "argumenthint"}
_FLAT |= {"paths", "disablemodelinvocation", "userinvocable", "allowedtools", "disallowedtools", "permissionmode"}


@dataclass(frozen=True)
class Header:
    """A key is found whatever its case, and with or without its dashes."""

    values: Mapping[str, str] = field(default_factory=dict)  # as they were written

    def __contains__(self, key: str) -> bool:
        return _plain(key) in self.values

    def text(self, key: str) -> str:
        """On one line. A `#` in it is no comment."""
        written = self.values.get(_plain(key), "").strip()
        if block := _BLOCK.match(written):
            written = written[block.end() :]
        elif written.startswith(("'", '"')):
            written = _unquoted(written)
        return " ".join(written.split())

    def word(self, key: str) -> str:
        return _COMMENT.sub("", as_seen(self.text(key))).strip().strip(_QUOTES)

    def flag(self, key: str, default: bool = False) -> bool:
        word = self.word(key).lower()
        if word not in ("", "true", "yes", "on", "1", "false", "no", "off", "0"):
            raise SetupError(f"`{key}` is {word!r:.40}, and should be true or false")
        return word in ("true", "yes", "on", "1") if word else default

    def items(self, key: str) -> list[str]:
        """From a list in brackets or with dashes, or from words with commas between them."""
        written = _COMMENT.sub("", as_seen(self.values.get(_plain(key), ""))).strip()
        if block := _BLOCK.match(written):
            written = written[block.end() :]
        if written.startswith("[") and written.endswith("]"):
            written = written[1:-1]
        items = (re.sub(r"^-\s+", "", item.strip()).strip(_QUOTES).strip() for item in _ITEM.findall(written))
        return [item for item in items if item not in ("", "null", "~")]


def split_header(text: str) -> tuple[Header, str]:
    """The header, which is empty if there is none, and the body."""
    text = without_escapes(text)
    lines = text.split("\n")
    seen = as_seen(text)
    if not (opening := _OPENING.match(seen)):
        return Header(), text.strip()
    closing = _CLOSING.search(seen, opening.end())
    inside = seen[opening.end() : closing.start() if closing else None]
    first = next((line for line in inside.split("\n") if line.strip() and not line.lstrip().startswith("#")), "")
    if first and not _KEY.fullmatch(first):  # the dashes were a line across the page
        return Header(), text.strip()
    if not closing:
        raise SetupError("its header is never closed. End it with a line of `---`")
    if len(inside) > MAX_HEADER:
        raise SetupError(f"its header is longer than {MAX_HEADER:,} characters")
    start, end = seen.count("\n", 0, opening.end()), seen.count("\n", 0, closing.end())
    return Header(dict(_entries(textwrap.dedent("\n".join(lines[start:end]))))), "\n".join(lines[end + 1 :]).strip()


def _entries(inside: str) -> Iterator[tuple[str, str]]:
    key, value = "", [""]
    for line in inside.split("\n"):
        if (found := _KEY.fullmatch(as_seen(line))) and _begins_entry(found, key, value[0]):
            if key:
                yield key, "\n".join(value)
            key, value = _plain(found[2]), [line.partition(":")[2].strip()]
        elif not line.startswith("#"):
            value.append(line)
    if key:
        yield key, "\n".join(value)


def _begins_entry(line: re.Match[str], key: str, value: str) -> bool:
    indent, name = line[1], line[2]
    if not key:
        return True
    if indent:  # by a stray space, unless the line can belong to the value above
        return key in _FLAT and _plain(name) in _FLAT and not _BLOCK.match(value)
    return key != "description" or not (name.lower() in _DIALOGUE or name == "Context")


@lru_cache(maxsize=4096)
def _unquoted(written: str) -> str:
    import yaml

    try:
        value = yaml.load(written, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError, ValueError):
        value = None
    if isinstance(value, str):
        return value
    return written[1:-1] if written[0] == written[-1] else written


def _plain(key: str) -> str:
    return key.lower().replace("-", "").replace("_", "")
