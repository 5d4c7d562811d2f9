"""The `task` tool."""

from collections.abc import Sequence

from pydantic import Field

from toprope.policy.effects import Delegate, Effect
from toprope.tools.base import Outcome, Scene, Tool


class TaskTool(Tool):
    """Give a self-contained job, such as a wide search, to a subagent. It sees only your prompt, and you get only its
    report. Several run side by side."""

    name = "task"
    kind = "think"
    side_by_side = True

    prompt: str = Field(pattern=r"\S")

    def title(self, scene: Scene) -> str:
        return f"Subagent: {self.prompt.strip().splitlines()[0]:.100}"

    def effects(self, scene: Scene) -> Sequence[Effect]:
        return (Delegate(),)

    async def run(self, scene: Scene) -> Outcome:
        return Outcome(await scene.delegate(self.prompt))
