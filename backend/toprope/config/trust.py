"""Which workspaces the user has trusted, and with which project config."""

import hashlib
from pathlib import Path

from toprope.config.folders import Folders


def is_trusted(folders: Folders, workspace: Path, config_text: str) -> bool:
    try:
        return _seal(folders, workspace).read_bytes() == _digest(config_text)
    except FileNotFoundError:
        return False


def trust(folders: Folders, workspace: Path, config_text: str) -> None:
    seal = _seal(folders, workspace)
    seal.touch(mode=0o600)
    seal.write_bytes(_digest(config_text))


def revoke(folders: Folders, workspace: Path) -> None:
    _seal(folders, workspace).unlink(missing_ok=True)


def _seal(folders: Folders, workspace: Path) -> Path:
    return folders.of_workspace(workspace, "trust") / "config.sha256"


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode()).hexdigest().encode()
