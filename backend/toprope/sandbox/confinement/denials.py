"""Reading a command's errors for what the sandbox denied, and naming the grant that is missing."""

import os
import re
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from toprope.config.keys import MODEL_KEYS
from toprope.policy.gate import LEAVING_PLAN
from toprope.policy.paths import Rule, within
from toprope.policy.policy import Policy
from toprope.sandbox.confinement.boundary import Confinement
from toprope.sandbox.confinement.grants import looks_like_file
from toprope.sandbox.network.ports import is_listening
from toprope.system.paths import is_folder, real

_UNWRITABLE = re.compile(
    "operation not permitted" if sys.platform == "darwin" else "read-only file system|resource busy", re.IGNORECASE
)
_MISSING = re.compile(r"no such file|cannot find|not found|directory nonexistent|/': not a directory", re.IGNORECASE)
_CREATING = re.compile(r"cannot (create|touch)|directory nonexistent", re.IGNORECASE)
_MAKING_FOLDER = re.compile(r"mkdir|makedirs|creat\w+ (\w+ )?dir(?!ectory nonexistent)", re.IGNORECASE)
_REDIRECTED = re.compile(r">\s*[\"']?([\w./~@+-]+)")
_WORD = re.compile(r"[\w./~@+-]+")
_PRIVATE_PATH = re.compile(r"(?<![\w./-])(?:/tmp|~)/[\w./~@+-]+")
_REFUSED = re.compile(r"refused|failed to connect|couldn't connect", re.IGNORECASE)
_LOCAL_PORT = re.compile(r"(?:localhost|127\.0\.0\.1|::1)\D{1,24}?(?:[\d.]+\), port )?(\d{2,5})\b")
_NO_DNS = re.compile(r"could not resolve host|name resolution|network is unreachable|EAI_AGAIN", re.IGNORECASE)
_DETACHED = re.compile(r"(?<![&>|<])&[ \t]*(?:$|\n|\w)|\bnohup\b")
_NOT_GRANTS = {"HOME", "PWD", "OLDPWD", "SHELL", "SHLVL", "TMPDIR", *MODEL_KEYS}
_MAX_LINES = 40


class Denial(NamedTuple):
    text: str
    grantable: bool = False  # a setting would lift it, so the user is told as well as the model


def explain(
    command: str,
    output: str,
    failed: bool,
    cwd: Path,
    policy: Policy,
    confined: Confinement,
    environ: Mapping[str, str],
) -> list[Denial]:
    home, errors = confined.user_home, output if failed else ""
    lines = [line[:500] for line in output.splitlines()]
    notes = [*_hidden(_REDIRECTED.sub("", command) + "\n" + errors, policy, confined)]
    for line in [line for line in lines if _UNWRITABLE.search(line)][:_MAX_LINES]:
        # An editor such as `sed -i` names only its temporary file.
        named = [path for path in _paths(command[:500], cwd) if path in confined.layout.stamps]
        paths = [*named, *_paths(line, cwd)] or [cwd]  # a new file's bare name does not look like a path
        if line.startswith("error: unable to unlink old") and "none" in map(confined.layout.access, paths):
            advice = "Run `git status`, which corrects that, and try again."
            notes.append(Denial(f"Git took a hidden file for changed. {advice}"))
        elif "could not write config" in line and "Update of config-file failed\nDeleted branch" in output:
            notes.append(Denial("The branch is deleted. Git's complaint about its read-only config does no harm."))
        else:
            is_new_folder = bool(_MAKING_FOLDER.search(f"{line} {command}"))
            notes += [note for path in paths if (note := _unwritable(path, is_new_folder, home, policy, confined))][-1:]
    redirected = {real(cwd / word) for word in _REDIRECTED.findall(command)}
    for line in [line for line in lines if failed and _MISSING.search(line)][:_MAX_LINES]:
        for path in _paths(line, cwd):
            if not _is_out_of_sight(path, confined):
                found = _in_private_home(path, home, policy, confined)
            elif path in redirected or (_CREATING.search(line) and (is_folder(path) or not os.path.lexists(path))):
                found = _outside(path, bool(_MAKING_FOLDER.search(line)), home, policy)
            else:
                found = _unseen(path, str(path), home, policy)
            notes += [found] if found else []
    if failed:
        notes += _network(lines, policy, "http_proxy" in confined.launch.env)
    variables = {*re.findall(r"\$\{?([A-Z]\w+)", command), *re.findall(r"\b[A-Z]+_\w+", errors)}
    for name in sorted(variables - confined.launch.env.keys() - _NOT_GRANTS - set(policy.env)):
        if name in environ:
            notes.append(_with_grant(f"Commands are not given ${name};", "env", name))
    notes = list(dict.fromkeys(notes))[:5]
    if policy.awaits_trust and any(note.grantable for note in notes):
        notes.append(Denial("Grants in the project's own config count only after `toprope trust`.", grantable=True))
    return notes


def leaves_something_running(command: str) -> bool:
    return bool(_DETACHED.search(re.sub(r"'[^']*'|\"[^\"]*\"|<<(?s:.*)", "", command))) and "wait" not in command


def _paths(line: str, cwd: Path) -> Iterator[Path]:
    for word in _WORD.findall(line):
        path = real(cwd / word.rstrip("."))
        if "/" in word or "." in word.rstrip(".") or os.path.lexists(path):
            yield path


def _with_grant(problem: str, kind: str, value: str | int, rule: Rule | None = None) -> Denial:
    if rule and rule.firm:
        return Denial(f"{problem} no grant lifts that.")
    written = f'"{value}"' if isinstance(value, str) else value
    return Denial(f"{problem} [sandbox] {kind} = [{written}] would grant it.", grantable=True)


def _hidden(text: str, policy: Policy, confined: Confinement) -> Iterator[Denial]:
    # A file of the same name in the private /tmp or home is not the hidden one.
    text = _PRIVATE_PATH.sub(lambda word: word[0] if within(Path(word[0]), policy.paths.workspace) else "", text)
    for path, access in confined.layout.places.items():
        name = within(path, policy.paths.workspace) if access == "none" else None
        if name and path.name in text and re.search(rf"(?<![\w.-]){re.escape(path.name)}(?![\w-]|\.\w)", text):
            rule = policy.paths.hides(path, is_folder(path))
            if rule:
                yield _with_grant(f"{name} is hidden from commands: {rule};", "read", name, rule)
            else:
                yield Denial(f"{name} is hidden from commands: it cannot be read.")


def _unwritable(path: Path, is_new_folder: bool, home: Path, policy: Policy, confined: Confinement) -> Denial | None:
    name, layout = within(path, policy.paths.workspace), confined.layout
    if name is not None and policy.mode == "plan":
        return Denial(f"In plan mode the workspace is read-only. {LEAVING_PLAN}.")
    if path in layout.pinned or (name and path in layout.places and layout.access(path) == "write"):
        return Denial(f"{name or path} cannot be moved or removed, as it holds protected or hidden paths.")
    if layout.access(path) == "write":
        return None
    if path.parent.match("objects/pack") and path in layout.places:
        return Denial("Git's existing packs are read-only, so that history can be put back. To repack, use `outside`.")
    rule = policy.paths.locks(path, is_folder(path))
    if path.parent.name == ".git" and path.name.startswith("config"):
        return Denial(
            "Git's config cannot be changed: it runs code later. Pass settings with `git -c`, or use `outside`."
        )
    if name and path in policy.paths.writable and not rule:
        return Denial(f"{name} is granted, but does not exist. Make it with `write` first.")
    if name:
        return _with_grant(f"{name} cannot be changed: {rule or 'git runs it later'};", "write", name, rule)
    return _outside(path, is_new_folder, home, policy)


def _outside(path: Path, is_new_folder: bool, home: Path, policy: Policy) -> Denial:
    """Names the smallest grant that lets the path be written, and never one of the whole home."""
    problem, rules = f"{path} is outside the workspace;", policy.paths
    if rule := rules.locks(path, is_folder(path)):
        return _with_grant(problem, "write", str(path), rule)
    if policy.mode == "plan":
        return Denial(f"{problem} in plan mode only /tmp and ~ can be written.")
    nearest = next(place for place in (path, *path.parents) if os.path.lexists(place))
    if not os.access(nearest, os.W_OK):
        return Denial(f"{problem} the user may not write there either, so no grant would help.")
    if rules.reaches(path, write=True):
        return Denial(f"{path} is granted, but what the grant names must exist first. Make it with `write`.")
    if nearest == path:
        can_be_named = is_folder(path) or within(home, path.parent) is not None
    else:
        can_be_named = is_new_folder and not looks_like_file(path)
    grant = path if can_be_named else path.parent
    if within(home, grant) is not None:
        return Denial(f"{problem} use a folder of its own, the workspace or /tmp, or else `outside`.")
    return _with_grant(problem, "write", str(grant))


def _is_out_of_sight(path: Path, confined: Confinement) -> bool:
    top = Path(*path.parts[:2])  # one that does not exist shows that this is the path of a URL
    is_private = within(path, Path(confined.launch.env["HOME"])) is not None or top.name in ("tmp", "proc", "dev", "")
    return not is_private and confined.layout.access(path) in (None, "none") and os.path.lexists(top)


def _in_private_home(path: Path, home: Path, policy: Policy, confined: Confinement) -> Denial | None:
    name = within(path, Path(confined.launch.env["HOME"]))
    if not name or not os.path.lexists(theirs := real(home / name)):
        return None
    if confined.layout.access(theirs) in ("read", "write"):
        return Denial(f"Commands have a home of their own. They find the user's ~/{name} at {theirs}.")
    return _unseen(theirs, f"~/{name}", home, policy)


def _unseen(path: Path, spelling: str, home: Path, policy: Policy) -> Denial | None:
    rule, problem = policy.paths.hides(path), f"Commands do not see the user's {spelling};"
    if rule:
        return _with_grant(problem, "read", spelling, rule)
    if not os.access(path, os.R_OK) or within(home, path) is not None:
        return None
    if policy.paths.reaches(path, write=False):
        return Denial(f"{spelling} is granted, but was not there when this command started.")
    return _with_grant(problem, "read", spelling)


def _network(lines: list[str], policy: Policy, has_proxy: bool) -> Iterator[Denial]:
    if any(map(_NO_DNS.search, lines)):
        way = (
            "only through the proxy in $HTTPS_PROXY; for ssh and the like, use `outside`" if has_proxy else "not at all"
        )
        yield Denial(f"The network is reached {way}.")
    for port in [int(port) for line in lines if _REFUSED.search(line) for port in _LOCAL_PORT.findall(line)]:
        if has_proxy and port not in policy.host_ports and sys.platform == "linux" and is_listening(port):
            problem = f"Commands have a loopback of their own. If port {port} is a service of the user's,"
            yield _with_grant(problem, "host_ports", port)
