"""A command that has been started, in the foreground or as a job, and what the model is told of it."""

from dataclasses import dataclass, field
from pathlib import Path

from toprope.policy.paths import within
from toprope.policy.policy import Policy
from toprope.sandbox.confinement.boundary import Confinement
from toprope.sandbox.process.output import MAX_NOTES, Output
from toprope.sandbox.process.shell import Shell
from toprope.text import shortened

_REMEMBERED = 100_000  # characters


@dataclass(frozen=True)
class Finished:
    exit_code: int | None  # None if it was stopped, or runs on as a job
    output: str


@dataclass(eq=False)
class StartedCommand:
    text: str
    cwd: Path
    policy: Policy
    confined: Confinement | None  # None for a bare command
    shell: Shell
    output: Output
    notes: list[str] = field(default_factory=list)
    mentioned: set[str] = field(default_factory=set)
    earlier_output: str = ""  # the end of what has been reported
    awaited: set[str] = field(default_factory=set)  # the lines that were waited for, and came

    @property
    def is_running(self) -> bool:
        return not self.shell.ended.is_set()

    @property
    def summary(self) -> str:
        return shortened(" ".join(self.text.split()), 100)

    def report(self, output: str, exit_code: int | None, status: str = "") -> Finished:
        """The output, and after it the notes since the last report."""
        self.earlier_output = (self.earlier_output + output)[-_REMEMBERED:]
        lines, room = [], MAX_NOTES - 300
        for note in (notes := dict.fromkeys(self.notes)):
            if (room := room - len(note) - 3) > 0:
                lines.append(note)
        if len(lines) < len(notes):
            lines.append(f"And {len(notes) - len(lines)} more notes.")
        self.notes.clear()
        told = "\n".join(f"[{line}]" for line in (*lines, status) if line)
        return Finished(exit_code, f"{output.rstrip()}\n{told}".lstrip("\n") if told else output)

    def wider_than(self, policy: Policy, now: Confinement | None) -> str | None:
        """What this command may still do that one started now could not."""
        if not now:
            return None
        if not self.confined:
            return "runs outside the sandbox" if self.policy.mode == "unconfined" else None
        if dropped := set(self.policy.env) - set(policy.env):
            return f"still has ${min(dropped)}"
        then = self.confined.layout
        for path in (*then.places, *now.layout.places):
            before, after = then.access(path), now.layout.access(path)
            # A mount goes with its file, so a file that the user has replaced is open again.
            if (old := then.stamps.get(path)) and (new := now.layout.stamps.get(path)) and old[0] != new[0]:
                before = then.access(path.parent)
            name = within(path, policy.paths.workspace)
            if path.exists() and _RANK[before] > _RANK[after]:
                return f"can still {before} {str(path) if name is None else name or 'the workspace'}"
        return None


_RANK = {None: 0, "none": 0, "read": 1, "write": 2}
