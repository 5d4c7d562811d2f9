"""What a server's definition runs or reaches, in a form that can be shown and stored: without its secrets."""

import hashlib
import json
import re
import shlex
from pathlib import PurePath

from toprope.config.keys import SHORTEST_SECRET
from toprope.config.masks import MASK, mask
from toprope.config.settings import McpServer
from toprope.events.record import Record, storable

_SECRET_WORD = "(?:key|token|secret|pass|credential|auth)"
_IN_WORD = re.compile(
    rf"://(?:[^/:@\s]*:)?([^/\s]+)@|[?&][\w.-]+=([^&#\s]+)|^[\w-]*{_SECRET_WORD}[\w-]*(?:=|: *)(.+)", re.IGNORECASE
)
_SECRET_FLAG = re.compile(rf"--?[\w-]*{_SECRET_WORD}\w*", re.IGNORECASE)


class Address(Record):
    text: str
    settings: tuple[str, ...]  # the names in `env` and `headers`; their values are left out, so that a key can rotate
    digest: str  # of the unmasked text

    def describe(self, beside: "Address") -> str:
        lines = [self.text, *(f"with {name}" for name in self.settings)]
        if self.text == beside.text and self.digest != beside.digest:
            lines.append(f"masked values: {self.digest[:12]}")
        return "\n".join(lines) + "\n"


def server_address(definition: McpServer) -> Address:
    words, secrets = _words(definition), server_secrets(definition)
    shown = [
        MASK if _follows_secret_flag(words, index) else mask(_IN_WORD.sub(_masked, word), secrets)
        for index, word in enumerate(words)
    ]
    return Address(
        text=storable(shown[0] if definition.url else shlex.join(shown)),
        settings=tuple(sorted(map(storable, definition.env | definition.headers))),
        digest=hashlib.sha256(json.dumps(words).encode()).hexdigest(),
    )


def server_secrets(definition: McpServer) -> tuple[str, ...]:
    """Longest first, so that a secret which holds another is masked whole."""
    words = _words(definition)
    found = {word for index, word in enumerate(words) if _follows_secret_flag(words, index)}
    for name, value in (definition.env | definition.headers).items():
        if re.search(_SECRET_WORD, name, re.IGNORECASE) or not (value.isalpha() or PurePath(value).is_absolute()):
            found |= {value, value.rpartition(" ")[2]}  # the token of "Bearer TOKEN" can appear alone
    for word in (*words, *definition.env.values()):
        found |= {secret for groups in _IN_WORD.findall(word) for secret in groups}
    return tuple(sorted((secret for secret in found if len(secret) >= SHORTEST_SECRET), key=lambda s: (-len(s), s)))


def _words(definition: McpServer) -> list[str]:
    return [definition.url] if definition.url else [definition.command or "", *definition.args]


def _follows_secret_flag(words: list[str], index: int) -> bool:
    return index > 0 and bool(_SECRET_FLAG.fullmatch(words[index - 1])) and not words[index].startswith("-")


def _masked(match: re.Match[str]) -> str:
    start, end = match.span(match.lastindex or 0)
    return match.string[match.start() : start] + MASK + match.string[end : match.end()]
