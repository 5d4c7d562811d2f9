"""`toprope diff`."""

import argparse
import sys
from collections.abc import Sequence

from toprope.checkpoints.review.hunks import ChangedFile
from toprope.cli.past import past_session
from toprope.cli.wiring import run_loop
from toprope.display.lines import DIFF_STYLES
from toprope.display.plain import literal
from toprope.text import counted
from toprope.turns.moving import describe_landing


def main(args: argparse.Namespace) -> int:
    return run_loop(_show(args))


async def _show(args: argparse.Namespace) -> int:
    async with past_session(args, only_looking=True) as runner:
        # A landed task opens if its checkout was kept.
        if runner.project.is_task and (landing := describe_landing(runner.session.id, runner.session.read_events())):
            print(landing, file=sys.stderr)
        review = (await runner.ready()).changes.review
        diff = _stat((await review.changes()).files) if args.stat else await review.diff(binary=not sys.stdout.isatty())
    if not diff:
        print(f"Session {runner.session.id} has left no changes.", file=sys.stderr)
    elif sys.stdout.isatty() and not args.stat:
        from rich.console import Console
        from rich.text import Text

        lines = literal(diff.replace("\r\n", "\n")).splitlines()
        Console().print(
            Text("\n").join(Text(line, DIFF_STYLES.get(line[:1], "bold")) for line in lines), soft_wrap=True
        )
    else:
        sys.stdout.buffer.write(diff.encode(errors="surrogateescape"))  # exactly, so that `git apply` takes it
    return 0


def _stat(files: Sequence[ChangedFile]) -> str:
    if not files:
        return ""
    paths = [f"{file.renamed_from} => {file.path}" if file.renamed_from else file.path for file in files]
    names = [literal(path).replace("\n", "\\n") for path in paths]
    width = min(max(map(len, names)), 60)
    lines = [f"{name:{width}} | {_extent(file)}" for name, file in zip(names, files, strict=True)]
    added, removed = sum(file.added for file in files), sum(file.removed for file in files)
    return "\n".join([*lines, f"{counted(len(files), 'file')} changed, +{added} -{removed}\n"])


def _extent(file: ChangedFile) -> str:
    return "no copy" if file.withheld == "unsaved" else file.withheld or f"+{file.added} -{file.removed}"
