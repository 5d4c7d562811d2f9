"""The packs that commands may not change. Checkpoints keep them by a hard link, which a write would reach too."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from toprope.sandbox.confinement.layout import Layout, PathAccess
from toprope.system.paths import children, identity, is_file, is_folder, is_link
from toprope.workspace.checkout import Checkout

MAX_PACKS = 50  # as many as git lets gather. Each is two mounts, which slow every command's start


def existing_packs(checkout: Checkout | None, guarded: Mapping[Path, bool]) -> dict[Path, int | None]:
    """Each file with its identity. A repository that a command made is not guarded, so that it can be deleted."""
    if not checkout or checkout.common / "config" not in guarded:
        return {}
    if not is_folder(folder := checkout.common / "objects/pack") or is_link(folder.parent):
        return {}
    packs = [path for path in children(folder) if path.suffix == ".pack"]
    if len(packs) > MAX_PACKS:
        packs = sorted(packs, key=_size)[-MAX_PACKS:]
    return {path: identity(path) for pack in packs for path in (pack, pack.with_suffix(".idx")) if is_file(path)}


def with_packs(layout: Layout, packs: Iterable[Path]) -> Layout:
    """Their folders are not pinned: git renames new packs into them, which a mount point would refuse."""
    locked: dict[Path, PathAccess] = {path: "read" for path in packs if layout.access(path) == "write"}
    return replace(layout, places=dict(sorted({**layout.places, **locked}.items())))


def _size(path: Path) -> int:
    try:
        return path.lstat().st_size
    except OSError:
        return 0
