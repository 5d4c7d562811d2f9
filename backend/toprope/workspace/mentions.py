"""How a message, a skill or a rules file names a file: `@path`, `@"a path"` or `@a\\ path`."""

import re
from pathlib import Path
from typing import NamedTuple

_START = r"""(?<![^\s(\[*_"'\u2018\u201c])@"""  # so not that of an email address
_BARE = r"(?:\\ |[^\s`\0])"
_WHOLE = re.compile(rf'{_START}(?:"([^"\n\0]+)"|({_BARE}+))')
_PUNCTUATION = ".,;:!?)]*_\"'\u2019\u201d\u2026\u3001\u3002\uff0c\uff1f"
_LINES_OR_OWNER = re.compile(r"(?:(?::\d{1,9}(?:-\d{1,9})?){1,2}|['\u2019]s)\Z")
_UNFINISHED = re.compile(rf'{_START}(?:"([^"]*)|({_BARE}*))\Z')


class Unfinished(NamedTuple):
    path: str  # so far
    length: int  # of all that was typed for it


def mentions(text: str) -> list[str]:
    """The paths that may be meant: each as it stands, and without an anchor, line numbers or punctuation."""
    names = []
    for quoted, bare in _WHOLE.findall(text):
        name = _unescaped(bare)
        unanchored = name.replace("\\", "/").partition("#")[0].rstrip(_PUNCTUATION)
        names += [quoted, name, name.rstrip(_PUNCTUATION), _LINES_OR_OWNER.sub("", unanchored)]
    return [name for name in dict.fromkeys(names) if name]


def unfinished_mention(text: str) -> Unfinished | None:
    """The one that the text ends in."""
    found = _UNFINISHED.search(text)
    return Unfinished(found[1] or _unescaped(found[2] or ""), len(found[0])) if found else None


def mention_of(path: str) -> str:
    return f'@"{path}"' if re.search("[ `]", path) else f"@{path}"


def with_relative_mentions(text: str, folder: Path) -> str:
    """The folder's files are named from it, and no longer by their whole paths."""
    return re.sub(f'{_START}("?){re.escape(str(folder))}/', r"@\1", text)


def _unescaped(name: str) -> str:
    return name.replace("\\ ", " ")
