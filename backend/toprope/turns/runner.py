"""A session's life in this process: warming up, one piece of work at a time, steering, cancelling, closing."""

import asyncio
import importlib
from collections.abc import Callable, Coroutine
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from toprope.config.settings import McpServer, Settings
from toprope.context.project import Project
from toprope.context.watch import watch_folders
from toprope.edits.journal import recover
from toprope.errors import NotFoundError, SetupError, TopropeError
from toprope.events.conversation import Steered, Withdrawn
from toprope.events.session import Chosen, Interruption
from toprope.execution.editor import Editor, Reconfigured
from toprope.models.base import Model
from toprope.session.session import Session
from toprope.session.store import OpenLog
from toprope.turns.message import Ending, UserMessage

if TYPE_CHECKING:
    from toprope.turns.turns import Turns

T = TypeVar("T")


class Runner:
    def __init__(
        self, opened: OpenLog, project: Project, editor: Editor, models: Callable[[str, Settings], Model]
    ) -> None:
        self.session = Session(opened, editor.show, project.redact)
        self.project, self.editor, self._models, self._scratch = project, editor, models, opened.scratch
        self.editor_servers: dict[str, McpServer] = {}
        self._turns: Turns | None = None
        self._loading: asyncio.Task[Turns] | None = None
        self._work: asyncio.Task[object] | None = None
        self._warming: asyncio.Task[None] | None = None
        self._preparing: asyncio.Task[None] | None = None
        self._unwatch: Callable[[], None] = lambda: None
        self._steerable, self._steering = False, asyncio.Lock()
        self._interruption: Interruption = "cancel"
        self._is_idle = asyncio.Event()
        self.recovered = recover(project.state_folder("journal"))  # notices that are yet to be said
        self.session.interrupt_calls("Toprope stopped before this call ended")
        self.session.deliver_steering()

    @property
    def settings(self) -> Settings:
        return self.project.settings(self.session.facts)

    @property
    def is_in_turn(self) -> bool:
        return self._steerable

    @property
    def is_agent_fixed(self) -> bool:
        return self.is_in_turn or self.session.facts.turn > 0

    def model(self, name: str | None = None) -> Model:
        return self._models(name or self.settings.model, self.settings)

    def choose(self, choice: Chosen) -> None:
        if self.is_agent_fixed and choice.agent not in (None, agent := self.settings.agent):
            raise SetupError(f"This session's agent is {agent}, and stays so. Start a new one for {choice.agent}.")
        self.session.record(choice)
        self.editor.show(Reconfigured())
        if self._turns:
            self._turns.executor.gate.reconsider()
        if choice.model and self._warming:  # where nothing is warmed up, the prompt follows at once
            if self._preparing:
                self._preparing.cancel()
            self._preparing = asyncio.create_task(self._prepare_model())

    def warm_up(self) -> None:
        """Does in the background, while the user types, what the first prompt would have to wait for."""
        self._warming = asyncio.create_task(self._warm_up())

    async def ready(self) -> "Turns":
        """Everything but the model: what a turn, an undo or a diff needs."""
        if not self._loading or (self._loading.done() and self._loading.exception()):
            self._loading = asyncio.create_task(self._load())
        return await asyncio.shield(self._loading)

    async def prompt(self, message: UserMessage) -> Ending:
        async def take() -> Ending:
            try:
                return await (await self.ready()).take(message, lambda: self._interruption)
            finally:
                self._steerable = False

        if self._work and self._turns and self._turns.prover.cut_short():
            await self._is_idle.wait()
        if not self._work:
            self._steerable = True
        try:
            return await self.alone(take())
        except asyncio.CancelledError:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            return Ending("cancelled", self._interruption)

    async def alone(self, work: Coroutine[None, None, T]) -> T:
        """Runs a turn, or anything else that must not overlap with one."""
        if self._work:
            work.close()
            raise TopropeError("A turn is running. Steer it, cancel it, or wait for it to end.")
        self._interruption = "cancel"  # as when the editor cancels the request itself
        self._work = task = asyncio.create_task(work)
        self._is_idle.clear()
        try:
            return await task
        finally:
            self._work, self._steerable = None, False
            self._is_idle.set()

    async def steer(self, message: UserMessage) -> None:
        """Attaching its files takes time, and may ask. It fails if the turn has ended by then."""
        async with self._steering:  # so that no later message overtakes it
            if message.links and self._steerable:
                executor = (await self.ready()).executor
                from toprope.turns.links import attach_links

                message = await attach_links(executor, message)
            self._queue(message)

    def _queue(self, message: UserMessage) -> None:
        if not self._steerable:
            raise TopropeError("No turn is running. Send it as a prompt.")
        is_held = any(hook.event == "UserPromptSubmit" for hook in self.project.setup.hooks)
        self.session.record(Steered(prompt=message.as_prompt(self.session, steering=True, local=is_held)))
        if self._turns:
            self._turns.prover.cut_short()

    def withdraw(self, newer: int) -> None:
        """Takes back the steering message that `newer` others have followed."""
        if (index := len(self.session.facts.steering) - 1 - newer) < 0:
            raise NotFoundError("The model already has that message.")
        self.session.record(Withdrawn(index=index))

    def saved_by_user(self, path: Path, data: bytes) -> None:
        if self._turns:
            self._turns.executor.services.checkpoints.saved_by_user(path, data)

    def cancel(self, cause: Interruption = "cancel") -> None:
        if self._work and not self._work.cancelling():  # a second cancel would cut the clean-up short
            self._interruption = cause
            self._work.cancel()

    async def stop_jobs(self) -> None:
        """For a process that ends with its turn."""
        sandbox = (await self.ready()).executor.services.sandbox
        jobs = sandbox.jobs()
        await sandbox.stop_jobs()
        if jobs:
            news = f"Stopped at the end of the run: {'; '.join(jobs)}"
            self.session.say(news, "warning")
            self.session.tell(news)  # for a resumed session

    async def close(self, cause: Interruption = "close") -> None:
        self.cancel(cause)
        self._unwatch()
        chores = [chore for chore in (self._warming, self._preparing, self._loading) if chore and chore.cancel()]
        await asyncio.gather(*chores, *filter(None, [self._work]), return_exceptions=True)
        try:
            if self._turns:
                await self._turns.close()
        finally:
            self.project.close()
            self.session.close()

    async def _load(self) -> "Turns":
        # The one seam between opening a session and working in it. These imports would add half to the opening.
        await asyncio.to_thread(importlib.import_module, "toprope.turns.turns")
        from toprope.turns.turns import Turns

        self._turns = self._turns or Turns(
            self.session, self.project, self.editor, self._scratch, self.model, self.editor_servers
        )
        await self._turns.open()
        while self.recovered:
            self.session.say(self.recovered.pop(0), "warning")
        return self._turns

    async def _warm_up(self) -> None:
        self._on_change()
        with suppress(TopropeError, OSError):  # the first prompt meets the same fault, and reports it
            await (await self.ready()).warm_up()
        self._unwatch = watch_folders(self.project.watched, self._on_change)

    async def _prepare_model(self) -> None:
        with suppress(TopropeError, OSError):  # the next prompt meets the same fault, and reports it
            await (await self.ready()).prepare_model()

    def _on_change(self) -> None:
        self.project.stale = True
        if not self._work:  # a running turn reloads between its calls
            with suppress(TopropeError):  # the next prompt says what is wrong
                self.project.reload()
            self.editor.show(Reconfigured())
