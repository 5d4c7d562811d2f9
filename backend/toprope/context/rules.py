"""The AGENTS.md and CLAUDE.md files that bear on a workspace, as they are on disk now."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

from toprope.config.text import encoding_of, find_named, read_text
from toprope.context.enforced import Enforced, parse_blocks
from toprope.errors import SetupError
from toprope.policy.paths import RULE_NAMES, PathRules, within
from toprope.setups.markdown import without_comments
from toprope.setups.rule_file import RuleFile
from toprope.setups.unused import Unused, unreadable
from toprope.system.paths import leads_to_folder, real


@dataclass(frozen=True)
class Binding:
    """An enforced block, and the folder that its paths and checks are relative to."""

    block: Enforced
    folder: Path
    source: str


@dataclass(frozen=True)
class FolderRules:
    files: tuple[RuleFile, ...] = ()
    bindings: tuple[Binding, ...] = ()
    unused: tuple[Unused, ...] = ()


class Rulebook:
    def __init__(self, user_folder: Path, workspace: Path, users_claude: Path, source: Callable[[Path], Path]) -> None:
        """`source` gives, for a folder of the workspace, the one whose rules are to bind it: itself, or its origin."""
        self._source = source
        self._user_folder, self._workspace, self._users_claude = user_folder, workspace, users_claude
        chain = (workspace, *workspace.parents)
        self.root = next((folder for folder in chain if (folder / ".git").exists()), workspace)
        self.chain = list(reversed(chain[: chain.index(self.root) + 1]))  # from the root down to the workspace
        self.standing = list(dict.fromkeys((user_folder, *self.chain)))
        self.folders: dict[Path, FolderRules] = {}
        self._outlived: dict[Path, tuple[Binding, ...]] = {}

    def read(self, folders: Iterable[Path], *, trusted: bool, by_agent: bool = False) -> list[Path]:
        """Reads the folders' rules again, and returns the folders where they changed.

        A block that the agent itself changed goes on binding it: only the user loosens a rule. So does one whose
        file can no longer be read.
        """
        owners = {folder.parent if self._is_annex(folder) else folder: None for folder in folders}
        present = {folder: self._read(folder, trusted) for folder in owners}
        changed = [folder for folder, rules in present.items() if rules != self.folders.get(folder, FolderRules())]
        for folder in changed:
            earlier = (*self._outlived.get(folder, ()), *self.folders.get(folder, FolderRules()).bindings)
            broken = {str(unused.path) for unused in present[folder].unused}
            self._outlived[folder] = tuple(each for each in earlier if by_agent or each.source in broken)
        self.folders.update(present)
        return changed

    def folders_over(self, path: Path) -> list[Path]:
        """The folders below the workspace's own whose rules cover the path, outermost first."""
        names = relative.split("/") if (relative := within(path, self._workspace)) else ()
        _, *below = accumulate(names, Path.joinpath, initial=self._workspace)
        return [folder for folder in below if not self._is_annex(folder)]

    def files(self, folders: Iterable[Path]) -> list[RuleFile]:
        return [file for folder in folders if folder in self.folders for file in self.folders[folder].files]

    def bindings(self) -> list[Binding]:
        groups = (*(rules.bindings for rules in self.folders.values()), *self._outlived.values())
        return list(dict.fromkeys(binding for group in groups for binding in group))

    def append(self, remark: str) -> Path:
        """Adds a line to the workspace's rules, in the file's own encoding and line endings."""
        shared = (file.path for file in self.files([self._workspace]) if ".local." not in file.path.name.lower())
        path = next(shared, None) or self._workspace / "AGENTS.md"
        if path.is_symlink() and not path.exists():
            raise SetupError(f"{path} is a link to a file that does not exist. Remove or mend it.")
        data, text = (path.read_bytes(), read_text(path)) if path.exists() else (b"", "")
        codec = {"utf-16": "utf-16-le" if data[:1] == b"\xff" else "utf-16-be"}.get(encoding_of(data), "utf-8")
        newline = "\r\n" if "\r\n".encode(codec) in data else "\n"
        gap = "\n" if text and not text.endswith("\n") else ""
        with path.open("ab") as output:
            output.write(f"{gap}- {' '.join(remark.split())}\n".replace("\n", newline).encode(codec))
        return path

    def _is_annex(self, folder: Path) -> bool:
        """The CLAUDE.md in a `.claude` is about the folder above."""
        return folder.name == ".claude" and folder not in self.standing

    def _read(self, folder: Path, trusted: bool) -> FolderRules:
        is_users = folder == self._user_folder
        about = self._workspace if is_users else folder
        files, bindings, unused = list[RuleFile](), list[Binding](), list[Unused]()
        source = self._source(folder)
        for path, is_needed in self._paths(source, any_case=folder in self.standing):
            try:
                text = self._text(path, may_lead_anywhere=is_users or trusted)
            except SetupError as error:
                if is_needed:
                    raise
                unused.append(unreadable(path, error))
                continue
            named = folder / path.relative_to(source) if path.is_relative_to(source) else path
            if all(real(path) != file.target for file in files):
                bindings += (Binding(block, about, str(named)) for block in parse_blocks(text, path))
            is_claudes = path.name.lower() != "agents.md"
            text = without_comments(text) if is_claudes else text
            files.append(RuleFile(named, real(path), text, about, has_imports=is_claudes, is_users=is_users))
        return FolderRules(tuple(files), tuple(bindings), tuple(unused))

    def _paths(self, folder: Path, *, any_case: bool) -> Iterator[tuple[Path, bool]]:
        """Each with whether it is the folder's main file, without which no turn begins."""
        if not (main := find_named(folder, *RULE_NAMES, any_case=any_case)) and not leads_to_folder(folder / ".claude"):
            others = []
        else:
            others = [
                find_named(folder, "AGENTS.md", any_case=any_case),
                find_named(folder, "CLAUDE.md", any_case=any_case),
                find_named(folder / ".claude", "CLAUDE.md") if folder / ".claude" != self._users_claude else None,
                find_named(folder, "CLAUDE.local.md", any_case=any_case),
            ]
        if folder == self._user_folder and not main:
            others = [find_named(self._users_claude, "CLAUDE.md")]
        yield from ((path, path == main and ".local." not in path.name.lower()) for path in others if path)

    def _text(self, path: Path, *, may_lead_anywhere: bool) -> str:
        # Rules go to the model unasked, so a cloned repository could aim a link at a secret.
        is_doubtful = (target := real(path)) != path and not may_lead_anywhere
        if is_doubtful and (PathRules(self._source(self.root)).bars_reading(target) or ".git" in target.parts):
            raise SetupError(f"{path} is a link to {target}. Remove it, or run `toprope trust` to follow it.")
        return read_text(path)
