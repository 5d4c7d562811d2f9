"""Opening an earlier session from the command line."""

import argparse
import sys
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from toprope.cli.local import LocalEditor
from toprope.cli.views import LinesView
from toprope.cli.wiring import build_host
from toprope.display.plain import inert
from toprope.execution.editor import Editor
from toprope.session.log import read_summary
from toprope.turns.host import Host
from toprope.turns.runner import Runner
from toprope.workspace.worktree import Worktree


def reopen(host: Host, session_id: str | None, editor: Editor, *, copy_in: Path | None = None) -> Runner:
    """With no id, this folder's last session. One whose folder is gone is taken to have moved here."""
    here = Path.cwd()
    summary = read_summary(host.store.find(session_id or host.store.latest(here)))
    worktree = Worktree.around(host.folders, Path(summary.workspace))
    if worktree and worktree.root.is_dir() and not worktree.repository.is_dir():
        worktree.reattach(host.folders, here)
        _note(f"The repository has moved from {worktree.repository}. Trust does not move with a folder.")
    return host.open(summary.id, lambda _: editor, here=here, copy_in=copy_in, on_move=None if copy_in else _note)


@asynccontextmanager
async def past_session(args: argparse.Namespace, *, only_looking: bool) -> AsyncIterator[Runner]:
    host, editor = build_host(args), LocalEditor()
    # Opening a session may add to its log, which has one writer. So looking is done on a copy.
    with tempfile.TemporaryDirectory() as folder:
        try:
            runner = reopen(host, args.id, editor, copy_in=Path(folder) if only_looking else None)
            editor.view = None if only_looking else LinesView(runner.project.workspace)
            if only_looking:  # the files have changed all the same, and the copy's log is not kept
                for notice in runner.recovered:
                    _note(notice)
            if not only_looking and (root := host.folders.worktree_root(runner.project.workspace)):
                _note(f"This changes the files in the worktree {root}. Its branch follows when the run is resumed.")
            yield runner
        finally:
            await host.close()


def _note(text: str) -> None:
    print(inert(text), file=sys.stderr)
