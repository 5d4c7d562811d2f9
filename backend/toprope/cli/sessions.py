"""`toprope sessions`."""

import argparse
import json
import os
import sys
import time
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from toprope.config.folders import Folders
from toprope.display.plain import inert
from toprope.errors import SetupError, TopropeError
from toprope.events.receipt import Conclusion
from toprope.proof.wording import STOPS, verdict_name
from toprope.session.log import Summary
from toprope.session.store import Store
from toprope.system.locks import InUseError
from toprope.tasks.deleting import delete_session
from toprope.tasks.folder import TaskFolder
from toprope.tasks.status import status_of
from toprope.workspace.worktree import Worktree


def main(args: argparse.Namespace) -> int:
    folders = Folders.find(os.environ)
    store = Store(folders)
    if (args.action == "delete") != bool(args.ids):
        raise SetupError("Ids go with `delete`, which needs at least one: toprope sessions delete ID")
    if args.action == "delete":
        for session_id in args.ids:
            delete_session(folders, session_id)
            print(f"Deleted {session_id}.")
        return 0
    summaries, problems = store.summaries() if args.all else store.started_in(Path.cwd())
    for problem in problems:
        print(f"toprope: {problem}", file=sys.stderr)
    if args.action == "prune":
        _prune(folders, summaries, args.days)
    else:
        _list([summary for summary in summaries if summary.title], folders, args)
    return 0


def _list(summaries: list[Summary], folders: Folders, args: argparse.Namespace) -> None:
    if not summaries and not args.json:
        print("There are no sessions." if args.all else "There are no sessions in this folder. --all lists every one.")
    for summary in summaries:
        conclusion = _verdict(summary, folders)
        when = datetime.fromtimestamp(summary.updated, UTC)
        if args.json:
            fields = {"sessionId": summary.id, "cwd": summary.workspace, "title": summary.title}
            outcome = {"costUsd": summary.cost_usd, "verdict": conclusion, "stoppedBy": summary.stopped_by}
            print(json.dumps({**fields, "updatedAt": when.isoformat(timespec="seconds"), **outcome}))
        else:
            cost, where = f"${summary.cost_usd:.2f}", _whereabouts(summary, folders, with_folder=args.all)
            verdict = verdict_name(conclusion) if conclusion else ""
            title = f"{summary.title}  (stopped {STOPS[summary.stopped_by]})" if summary.stopped_by else summary.title
            print(inert(f"{summary.id}  {when.astimezone():%Y-%m-%d %H:%M}  {cost:>7}  {verdict:<13}  {title}{where}"))


def _verdict(summary: Summary, folders: Folders) -> Conclusion | None:
    """A task's is the one that `toprope task` lists, which outlasts the merge at its landing."""
    if folders.task_root(Path(summary.workspace)):
        with suppress(TopropeError, OSError):
            return status_of(TaskFolder(folders, summary.id)).verdict
    return summary.verdict


def _whereabouts(summary: Summary, folders: Folders, *, with_folder: bool) -> str:
    workspace = Path(summary.workspace)
    origin = folders.origin_of(workspace)
    notes = [str(origin)] if with_folder else []
    worktree = Worktree.around(folders, workspace)
    if folders.task_root(workspace):
        notes.append("task")
    elif worktree and not workspace.is_dir():
        notes.append(f"worktree {worktree.branch}, removed")
    elif not (worktree.repository if worktree else workspace).is_dir():
        notes.append(f"gone: if it was moved, run `toprope run --resume {summary.id} TASK` in its new place")
    elif worktree:
        notes.append(f"worktree {worktree.branch}")
    return f"  ({'; '.join(notes)})" if notes else ""


def _prune(folders: Folders, summaries: list[Summary], days: float) -> None:
    deleted = 0
    for summary in summaries:
        if not summary.title or summary.updated < time.time() - days * 86400:
            try:
                delete_session(folders, summary.id)
            except InUseError:
                continue
            deleted += 1
    print(f"Deleted {deleted} of {len(summaries)} sessions: those never used, or idle for {days:g} days.")
