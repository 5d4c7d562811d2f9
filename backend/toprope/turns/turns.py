"""A session's prompts, each from its arrival to its end."""

import asyncio
import importlib
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import aclosing, asynccontextmanager, suppress
from functools import partial
from pathlib import Path

from toprope.agent.agent import Agent
from toprope.agent.loop import drive
from toprope.config.settings import OWN_AGENT, McpServer
from toprope.context.first_look import FirstLook
from toprope.context.project import Project
from toprope.context.prompts import prompt
from toprope.errors import SetupError, TopropeError, describe_failure
from toprope.events.guest import Hosted
from toprope.events.receipt import Checked, Receipt
from toprope.events.session import Interruption, Titled, TurnEnded
from toprope.execution.editor import Editor, Reconfigured, Status
from toprope.execution.executor import Executor
from toprope.models.base import Model
from toprope.policy.wording import describe_interruption
from toprope.proof.prover import Prover
from toprope.proof.receipt import make_receipt
from toprope.proof.staleness import standing_checks
from toprope.sandbox.probe import why_no_sandbox
from toprope.session.ceilings import Ceilings
from toprope.session.session import Session
from toprope.setups.unused import Unused
from toprope.turns import reports, slash
from toprope.turns.finish import Driver, Finish
from toprope.turns.goal import GoalRounds, plan_goal
from toprope.turns.links import attach_links
from toprope.turns.message import Ending, UserMessage
from toprope.turns.take_back import TakeBack

_FIRST_CHECKPOINT_DELAY = 0.1  # seconds: it then overlaps with the model's thinking, and not with our request


class Turns:
    def __init__(
        self,
        session: Session,
        project: Project,
        editor: Editor,
        scratch: Path,
        model: Callable[[str | None], Model],
        editor_servers: Mapping[str, McpServer],
    ) -> None:
        self.executor = Executor(session, project, editor, scratch)
        self.changes, self.prover = TakeBack(self.executor), Prover(self.executor)
        self._session, self._project, self._model, self._editor_servers = session, project, model, editor_servers
        self._windows: dict[str, int] = {}
        in_worktree = project.folders.worktree_root(project.workspace) is not None
        self._first_look = FirstLook(project.workspace, in_worktree=in_worktree)
        self._named_unused: set[Unused] = set()
        self._exports: set[asyncio.Task[None]] = set()

    async def open(self) -> None:
        self._project.no_sandbox = await asyncio.to_thread(why_no_sandbox, self._project.workspace)
        await self.executor.services.checkpoints.recover()
        await self.changes.review.open()

    async def warm_up(self) -> None:
        self._first_look.start()
        await self.prepare_model()
        await self._project.sync()
        _ = self._new_agent().toolbox  # the tools' schemas are made once, and kept
        await self.executor.services.sandbox.warm(self.executor.gate.policy())

    async def prepare_model(self) -> None:
        if self.executor.settings.agent != OWN_AGENT:
            await _load_hosting()
        elif not self.executor.settings.model.startswith("local"):  # no download starts unasked
            await self._model(None).prepare(lambda text: self.executor.editor.show(Status(text)))
            self.executor.editor.show(Reconfigured())

    async def take(self, message: UserMessage, interruption: Callable[[], Interruption]) -> Ending:
        """`interruption` says what cancelled the turn, once something has."""
        session, why = self._session, "the turn failed"
        first, ended = session.length, TurnEnded(stop="failed", stopped_by="error")
        try:
            self._project.reload()
            if self._project.may_import and self.executor.services.checkpoints.ledger.last_watch:
                await self._project.tree.refresh()  # it knows in which folders a change has a known author
            self._project.imports.forget()
            context = slash.SlashContext(self.executor, self.changes, self.prover, self._new_agent, self._start_agent)
            request = await slash.dispatch(context, message)
            ending = await self._work_on(request) if request else Ending("end_turn")
            ended = TurnEnded(stop=ending.stop, stopped_by=ending.stopped_by)
            return ending
        except asyncio.CancelledError:
            ended = TurnEnded(stop="cancelled", stopped_by=interruption())
            why = describe_interruption(interruption())
            await self.executor.services.sandbox.stop_jobs()
            raise
        except Exception as error:
            ended = TurnEnded(stop="failed", stopped_by="error", error=session.redact(describe_failure(error)))
            raise
        finally:
            with suppress(TopropeError):  # if the log has failed, that failure is already on its way to the user
                session.interrupt_calls(why)
                session.deliver_steering()
                session.record(ended)
                if self.executor.settings.telemetry:
                    self._exports.add(export := asyncio.create_task(self._export(first)))
                    export.add_done_callback(self._exports.discard)

    def warn_of_no_sandbox(self) -> None:
        if (problem := self._project.no_sandbox) and self.executor.settings.mode != "unconfined":
            self._session.warn_once(f"There is no sandbox here, so every command will ask. {problem}")

    async def standing_checks(self, turn: int | None) -> tuple[list[Checked], list[Checked]]:
        await self._catch_up()
        return await standing_checks(self.executor, turn)

    async def receipt(self, limit: int | None = None) -> Receipt:
        await self._catch_up()
        return await make_receipt(self.executor, self.changes.review, limit=limit)

    async def close(self) -> None:
        await asyncio.gather(*self._exports, return_exceptions=True)
        await self.executor.services.close()

    async def _catch_up(self) -> None:
        with suppress(SetupError):  # the next prompt says what is wrong with the rules
            await self._project.sync(by_agent=self.executor.is_acting)

    async def _work_on(self, message: UserMessage) -> Ending:
        if self._project.has_synced:  # if not, deep rules are read as they are needed
            await self._project.sync_rules()
        self.executor.services.sandbox.is_one_run = message.demands.is_unattended
        agent = self._new_agent()  # under a guest, it only plans and tests a goal
        agent.is_unattended, agent.patience = message.demands.is_unattended, message.demands.patience
        async with self._driver(agent) as driver:
            return await self._drive(driver, agent, message)

    @asynccontextmanager
    async def _driver(self, agent: Agent) -> AsyncIterator[Driver]:
        if self.executor.settings.agent == OWN_AGENT:
            yield partial(drive, await self._prepared(agent))
            return
        await _load_hosting()
        from toprope.hosting.driver import GuestDriver, admit_guest

        program = await admit_guest(self.executor)
        async with aclosing(GuestDriver(self.executor, program, agent.ceilings, agent.patience)) as guest:
            await guest.prepare(has_servers=bool(self.executor.settings.mcp or self._editor_servers))
            yield guest.drive

    async def _drive(self, driver: Driver, agent: Agent, message: UserMessage) -> Ending:
        if halt := await self.executor.hooks.before_prompt(message.text):
            self._session.say(halt.text, "failure")
            return Ending(halt.stop, halt.by)
        await self._begin(await attach_links(self.executor, message), agent.model.caveat)
        start_checkpoints = self.executor.services.checkpoints.start
        timer = asyncio.get_running_loop().call_later(_FIRST_CHECKPOINT_DELAY, start_checkpoints)
        finish = Finish(
            self.executor, self.changes.review, self.prover, message.demands, GoalRounds(agent, self.changes.review)
        )
        try:
            await self.executor.mind_jobs()
            if message.demands.goal and (halt := await plan_goal(agent, message.demands.goal)):
                return await finish.end(halt)
            return await finish.work_until_done(driver)
        except (asyncio.CancelledError, TopropeError) as error:
            with suppress(TopropeError):
                await finish.write_receipt("error" if isinstance(error, TopropeError) else "cancel")
            raise
        finally:
            timer.cancel()
            await self.executor.hooks.settle()
            await self.executor.mind_jobs(in_turn=False)

    async def _start_agent(self) -> Agent:
        return await self._prepared(self._new_agent())

    def _new_agent(self) -> Agent:
        settings = self.executor.settings
        ceilings, subagent_model = (
            Ceilings(settings.limits, self._session.facts),
            partial(self._model, settings.subagent_model),
        )
        return Agent(self.executor, self._model(None), ceilings, self._windows, self._first_look, subagent_model)

    async def _prepared(self, agent: Agent) -> Agent:
        await agent.prepare()
        self.executor.editor.show(Reconfigured())  # the model's levels of effort are known by now
        from_project = self._project.config.project_servers
        await self.executor.services.mcp_servers.connect(self.executor.settings.mcp, from_project, self._editor_servers)
        return agent

    async def _begin(self, message: UserMessage, caveat: str | None) -> None:
        session, project = self._session, self._project
        session.interrupt_calls("the turn failed")
        if not session.facts.turn and (name := self.executor.settings.agent) != OWN_AGENT:
            session.record(Hosted(name=name))
            self.executor.editor.show(Reconfigured())  # no other can be chosen now
        if not session.conversation().prompts:
            session.tell(await self._first_look.describe(project.paths))
        if message.demands.is_unattended:
            session.tell(prompt("unattended"))
        await self.changes.tell_of_rewind()
        session.record(message.as_prompt(session))
        self.executor.hooks.tell_context()
        if not session.facts.title:
            session.record(Titled(title=message.title(session.redact)))
        if caveat:
            session.say(caveat, "warning")
        for notice in (*project.notices, *reports.unused_notice(project, self._named_unused)):
            session.warn_once(notice)
        self.warn_of_no_sandbox()

    async def _export(self, first: int) -> None:
        try:
            telemetry = await asyncio.to_thread(importlib.import_module, "toprope.session.telemetry")
        except ImportError:
            self._session.warn_once(
                '`telemetry = true` needs an extra: pip install ".[otel]" in a checkout of Toprope.'
            )
        else:
            await asyncio.to_thread(telemetry.export_turn, self._session.id, self._session.entries_after(first))


async def _load_hosting() -> None:
    """Only a hosted session pays for these imports."""
    await asyncio.to_thread(importlib.import_module, "toprope.hosting.driver")
