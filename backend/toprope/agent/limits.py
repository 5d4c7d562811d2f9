"""Why a turn stops before the model is done: its ceilings, and failures that repeat."""

from collections import Counter

from toprope.config.settings import Limits
from toprope.markdown import code

MAX_REPEATS = 6


class Budget:
    """The steps and the money of one prompt, which its subagents share."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self.steps = 0
        self.cost_usd = 0.0

    @property
    def out_of_money(self) -> bool:
        return self.cost_usd >= self._limits.max_cost_usd

    def exceeded(self) -> str | None:
        if self.out_of_money:
            return (
                f"Stopped at the cost limit: this prompt has used ${self.cost_usd:.2f} of "
                f"${self._limits.max_cost_usd:.2f}. Send another prompt to go on, or raise [limits] max_cost_usd."
            )
        if self.steps >= self._limits.max_steps:
            return (
                f"Stopped at the step limit of {self._limits.max_steps}. "
                "Send another prompt to go on, or raise [limits] max_steps."
            )
        return None


class Repeats:
    """Counts each failing call since files last changed, which catches cycles of any length too."""

    def __init__(self) -> None:
        self._failures: Counter[str] = Counter()
        self._tried: set[str] = set()
        self._stuck: str | None = None

    def note(self, call: str, title: str, *, failed: bool, changed_files: bool) -> int:
        """Returns how often this call has failed by now."""
        # A failing command that rewrites its own log each time is making no progress.
        if changed_files and not (failed and call in self._tried):
            self._failures.clear()
        if not failed:
            self._failures.pop(call, None)
            return 0
        self._tried.add(call)
        self._failures[call] += 1
        if self._failures[call] >= MAX_REPEATS:
            self._stuck = title
        return self._failures[call]

    def exceeded(self) -> str | None:
        if not self._stuck:
            return None
        return (
            f"Stopped on a repeating failure: {code(self._stuck)} failed {MAX_REPEATS} times with no change in between."
        )
