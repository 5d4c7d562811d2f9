"""A workspace as one session finds it: its config, rules and skills, kept current."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from toprope.config.folders import Folders
from toprope.config.grant_routes import GrantRoutes
from toprope.config.load import Config, Layer, config_folders, load_config
from toprope.config.masks import Masks
from toprope.config.mirrors import PackageSettings
from toprope.config.settings import OWN_AGENT, Settings
from toprope.context.imports import Imports
from toprope.context.linked_patterns import behind_links
from toprope.context.rules import Binding, Rulebook
from toprope.context.setup import Setup
from toprope.errors import SetupError
from toprope.events.choices import Mode
from toprope.events.record import storable
from toprope.policy.effects import Connect
from toprope.policy.paths import RULE_FILES, PathRules, Patterns, Rule, within
from toprope.policy.policy import Allowances, DeniedCommand, Policy, ResourceCeilings
from toprope.session.facts import Facts
from toprope.setups.places import PREFIXES, claude_folder
from toprope.setups.rule_file import RuleFile
from toprope.setups.unused import Unused, unreadable
from toprope.system.spelling import ignores_case
from toprope.workspace.checkout import hook_paths
from toprope.workspace.tree import Cursor, Tree

_LOOPBACK = ("localhost", "127.0.0.1")


class Check(NamedTuple):
    folder: str  # relative to the workspace
    command: str


class Project:
    def __init__(
        self, folders: Folders, workspace: Path, environ: Mapping[str, str], flags: Layer, scratch: Path | None = None
    ) -> None:
        """`scratch` is the session's own folder, which holds its /tmp and the whole output of commands."""
        if not workspace.is_dir():
            raise SetupError(f"The workspace {workspace} is not a folder.")
        self.folders, self.workspace, self.environ, self._flags = folders, workspace, environ, flags
        self.home = Path(environ.get("HOME") or Path.home())
        self.is_task = folders.task_root(workspace) is not None
        source = folders.origin_of if self.is_task else Path
        self.rulebook = Rulebook(folders.config, workspace, claude_folder(environ, self.home), source)
        self._origin_root = folders.origin_of(self.rulebook.root)
        self.setup = Setup(folders, self.rulebook.chain, self.home, environ, self._barred)
        self.imports = Imports(self.home, self._barred)
        self.config: Config = load_config(folders, workspace, environ, flags)
        self.allowances = Allowances()
        self._other_roots: tuple[Path, ...] = ()
        self.no_sandbox: str | None = "the sandbox has not been tried yet"
        self._outputs = (scratch / "output",) if scratch else ()
        self._borrowed = tuple(filter(None, [folders.borrowed_objects(workspace)]))
        self._tmp = scratch.resolve() / "tmp" if scratch else None
        self.stale = True  # there has been no `reload` since a watched file changed
        self.has_synced = False  # so the next `sync` waits for no scan of the tree
        self._unread: set[Path] = set()
        self._hooks: tuple[Path, ...] = ()
        self._hooks_unread = True
        self._derive()

    @cached_property
    def tree(self) -> Tree:
        return Tree.shared(self.workspace)

    @cached_property
    def _changes(self) -> Cursor:
        return self.tree.cursor()

    @cached_property
    def mirrors(self) -> frozenset[Connect]:
        """Read once, as are the settings that commands are given."""
        writable = (self.workspace, *self.paths.writable)
        return frozenset(PackageSettings(self.environ, self.home, writable).mirrors())

    @property
    def notices(self) -> list[str]:
        return [*self.config.notices, *self._routes.notices]

    @property
    def unused(self) -> list[Unused]:
        """What was found among the rules and the set-up, and is left out in whole or in part."""
        book, others = self.rulebook, self.setup.rules
        for file in (*book.files(book.standing), *(rule for rule in others if rule.loads == "always")):
            self.imports.of(file)
        links = [file for file in book.files(book.folders) if self.is_link_to_hidden(file)]
        return [
            *(unused for rules in book.folders.values() for unused in rules.unused),
            *(Unused(file.path, "it is a link to a hidden file") for file in links),
            *(unreadable(path, why) for path, why in self.config.server_files.remarks),
            *self.imports.unused,
            *self.setup.unused,
        ]

    @property
    def may_import(self) -> bool:
        return any(file.has_imports for file in (*self.rulebook.files(self.rulebook.folders), *self.setup.rules))

    @property
    def watched(self) -> list[Path]:
        folders = {*self.rulebook.standing, *config_folders(self.folders, self.workspace), *self.setup.folders}
        return [folder for folder in folders if folder.is_dir()]

    def settings(self, facts: Facts) -> Settings:
        """The config, with what the user has chosen for this session over it."""
        chosen = facts.chosen.model_dump(exclude_none=True, exclude={"type"})
        chosen["mode"] = self.mode(facts)
        if facts.chosen.effort == "default":
            del chosen["effort"]
        if facts.turn:  # the conversation lives with whoever began it
            chosen["agent"] = facts.guest.name or OWN_AGENT
        return self.config.settings.model_copy(update=chosen)

    def mode(self, facts: Facts) -> Mode:
        """The log cannot turn `unconfined` on."""
        chosen = facts.chosen.mode
        return chosen if chosen and chosen != "unconfined" else self.config.settings.mode

    def policy(self, facts: Facts) -> Policy:
        return replace(
            self._policy,
            mode=self.mode(facts),
            approvals=facts.approvals,
            allowances=self.allowances,
            untrusted=facts.untrusted,
            no_sandbox=self.no_sandbox,
        )

    def open_other_roots(self, folders: Iterable[Path]) -> None:
        """The folders that the editor has open beside the workspace."""
        roots = dict.fromkeys(folder.resolve() for folder in folders if folder.is_dir())
        outside = tuple(root for root in roots if not root.is_relative_to(self.workspace))
        if outside != self._other_roots:
            self._other_roots = outside
            self._derive()

    def redact(self, text: str) -> str:
        """With no key, no granted secret and no lone surrogate."""
        return storable(self.masks().hide(text))

    def masks(self) -> Masks:
        return Masks.of(self.environ, self._policy)

    def state_folder(self, part: str) -> Path:
        return self.folders.of_workspace(self.workspace, part)

    def sandbox_folder(self) -> Path:
        """It holds the commands' home, so a task has the warm caches of the folder that it came from."""
        owner = self.folders.origin_of(self.workspace) if self.is_task else self.workspace
        return self.folders.of_workspace(owner, "sandbox")

    def reload(self, *, by_agent: bool = False) -> None:
        """Reads the config, the set-up, and the rules down to the workspace. It needs no scan of the tree."""
        self.config = load_config(self.folders, self.workspace, self.environ, self._flags)
        self.rulebook.read(self.rulebook.standing, trusted=self.config.trusted, by_agent=by_agent)
        self.setup.read_settings(self.config.settings, by_agent=by_agent)
        self._derive()
        self.setup.read_pages(self.rulebook.files(self.rulebook.chain), self._repository_paths)
        self.stale, self._hooks_unread = False, True
        self._derive()

    async def sync(self, *, by_agent: bool = False) -> None:
        """Learns all that binds a call. Git is asked where its hooks are, which a request to the model can spare."""
        await self.sync_rules(by_agent=by_agent)
        if self._hooks_unread:
            self._hooks, self._hooks_unread = await hook_paths(self.workspace, self.home), False
            self._derive()

    async def sync_rules(self, *, by_agent: bool = False) -> None:
        """Catches up with every rules file in the tree: a deep `toprope` block binds before its prose is read."""
        await self.tree.refresh()
        names, self.has_synced = self._changes.take(), True
        self.stale = self.stale or any(name.startswith(PREFIXES) for name in names)
        changed = (name.rpartition("/") for name in names)
        self._unread |= {self.workspace / folder for folder, _, name in changed if name.lower() in RULE_FILES}
        self._read(self._unread, by_agent)
        self._unread.clear()  # only now, so that a broken file fails every time until it is mended
        if self.stale:
            self.reload(by_agent=by_agent)

    def cover(self, paths: Iterable[Path]) -> list[Path]:
        """The folders with rules over these paths, also where the tree's index does not reach."""
        folders = dict.fromkeys(folder for path in paths for folder in self.rulebook.folders_over(path))
        self._read([folder for folder in folders if folder not in self.rulebook.folders and folder.is_dir()], False)
        return [folder for folder in folders if self.rulebook.files([folder])]

    def is_link_to_hidden(self, file: RuleFile) -> bool:
        rule = None if file.is_users or file.target == file.path else self.paths.hides(self._counterpart(file.target))
        return bool(rule and rule.cause == "hide")

    def checks(self, facts: Facts) -> list[Check]:
        folders = ((b, Path(os.path.relpath(b.folder, self.workspace)).as_posix()) for b in self.rulebook.bindings())
        named = [Check(folder, command) for b, folder in folders for command in (*b.block.checks, *b.block.lint)]
        return list(dict.fromkeys([*named, *(Check(".", command) for command in facts.added_checks)]))

    def close(self) -> None:
        if "tree" in vars(self):
            self.tree.close()

    def _counterpart(self, path: Path) -> Path:
        """Where a file of the user's checkout is, or would be, in a worktree or a task."""
        root = self.rulebook.root
        name = within(path, self._origin_root)
        return path if name is None or within(path, root) is not None else root / name

    def _barred(self, target: Path) -> Rule | None:
        """Why a repository's file may not bring this one in: the gate's rule for a read, with nobody to ask."""
        target = self._counterpart(target)
        if (within(target, self.workspace) or "").partition("/")[0] not in PREFIXES:  # the set-up has no deep rules
            self.cover([target.parent])
        if ".git" in (within(target, self.rulebook.root) or "").split("/"):
            return Rule("it belongs to git", cause="git")
        return self._repository_paths.bars_reading(target)

    def _read(self, folders: Iterable[Path], by_agent: bool) -> None:
        if self.rulebook.read(folders, trusted=self.config.trusted, by_agent=by_agent):
            self._derive()

    def _derive(self) -> None:
        bindings, grants = self.rulebook.bindings(), self.config.settings.sandbox
        self._routes = GrantRoutes(self.folders, self.workspace, (*grants.read, *grants.write), grants.write)
        linked = [file.target for file in self.rulebook.files(self.rulebook.folders) if file.target != file.path]
        permissions, users = self.setup.permissions, self.config.users_grants
        to_change = self._routes.of(users.write)
        to_read = (*self._routes.of(users.read), *to_change)
        hidden = permissions.patterns("read", asks=False, grants=to_read)
        protected = permissions.patterns("change", asks=False, grants=to_change)
        if any(rule.lifted for rule in hidden):  # a grant to read is none to change
            protected += permissions.patterns("read", asks=False, grants=to_change)
        self.paths = PathRules(
            self.workspace,
            protect=(*(each for b in bindings for each in self._patterns(b, b.block.protect)), *protected),
            hide=(*(each for b in bindings for each in self._patterns(b, b.block.hide)), *hidden),
            readable=(*self._routes.of(grants.read), *self.setup.files_to_read(users=True), *self._borrowed),
            writable=self._routes.of(grants.write),
            other_roots=self._other_roots,
            own=(self.folders.config, self.folders.state),
            outputs=(*self._outputs, *self._borrowed),
            tmp=self._tmp,
            hooks=(*self._hooks, *linked, *self.setup.linked),
            ask_to_read=permissions.patterns("read", asks=True, grants=to_read),
            ask_to_change=permissions.patterns("change", asks=True, grants=to_change),
            shared=self.setup.files_to_read(users=False),
        )
        if ignores_case(self.workspace):
            self.paths = self.paths.ignoring_case()
        root = self.rulebook.root if within(self.home.resolve(), self.rulebook.root) is None else self.workspace
        self._repository_paths = replace(self.paths, workspace=root, outputs=(), tmp=None, shared=())
        self.denied = tuple(DeniedCommand(tuple(words.split()), b.source) for b in bindings for words in b.block.deny)
        limits = self.config.settings.limits
        mirror_ports = sorted(mirror.port for mirror in self.mirrors if mirror.host in _LOOPBACK)
        self._policy = Policy(
            self.paths,
            denied=self.denied,
            restrictions=permissions.restrictions,
            hosts=tuple(host.lower() for host in self.config.settings.network.allow),
            env=grants.env,
            host_ports=(*grants.host_ports, *mirror_ports),
            mirrors=frozenset(map(str, self.mirrors)),
            home_grants=tuple(self._under_home()),
            ceilings=ResourceCeilings(limits.max_memory_mb, limits.max_processes),
            low_priority=self.is_task,
            trusted=self.config.trusted,
            awaits_trust=not self.config.trusted and bool(self.config.notices),
        )

    def _patterns(self, binding: Binding, written: tuple[str, ...]) -> list[Patterns]:
        groups = [(binding.folder, written), *behind_links(binding.folder, written, self.workspace).items()]
        return [Patterns(folder, patterns, binding.source) for folder, patterns in groups if patterns]

    def _under_home(self) -> Iterator[tuple[Path, Path]]:
        for grant, end in self._routes.ends.items():
            name = Path(os.path.normpath(grant.removeprefix("~/")))
            if grant.startswith("~/") and name.parts and name.parts[0] not in ("..", "/", "//"):
                yield name, end
