"""A receipt in words, worst news first: a few lines for the end of a turn, or the whole for a pull request."""

import json
from collections.abc import Iterable, Iterator, Sequence

from toprope.events.conversation import CommandRun
from toprope.events.receipt import Checked, Conclusion, Obstacle, Receipt, ReceiptCheck
from toprope.events.session import StoppedBy
from toprope.text import code, counted, shortened

_HEADLINES: dict[Conclusion, tuple[str, str]] = {
    "failing": ("failing", "The checks fail."),
    "tests_changed": ("tests changed", "The checks pass, but not with the tests as they were."),
    "unchecked": ("unchecked", "The checks have not verified this change."),
    "passed": ("passed", "The checks pass. Nothing shows that a test needs this change."),
    "proven": ("proven", "The checks pass, and fail without this change."),
    "no_change": ("no change", "This session has left no changes."),
}
STOPS: dict[StoppedBy, str] = {
    "steps": "at the step limit",
    "cost": "at the cost limit",
    "repeats": "on a repeating failure",
    "output": "at the model's output limit",
    "cancel": "when it was interrupted",
    "error": "on an error",
}
_OBSTACLES: dict[Obstacle, str] = {
    "lacks_file": "it needs a file that they lack",
    "cannot_start": "it could not start there",
    "timed_out": "it timed out there",
    "fails_anyway": "it fails on a throwaway copy for some other reason",
    "entangled": "your edits stand among the session's lines, and its failure cannot be told apart from their effect",
    "slow": "it takes over a minute; `/receipt` does it",
    "cut_short": "the run was cut short; `/receipt` does it",
}
_BLIND_SPOTS = (
    "A receipt cannot see code that special-cases a test's input, tests inside source files, or a new test file that "
    "patches the code."
)
_FEW = 5


def verdict_name(verdict: Conclusion) -> str:
    return _HEADLINES[verdict][0]


def in_brief(receipt: Receipt) -> str:
    return "\n".join([_headline(receipt), "", *(f"- {line}" for line in _findings(receipt, _FEW))]).strip()


def in_full(receipt: Receipt) -> str:
    parts = [_headline(receipt), "\n".join(f"- {line}" for line in _findings(receipt, None))]
    if checks := receipt.proof.checks:
        rows = [[check_name(c), *map(_result, (c.passed, c.with_old_tests, c.with_old_code))] for c in checks]
        parts.append(_table(["Check", "Now", "With the old tests", "With the old code"], rows))
    if files := receipt.files:
        rows = [[code(f.path), "test" if f.test else "", f"+{f.added}", f"-{f.removed}"] for f in files]
        parts.append(_table(["File", "Kind", "Added", "Removed"], rows))
    return "\n\n".join(filter(None, [*parts, _BLIND_SPOTS]))


def _headline(receipt: Receipt) -> str:
    name, meaning = _HEADLINES[receipt.proof.verdict]
    if receipt.stale:
        return f"**Receipt: stale.** Files have changed since the verdict was {name}. `/receipt` checks them again."
    if receipt.proof.verdict == "unchecked" and not receipt.proof.checks:
        meaning = "Nothing was verified: no check covers this change."
    return f"**Receipt: {name}.** {meaning}"


def _findings(receipt: Receipt, most: int | None) -> Iterator[str]:
    def listed(items: Sequence[str]) -> str:
        return ", ".join(items[:most]) + (f" and {len(items) - most} more" if most and len(items) > most else "")

    proof = receipt.proof
    if receipt.stopped_by:
        yield f"The work stopped {STOPS[receipt.stopped_by]}, so it may be half done."
    yield from filter(None, map(_bad_news, proof.checks))
    if proof.verdict == "tests_changed":
        yield f"Read the changes to {listed([code(path) for path in proof.changed_tests])}: was that meant to change?"
    if goal := receipt.goal:
        yield f"Goal, as a model judged it: {sum(each.met for each in goal)} of {len(goal)} criteria met."
        for each in goal if most is None else [each for each in goal if not each.met][:most]:
            evidence = f" Evidence: {code(each.evidence[:500])}" if each.evidence else ""
            yield f"{'Met' if each.met else 'Not met'}: {code(each.text)}{evidence}"
    if receipt.unfinished:
        yield f"Not finished, by its own plan: {listed([code(item) for item in receipt.unfinished])}."
    if refused := [code(shortened(each.action, 200)) for each in receipt.refused if each.by != "nobody"]:
        yield f"Refused: {listed(refused)}."
    if unanswered := [code(shortened(each.action, 200)) for each in receipt.refused if each.by == "nobody"]:
        yield f"Not run, since nobody was there to allow it: {listed(unanswered)}."
    if passes := [check_name(check) for check in proof.checks if check.passed and not receipt.stale]:
        yield f"Passed: {listed(passes)}."
    if proof.verdict == "unchecked" or (most is None and receipt.commands):
        runs = [f"{code(shortened(run.command, 200))} ({_exit(run)})" for run in reversed(receipt.commands)]
        yield (
            f"Run since the last change, latest first: {listed(runs)}."
            if runs
            else "Nothing ran after the last change."
        )
    if receipt.hosts:
        yield f"Reached: {listed([code(host) for host in receipt.hosts])}."
    if count := len(receipt.files) + receipt.more_files:
        added, removed = sum(file.added for file in receipt.files), sum(file.removed for file in receipt.files)
        lines, tests = "" if receipt.more_files else f", +{added} -{removed}", sum(file.test for file in receipt.files)
        of_tests = f", {tests} of them tests" if tests > 1 else ", 1 of them a test" if tests else ""
        yield f"{counted(count, 'file')} changed{of_tests}{lines}. The session has cost ${receipt.cost_usd:.2f}."
    if receipt.suggested_checks and proof.verdict == "unchecked":
        line = f"checks = {json.dumps(receipt.suggested_checks)}"
        yield f"To have every change verified, put {code(line)} in a `toprope` block in AGENTS.md."


def _bad_news(check: ReceiptCheck) -> str | None:
    if not check.passed:
        return f"{check_name(check)} {'fails' if check.passed is False else 'has not run on these files'}."
    if check.with_old_tests is False:
        return f"{check_name(check)} fails with the old tests and build files."
    return check.obstacle and f"{check_name(check)} showed nothing on the old files: {_OBSTACLES[check.obstacle]}."


def check_name(check: Checked | ReceiptCheck) -> str:
    return code(check.command) if check.folder == "." else f"{code(check.command)} in {code(check.folder)}"


def _result(passed: bool | None) -> str:
    return "not run" if passed is None else "passes" if passed else "fails"


def _exit(run: CommandRun) -> str:
    if run.by_guest:
        return "exit code not known"
    return "timed out" if run.exit_code is None else f"exit {run.exit_code}"


def _table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [heads, ["---"] * len(heads), *([cell.replace("|", "\\|") for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
