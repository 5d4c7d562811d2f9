"""The commands and flags of `toprope`."""

import argparse
import math
import os
from collections.abc import Callable

from toprope import __version__


def with_command(argv: list[str]) -> list[str]:
    """With no command, it is `chat`."""
    has_command = argv and (not argv[0].startswith("-") or argv[0] == "-h" or argv[0].startswith(("--h", "--v")))
    return argv if has_command else ["chat", *argv]


def parse_arguments(argv: list[str]) -> argparse.Namespace:
    parser = build_parser()
    args = parser.parse_args(with_command(argv))
    if args.command == "chat" and not (os.isatty(0) and os.isatty(1)):
        parser.error("a conversation needs a terminal. For a script, use `toprope run TASK`")
    return args


def _positive(kind: Callable[[str], float]) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not 0 < (value := kind(text)) < math.inf:
            raise argparse.ArgumentTypeError("it must be more than 0")
        return value

    return number


def _command(text: str) -> str:
    if not text.strip():
        raise argparse.ArgumentTypeError('it is empty. Give a command, as in: --check "make test"')
    return text


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="toprope", description="A coding agent that you can leave alone.")
    parser.add_argument("--version", action="version", version=f"toprope {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def add(name: str, about: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=about, description=about)

    def add_with_session(name: str, about: str) -> argparse.ArgumentParser:
        command = add(name, about)
        command.add_argument("id", nargs="?", metavar="ID", help="default: this folder's last session")
        return command

    chat = add("chat", "have a conversation in the current folder (the default)")
    _add_resuming(chat)
    _add_choices(chat)
    _add_session_flags(chat)

    run = add("run", "do one turn in the current folder, and exit")
    _add_request(run)
    where = _add_resuming(run)
    where.add_argument("--worktree", action="store_true", help="work on a new branch in a disposable git worktree")
    _add_task_verbs(add("task", "start work that goes on without you, and land it later"))

    acp = add("acp", "serve the Agent Client Protocol on stdio, for editors and scripts")
    acp.add_argument("action", nargs="?", choices=["login"], help="what an editor appends to log you in")
    _add_choices(acp)
    lsp = add("lsp", "serve the same methods in LSP's framing, for the VS Code panel")
    lsp.add_argument("--stdio", action="store_true", help="accepted because LSP clients pass it; it is the only way")
    _add_choices(lsp)

    sessions = add("sessions", "list, delete and prune sessions")
    sessions.add_argument("action", nargs="?", choices=["list", "delete", "prune"], default="list")
    sessions.add_argument("ids", nargs="*", metavar="ID", help="the sessions to delete")
    sessions.add_argument("--all", action="store_true", help="of every folder, not only this one")
    sessions.add_argument("--days", type=_positive(float), default=30, help="prune those idle this long (default: 30)")
    sessions.add_argument("--json", action="store_true", help="list one session a line as JSON")

    diff = add_with_session("diff", "show what a session changed")
    diff.add_argument("--stat", action="store_true", help="list the files, with the lines added and removed")
    undo = add_with_session("undo", "take back a session's last change")
    undo.add_argument("--git", action="store_true", help="also put back branches, the stash and the index")

    receipt = add_with_session("receipt", "show what the checks proved about a session's changes")
    form = receipt.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true")
    form.add_argument("--markdown", action="store_true", help="for a pull request")
    log = add_with_session("log", "print a session's audit trail")
    log.add_argument("--json", action="store_true", help="print one event a line")
    log.add_argument("--verify", action="store_true", help="check that the log is undamaged")

    add("audit", "test this machine's configuration").add_argument("--json", action="store_true")
    doctor = add("doctor", "try the model, the sandbox and git for real, and say what to mend")
    doctor.add_argument("--json", action="store_true")
    _add_model_choices(doctor)
    trust = add("trust", "show what this project's config would grant, and trust the workspace")
    trust.add_argument("--yes", action="store_true", help="do not ask")
    trust.add_argument("--revoke", action="store_true", help="stop trusting it")
    login = add("login", "store an API key, or a login to an MCP server, in the system keyring")
    logout = add("logout", "remove an API key, or a login to an MCP server, from the system keyring")
    for command in (login, logout):
        command.add_argument("provider", nargs="?", default="anthropic", help="such as anthropic, openai, or mcp:NAME")
    completion = add("completion", "print the script with which a shell completes commands and flags")
    completion.add_argument("shell", choices=["bash", "zsh", "fish", "powershell"])
    return parser


def _add_model_choices(command: argparse.ArgumentParser) -> None:
    command.add_argument("--agent", metavar="NAME", help="host another agent: claude, codex, goose, opencode")
    command.add_argument("--model", help="such as claude-sonnet-5-6, openai:NAME, ollama:NAME, local, replay:FILE")
    command.add_argument("--effort", choices=["low", "medium", "high", "xhigh", "max"])


def _add_choices(command: argparse.ArgumentParser) -> None:
    command.add_argument("--mode", choices=["plan", "ask", "auto", "no-shell", "unconfined"])
    _add_model_choices(command)
    command.add_argument("--max-steps", type=_positive(int), metavar="N", help="stop a turn after this many steps")
    command.add_argument("--max-cost", type=_positive(float), metavar="USD", help="stop a turn at this cost")


def _add_session_flags(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--check", action="append", type=_command, default=[], metavar="CMD", help="add a check to the session"
    )
    command.add_argument(
        "--allow", action="append", default=[], metavar="NAME", help="allow HOST, HOST:PORT or SERVER/TOOL for this run"
    )


def _add_resuming(command: argparse.ArgumentParser) -> argparse._MutuallyExclusiveGroup:
    where = command.add_mutually_exclusive_group()
    where.add_argument("--continue", dest="latest", action="store_true", help="go on with this folder's last session")
    where.add_argument("--resume", metavar="ID", help="go on with this session")
    return where


def _add_request(command: argparse.ArgumentParser, *, json: str = "", quiet: str = "") -> None:
    """What `run` and `task start` share. They differ in what `--json` and `--quiet` print."""
    command.add_argument("task", metavar="TASK", help="what to do, or - to read it from stdin")
    _add_output_flags(command, json, quiet)
    command.add_argument("--output-schema", metavar="FILE", help="exit 1 unless the answer fits this JSON Schema")
    command.add_argument(
        "--attach", action="append", default=[], metavar="FILE", help="add text (400 KB in all) or an image; - is stdin"
    )
    command.add_argument("--require", choices=["passed", "proven"], help="exit 3 unless the receipt has this verdict")
    command.add_argument("--goal", action="store_true", help="work until an independent tester agrees that it is done")
    _add_session_flags(command)
    _add_choices(command)


def _add_output_flags(command: argparse.ArgumentParser, json: str = "", quiet: str = "") -> None:
    command.add_argument("--json", action="store_true", help=json or "print each update as a line of JSON")
    command.add_argument(
        "--quiet", action="store_true", help=quiet or "print only the answer; with --json, only the last line"
    )


def _add_task_verbs(task: argparse.ArgumentParser) -> None:
    verbs = task.add_subparsers(dest="verb", metavar="VERB")

    def add(name: str, about: str) -> argparse.ArgumentParser:
        verb = verbs.add_parser(name, help=about, description=about)
        if name not in ("start", "list"):
            verb.add_argument("id", metavar="ID", help="the task's id, or its first characters")
        if name not in ("start", "watch"):
            verb.add_argument("--json", action="store_true", default=argparse.SUPPRESS, help="print JSON")
        return verb

    every = "add the landed tasks, and those of other repositories"
    task.add_argument("--all", action="store_true", help=every)
    task.add_argument("--json", action="store_true", help="list one task a line as JSON")
    _add_request(add("start", "start a task from the last commit"), json='print {"id": ...}', quiet="print only its id")
    listing = add("list", "list the tasks, those that wait for you first (the default)")
    listing.add_argument("--all", action="store_true", default=argparse.SUPPRESS, help=every)
    _add_output_flags(add("watch", "follow a task until it no longer runs"))
    add("tell", "steer a task, or start its next turn").add_argument("text", metavar="TEXT", help="or - for stdin")
    answer = add("answer", "answer a task's questions, and let it go on")
    answer.add_argument("answer", choices=["yes", "no"], type=str.lower)
    answer.add_argument("number", nargs="?", type=int, metavar="N", help="answer only this question")
    add("stop", "end a task's turn")
    land = add("land", "merge a task into the current branch, if the checks pass on the result")
    land.add_argument("--force", action="store_true", help="though it is unfinished, failing or has changed tests")
    add("drop", "remove a task and its checkout").add_argument("--force", action="store_true", help="do not ask")
