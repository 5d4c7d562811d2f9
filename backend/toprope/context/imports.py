"""The files that a rules file brings in with `@path`."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from toprope.config.text import decode_text, read_text
from toprope.errors import SetupError
from toprope.policy.paths import Rule
from toprope.setups.markdown import has_enforced_block, without_code, without_comments
from toprope.setups.rule_file import BLOCK_ELSEWHERE, RuleFile
from toprope.setups.unused import Unused, unreadable
from toprope.system.paths import leads_to_file, real
from toprope.workspace.mentions import mentions

MAX_HOPS = 4
MAX_MENTIONS = 1_000  # that are looked up for one rules file


class Held(NamedTuple):
    """An imported file without the changes that are no rules yet."""

    data: bytes
    why: str


class Imports:
    """An imported file stays writable, so it is read once for each prompt, and without the agent's changes."""

    def __init__(self, home: Path, barred: Callable[[Path], Rule | None]) -> None:
        self.unused: list[Unused] = []
        self.held: Callable[[Path], Held | None] = lambda path: None
        self._home, self._barred = home, barred
        self._known: dict[RuleFile, list[RuleFile]] = {}

    def forget(self) -> None:
        self._known, self.unused = {}, []

    def of(self, file: RuleFile) -> list[RuleFile]:
        """The nearest first, each once."""
        if file.has_imports and file not in self._known:
            self._known[file] = self._follow(file)
        return self._known.get(file, [])

    def _follow(self, first: RuleFile) -> list[RuleFile]:
        found, seen = [(first, 0)], {first.target}
        for importer, hops in found:
            for name in mentions(without_code(importer.text)):
                if len(seen) > MAX_MENTIONS:
                    self.unused.append(Unused(first.path, f"only the first {MAX_MENTIONS:,} of its `@` are looked up"))
                    return [file for file, _ in found[1:]]
                named = self._home / name[2:] if name.startswith("~/") else importer.target.parent / name
                if (target := real(path := Path(os.path.normpath(named)))) not in seen:
                    seen.add(target)
                    if text := self._text(path, importer, hops):
                        found.append(
                            (replace(first, path=target, target=target, text=without_comments(text)), hops + 1)
                        )
        return [file for file, _ in found[1:]]

    def _text(self, path: Path, importer: RuleFile, hops: int) -> str:
        """Empty where no file has the name, as after the `@` of a person or a package."""
        held = self.held(path) or self.held(real(path))
        if not held and not leads_to_file(path):
            return ""
        try:
            if hops == MAX_HOPS:
                raise SetupError(f"imports are followed {MAX_HOPS} deep")
            if not importer.is_users and (rule := self._barred(real(path))):
                raise SetupError(f"{importer.path.name} may not import it: {rule.text}")
            text = decode_text(held.data, path) if held else read_text(path)
        except SetupError as error:
            self.unused.append(unreadable(path, error))
            return ""
        if held:
            self.unused.append(Unused(path, held.why))
        if has_enforced_block(text) and path.name not in ("AGENTS.md", "CLAUDE.md"):
            self.unused.append(Unused(path, BLOCK_ELSEWHERE))
        return text
