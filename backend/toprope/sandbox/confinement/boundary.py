"""From a policy and the workspace as it is now to the launch of a confined program."""

import asyncio
import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from toprope.config.keys import is_withheld, without_keys
from toprope.errors import TopropeError
from toprope.policy.paths import PathRules
from toprope.policy.policy import Policy
from toprope.sandbox.confinement import bubblewrap, seatbelt
from toprope.sandbox.confinement.copies import Copies, TooLargeToCopyError
from toprope.sandbox.confinement.environment import UNATTENDED, Environment, carry_in
from toprope.sandbox.confinement.grants import GrantedFolders, HomeLinks
from toprope.sandbox.confinement.layout import Layout, PrivateFolders, in_copy, lay_out
from toprope.sandbox.confinement.outer_secrets import OuterSecrets
from toprope.sandbox.confinement.packs import existing_packs, with_packs
from toprope.sandbox.confinement.shared_tmp import TMP
from toprope.sandbox.confinement.standins import FILTER, StandIns
from toprope.sandbox.confinement.worktrees import other_worktrees, with_worktrees
from toprope.sandbox.confinement.wrapping import wrapper_variables
from toprope.sandbox.guard.guard import Guard
from toprope.sandbox.guard.repositories import ChangeSource
from toprope.sandbox.network.ports import CommandNetwork
from toprope.sandbox.network.proxy import Proxy
from toprope.sandbox.probe import Bubblewrap, find_bubblewrap
from toprope.sandbox.process.shell import Invocation
from toprope.system.paths import identity
from toprope.system.uncancelled import to_the_end
from toprope.workspace.checkout import Checkout, find_checkout
from toprope.workspace.tree import Tree


@dataclass(frozen=True)
class Confinement:
    launch: Invocation
    layout: Layout
    user_home: Path
    moved: Mapping[Path, Path] = field(default_factory=dict)  # on macOS, a mix's folders are at other paths


@dataclass(frozen=True)
class _Equipment:
    bubblewrap: Bubblewrap | None  # None on macOS
    environment: Environment
    private: PrivateFolders
    guard: Guard


class Boundary:
    """Its methods must not run side by side: the sandbox takes turns."""

    def __init__(self, tree: Tree, folder: Path, scratch: Path, proxy: Proxy) -> None:
        self.network: CommandNetwork | None = None
        self._tree, self._folder, self._scratch, self._proxy = tree, folder, scratch, proxy
        self._stand_ins, self._outer_secrets = StandIns(scratch / "stand-ins"), OuterSecrets()
        self._other_secrets: dict[Path, OuterSecrets] = {}
        self._copies, self._has_lasting_mix = Copies(scratch.resolve() / "mix"), False
        self._granted_folders, self._home_links = GrantedFolders(), HomeLinks(folder.resolve() / "home")
        self._short_names = seatbelt.ShortNames(TMP)
        self._equipment: _Equipment | None = None
        self._checkout: Checkout | None = None
        self._packs: dict[Path, int | None] = {}
        self._last: tuple[object, Confinement] | None = None

    async def review(self, rules: PathRules, author: ChangeSource) -> list[str]:
        """Looks at the workspace, moves away what a command must not have made, and returns what is to be told."""
        setting = await self._set_up(rules)
        self._checkout = find_checkout(rules.workspace, setting.environment.user_home)
        return await setting.guard.review(rules, self._checkout, author)

    async def confine(self, policy: Policy, *, network: bool, read_only: bool) -> Confinement:
        """Follows a review."""
        setting, rules, checkout = await self._set_up(policy.paths), policy.paths, self._checkout
        if not read_only and not policy.mix:
            self._granted_folders.make(rules, setting.guard.guarded)
        self._home_links.arrange(policy, setting.environment.user_home)
        is_part = checkout and checkout.root != rules.workspace
        around = await self._outer_secrets.hidden(rules, checkout.root) if checkout and is_part else {}
        for root in policy.paths.other_roots:
            with suppress(TopropeError):  # only git lists a folder's secrets quickly, so any other stays closed
                around |= await self._other_secrets.setdefault(root, OuterSecrets()).hidden(policy.paths, root)
                rules = replace(rules, readable=(*rules.readable, root))
        if rules is not policy.paths:
            policy = replace(policy, paths=rules)
        if policy.mix:
            return await self._draw(setting, policy, setting.guard.guarded | around, network, read_only)
        roots = (rules.workspace, setting.private.home, setting.private.tmp, *rules.readable, *rules.writable)
        inodes = list(map(identity, (*roots, *around)))
        self._packs = existing_packs(checkout, setting.guard.guarded)
        variables = [name for name in policy.env if not is_withheld(name)]
        key = (setting.guard.version, checkout, inodes, rules, variables, policy.host_ports, network, read_only)
        in_git = self._packs, other_worktrees(checkout, setting.guard.guarded)
        if not self._last or self._last[0] != (key, in_git):
            guarded = setting.guard.guarded | around
            self._last = (key, in_git), await self._draw(setting, policy, guarded, network, read_only)
        return self._last[1]

    async def _draw(
        self, setting: _Equipment, policy: Policy, guarded: Mapping[Path, bool], network: bool, read_only: bool
    ) -> Confinement:
        environment, rules, checkout = setting.environment, policy.paths, self._checkout
        home = environment.user_home
        layout = lay_out(
            rules, guarded, checkout, environment.readable, setting.private, user_home=home, read_only=read_only
        )
        layout = with_worktrees(with_packs(layout, self._packs), other_worktrees(checkout, guarded))
        mix = await self._mix(setting, layout, policy) if policy.mix else None
        moved = mix if mix and not setting.bubblewrap else {}
        env = {**environment.variables, "HOME": str(in_copy(setting.private.home, moved))}
        env["PATH"] = f"{env.get('PATH', os.defpath)}:{env['HOME']}/.local/bin:{env['HOME']}/.cargo/bin"
        env |= {name: value for name, value in without_keys(self._proxy.environ).items() if name in policy.env}
        env |= wrapper_variables(self._scratch.resolve() / "settings/git", env["PATH"], layout, rules)
        entry: tuple[str, ...] = ()
        if network:
            self.network = self.network or await CommandNetwork.open(setting.bubblewrap, self._proxy)
            await self.network.grant(policy.host_ports)
            env |= self.network.variables
            entry = self.network.namespace.entry if self.network.namespace else ()
        if not setting.bubblewrap:
            tmp = self._short_names.of(in_copy(setting.private.tmp, moved))
            env |= {**seatbelt.VARIABLES, "TMPDIR": str(tmp), "TMPPREFIX": str(tmp / "zsh")}
            layout = layout.moved(moved) if moved else layout
            launch = Invocation(tuple(seatbelt.arguments(layout, network=network)), env)
            return Confinement(launch, layout, home, moved)
        hidden = [path for path, is_hidden in guarded.items() if is_hidden and path in layout.places]
        stand_ins = await self._stand_ins.arrange(hidden, checkout.root if checkout else rules.workspace)
        stand_ins = {path: source for path, source in stand_ins.items() if layout.access(path)}
        if (mirrors := self._scratch / "settings/cargo.toml").stat().st_size:
            stand_ins[Path("/.cargo/config.toml")] = mirrors  # Cargo looks in each folder above the workspace
        argv = bubblewrap.arguments(
            setting.bubblewrap, layout, setting.private.tmp, stand_ins, self._stand_ins.plain, mix
        )
        argv = [*entry, *argv] if network else [*argv, "--unshare-net"]
        return Confinement(Invocation(tuple(argv), env, namespaced=True), layout, home)

    async def _mix(self, setting: _Equipment, layout: Layout, policy: Policy) -> dict[Path, Path]:
        """The copy of each writable folder. Empty where overlays serve, which last for one command."""
        bubblewrap, folders = setting.bubblewrap, layout.writable_folders
        has_overlays = bubblewrap is not None and await asyncio.to_thread(bubblewrap.has_overlays)
        if has_overlays and policy.mix == "once":
            return {}
        if not self._has_lasting_mix:
            hidden = [path for path, access in layout.places.items() if access == "none"]
            try:
                await to_the_end(asyncio.to_thread(self._copies.refresh, folders, hidden))
            except (TooLargeToCopyError, OSError) as error:
                await asyncio.to_thread(self._copies.discard)
                if has_overlays:
                    return {}
                raise TopropeError(f"No throwaway copy of the files could be made. {error}") from error
            self._has_lasting_mix = policy.mix == "lasting"
        return {folder: self._copies.of(folder) for folder in folders}

    def end_mix(self) -> None:
        self._has_lasting_mix = False

    def close(self) -> None:
        self._granted_folders.remove_unused()
        self._copies.discard()
        self._short_names.remove()
        if self.network:
            self.network.close()
        self.network = self._last = None

    async def _set_up(self, rules: PathRules) -> _Equipment:
        if not self._equipment:
            found = None if sys.platform == "darwin" else await asyncio.to_thread(find_bubblewrap, rules.workspace)
            folder, scratch = self._folder.resolve(), self._scratch.resolve()
            private = PrivateFolders(folder / "home", scratch / "tmp", scratch / "output")
            for path in (private.home, private.tmp, private.output, scratch / "settings"):
                path.mkdir(mode=0o700, parents=True, exist_ok=True)
            environment = await carry_in(self._proxy.environ, rules.workspace, scratch / "settings", FILTER)
            self._equipment = _Equipment(found, environment, private, Guard(self._tree, folder, rules))
        return self._equipment


def bare(environ: Mapping[str, str]) -> Invocation:
    return Invocation((), without_keys(environ) | UNATTENDED)
