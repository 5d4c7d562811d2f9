"""The language servers that Toprope knows, and where a project has them."""

import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

_PYTHON = {".py": "python", ".pyi": "python"}
_SCRIPTS = {
    **dict.fromkeys((".ts", ".mts", ".cts"), "typescript"),
    **dict.fromkeys((".js", ".mjs", ".cjs"), "javascript"),
    ".tsx": "typescriptreact",
    ".jsx": "javascriptreact",
}
_C = {".c": "c", ".h": "c", **dict.fromkeys((".cc", ".cpp", ".cxx", ".hh", ".hpp"), "cpp")}
_PACKAGES = (".venv/lib/*/site-packages", "venv/lib/*/site-packages", ".venv/Lib/site-packages")
_PROJECT_FOLDERS = (".venv/bin", ".venv/Scripts", "venv/bin", "venv/Scripts", "node_modules/.bin")


@dataclass(frozen=True)
class Known:
    commands: tuple[str, ...]  # they do the same job, so only the first that is installed runs
    languages: Mapping[str, str]  # a file's suffix -> LSP's name for its language
    setup: tuple[str, ...]  # patterns for what it reads once, at its start


KNOWN = (
    Known(("ruff server",), _PYTHON, ("pyproject.toml", "ruff.toml", ".ruff.toml")),
    Known(
        ("pyright-langserver --stdio", "basedpyright-langserver --stdio"),
        _PYTHON,
        ("pyproject.toml", "pyrightconfig.json", *_PACKAGES),
    ),
    Known(("typescript-language-server --stdio",), _SCRIPTS, ("[tj]sconfig.json", "package.json", "node_modules")),
    Known(("gopls",), {".go": "go"}, ("go.mod", "go.work")),
    Known(("rust-analyzer",), {".rs": "rust"}, ("Cargo.toml", "Cargo.lock")),
    Known(("clangd --background-index=false",), _C, ("compile_commands.json", "compile_flags.txt", ".clangd")),
)


def find_command(known: Known, workspace: Path, environ: Mapping[str, str]) -> list[str] | None:
    """The project's own copy comes first, since that is the version that its checks use."""
    for folders in (
        _in_project(workspace),
        [entry for entry in os.get_exec_path(environ) if Path(entry).is_absolute()],
    ):
        for name, *args in map(str.split, known.commands):
            if program := shutil.which(name, path=os.pathsep.join(folders)):
                return [program, *args]
    return None


def find_python(workspace: Path) -> str | None:
    return shutil.which("python", path=os.pathsep.join(_in_project(workspace)))


def _in_project(workspace: Path) -> list[str]:
    return [str(workspace / folder) for folder in _PROJECT_FOLDERS]
