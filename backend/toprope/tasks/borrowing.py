"""Gives a task's checkout the history of the user's repository, in a form that its commands cannot harm."""

import os
import re
import shutil
from contextlib import suppress
from pathlib import Path

from toprope.checkpoints.git_history.formats import packed_refs
from toprope.system.clearing import remove_tree
from toprope.system.paths import children
from toprope.tasks.repository import Repository
from toprope.workspace.git import GitFailedError
from toprope.workspace.gitconfig import write_config

_INHERITED = r"^(core\.(filemode|ignorecase|precomposeunicode|symlinks|autocrlf|eol)|user\.(name|email))$"
_HASH = re.compile(r"[0-9a-f]{40,64}")
_MOST_LENDERS = 6  # as deep as git follows alternates


def link_objects(source: Path, target: Path, depth: int = _MOST_LENDERS) -> None:
    """Hard links outlive the user's `gc`. Packs come last, since that is where a `gc` moves objects meanwhile."""
    for folder in [*(path for path in children(source) if len(path.name) == 2), source / "pack"]:
        (target / folder.name).mkdir(parents=True, exist_ok=True)
        for path in children(folder):
            is_object = path.suffix in (".pack", ".idx") if folder.name == "pack" else "tmp" not in path.name
            if is_object:
                _link(path, target / folder.name / path.name)
    with suppress(FileNotFoundError):
        for line in (source / "info/alternates").read_bytes().splitlines() if depth else ():
            if line and not line.startswith(b"#"):
                link_objects(source / os.fsdecode(line), target, depth - 1)


def _link(source: Path, target: Path) -> None:
    with suppress(FileExistsError, FileNotFoundError):
        try:
            os.link(source, target)
        except OSError:  # it is there already, or on another file system
            if not target.exists():
                partial = target.with_name(f"tmp_{os.urandom(4).hex()}")
                shutil.copy2(source, partial)
                partial.replace(target)


def write_git_folder(repository: Repository, folder: Path, objects: Path, branch: str, commit: str) -> None:
    """A clone at that commit, in place of whatever is there: git is never run in a folder that commands could write."""
    refs = repository.git(
        "for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/tags", "refs/remotes"
    )
    link_objects(repository.common / "objects", objects)  # only now, so that each of those refs has its object
    settings = [("core.repositoryformatversion", "0"), ("core.bare", "false")]
    if repository.object_format != "sha1":
        settings[:1] = [("core.repositoryformatversion", "1"), ("extensions.objectformat", repository.object_format)]
    with suppress(GitFailedError):  # as it does when there are none
        entries = (entry.partition("\n") for entry in repository.git.names("config", "--get-regexp", _INHERITED))
        settings += [(key, value if has_value else "true") for key, has_value, value in entries]
    files = {
        "HEAD": f"ref: refs/heads/{branch}\n",
        "config": write_config(settings),
        "packed-refs": f"{refs}\n" if refs else "",
        f"refs/heads/{branch}": f"{commit}\n",
        "objects/info/alternates": f"{objects}\n",
    }
    for name in ("shallow", "info/exclude", "info/attributes"):
        with suppress(FileNotFoundError):
            files[name] = os.fsdecode((repository.common / name).read_bytes())
    if folder.is_symlink() or folder.is_file():
        folder.unlink()
    elif folder.exists():
        remove_tree(folder)
    for name in ("hooks", "info", "objects/pack", "refs/tags"):
        (folder / name).mkdir(parents=True)
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(os.fsencode(text))


def side_refs(folder: Path) -> dict[str, str]:
    """The commits of a clone's stash and branches, but for the one that is checked out. Read without git, as above."""

    def read(path: Path) -> bytes:
        return path.read_bytes() if path.is_file() else b""

    refs = packed_refs(read(folder / "packed-refs"))
    for path in (folder / "HEAD", folder / "refs/stash", *folder.glob("refs/heads/**/*")):
        if value := os.fsdecode(read(path)).strip():
            refs[path.relative_to(folder).as_posix()] = value
    head = refs.get("HEAD", "")
    checked_out = refs.get(head.removeprefix("ref: "), head)
    return {
        name.removeprefix("refs/"): commit
        for name, commit in refs.items()
        if name.startswith(("refs/heads/", "refs/stash")) and commit != checked_out and _HASH.fullmatch(commit)
    }
