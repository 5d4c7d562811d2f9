"""The `plan` tool."""

from collections.abc import Sequence

from toprope.policy.effects import Effect
from toprope.tools.base import Outcome, PlanEntry, Scene, Tool


class PlanTool(Tool):
    """Replace your plan. The user sees it, and it survives compaction."""

    name = "plan"
    kind = "think"

    entries: tuple[PlanEntry, ...]

    def title(self, scene: Scene) -> str:
        return "Update the plan"

    def effects(self, scene: Scene) -> Sequence[Effect]:
        return ()

    async def run(self, scene: Scene) -> Outcome:
        done = sum(entry.status == "completed" for entry in self.entries)
        return Outcome(f"{done} of {len(self.entries)} done.", plan=self.entries)
