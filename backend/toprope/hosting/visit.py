"""One life of the guest's process: started, given its session and one prompt, and ended."""

import asyncio
from typing import Literal, NoReturn

from pydantic import Field

from toprope import __version__
from toprope.errors import TopropeError
from toprope.events.guest import Handed
from toprope.events.messages import Content, Text
from toprope.execution.executor import Executor
from toprope.hosting.client import LONGEST_MESSAGE, GuestClient, GuestError, GuestGoneError
from toprope.hosting.gateway.gateway import Gateway
from toprope.hosting.program import GuestProgram
from toprope.hosting.steps import Steps
from toprope.session.ceilings import Halt
from toprope.system.uncancelled import to_the_end
from toprope.text import fenced
from toprope_protocol.base import Empty, Wire

_GRACE = 3  # seconds for a guest that has finished to save its session and exit
_TICK = 0.25
_HELLO = {"protocolVersion": 1, "clientCapabilities": {}, "clientInfo": {"name": "toprope", "version": __version__}}


class _PromptCapabilities(Wire):
    image: bool = False


class _Capabilities(Wire):
    load_session: bool = False
    prompt_capabilities: _PromptCapabilities = Field(default_factory=_PromptCapabilities)


class _Initialized(Wire):
    protocol_version: Literal[1]
    agent_capabilities: _Capabilities = Field(default_factory=_Capabilities)


class _Created(Wire):
    session_id: str = Field(pattern=r"^[ -~]{1,200}$")


class _Stopped(Wire):
    stop_reason: Literal["end_turn", "max_tokens", "max_turn_requests", "refusal", "cancelled"]


class Visit:
    def __init__(self, executor: Executor, program: GuestProgram, steps: Steps, gateway: Gateway) -> None:
        self._executor, self._session, self._profile = executor, executor.session, program.profile
        self._program, self._resident, self._steps, self._gateway = program, steps.resident, steps, gateway
        self._client: GuestClient | None = None
        self._is_prompted = self._has_finished = False
        self._unlogged: list[Handed] = []

    async def run(self) -> Halt | None:
        """Nothing of the guest is left afterwards, and all that it changed is in a checkpoint."""
        tasks = [asyncio.create_task(work) for work in (self._converse(), self._watch(), self._gateway.interruption())]
        try:
            try:
                await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
                halt = next(task for task in reversed(tasks) if task.done()).result()
            finally:
                await to_the_end(self._end(tasks))
        except GuestError as error:
            raise self._gateway.failure or self._explained(error) from error
        return halt

    async def _converse(self) -> Halt | None:
        client = await self._start()
        can = (await client.request("initialize", _HELLO, _Initialized)).agent_capabilities
        if not can.load_session:
            raise GuestError("cannot be hosted: it does not offer `loadSession`, which restarting it needs.")
        session_id = await self._open_session(client)
        if self._profile.mode:
            await client.request("session/set_mode", {"sessionId": session_id, "modeId": self._profile.mode}, Empty)
        guest = self._session.facts.guest
        prompt = [self._block(block, can.prompt_capabilities) for block in guest.next_prompt()]
        self._unlogged = [Handed(guest_session=session_id, blocks=guest.owed_blocks)]
        self._gateway.on_reply = self._note_reply
        self._is_prompted = self._steps.reports.is_listening = True
        stopped = await client.request("session/prompt", {"sessionId": session_id, "prompt": prompt}, _Stopped)
        self._has_finished = True
        if halt := self._gateway.conclusion():
            return halt
        if stopped.stop_reason != "end_turn":
            raise GuestError(f"stopped before it was done, for a reason of its own ({stopped.stop_reason}).")
        if not self._gateway.has_stepped:
            said = self._steps.reports.words.strip()
            raise GuestError(
                "ended its turn without asking the model." + (f" It said:\n{fenced(said)}" if said else "")
            )
        return None

    def _note_reply(self) -> None:
        """Only a reply shows that the guest has kept the prompt. Until then it is owed, and is sent again."""
        if self._unlogged:
            self._session.record(self._unlogged.pop())
        if self._client:
            self._client.note_progress()

    async def _start(self) -> GuestClient:
        policy = self._program.confine(self._executor.gate.policy())
        address = f"http://127.0.0.1:{(await self._resident.listen(self._gateway.serve)).port}"
        folder = f"{self._resident.home}/.toprope-guests/{self._session.id}"
        script = self._program.script(policy, gateway=address, key=self._gateway.key, folder=folder)
        self._client = GuestClient(
            await self._resident.start(script, policy, LONGEST_MESSAGE), self._steps.reports.take
        )
        await self._executor.mind_jobs()
        return self._client

    async def _open_session(self, client: GuestClient) -> str:
        params = {"cwd": str(self._executor.project.workspace), "mcpServers": [], "_meta": self._profile.meta}
        if not (known := self._session.facts.guest.session):
            return (await client.request("session/new", params, _Created)).session_id
        try:
            await client.request("session/load", {**params, "sessionId": known}, Empty)
        except GuestGoneError:
            raise
        except GuestError as error:
            raise GuestError(f"{error} Its conversation cannot go on without that, so start a new session.") from error
        return known

    def _block(self, block: Content, can: _PromptCapabilities) -> dict[str, str]:
        if isinstance(block, Text):
            return {"type": "text", "text": block.text}
        if can.image:
            return {"type": "image", "mimeType": block.media_type, "data": block.data}
        self._session.warn_once(f"{self._profile.title} takes no images, so it was given the prompt without them.")
        return {"type": "text", "text": "[An image was left out here.]"}

    async def _watch(self) -> NoReturn:
        """Only a step is a sign of life. The clock stands still while the model or the user is being waited for."""
        clock = self._executor.services.sandbox.clock
        seen, since = self._gateway.exchanges, clock()
        while True:
            await asyncio.sleep(_TICK)
            if self._gateway.is_waiting_for_model or seen != self._gateway.exchanges:
                seen, since = self._gateway.exchanges, clock()
            key = "call_timeout" if self._steps.running else "timeout"
            if clock() - since > (limit := getattr(self._profile, key)):
                what = "did not finish a call" if self._steps.running else "neither asked the model nor finished"
                raise GuestError(
                    f"{what if self._is_prompted else 'did not get ready'} within {limit:g} s, and was stopped. "
                    f"`{key}` in [agents.{self._program.name}] gives it longer."
                )

    async def _end(self, tasks: list[asyncio.Task[Halt | None]]) -> None:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        try:
            await self._gateway.close()
            if self._client and self._has_finished:
                self._client.hang_up()
            await self._resident.end(_GRACE if self._has_finished else 0)
        finally:
            await self._steps.stop_watching()
        await self._executor.mind_jobs()
        self._steps.settle_reported()
        if (command := self._resident.command) and command.notes:
            self._session.tell("\n".join(command.notes))

    def _explained(self, error: GuestError) -> TopropeError:
        text = f"{self._profile.title} {error}"
        if command := self._resident.command:
            if isinstance(error, GuestGoneError):
                text += f", with exit code {command.shell.exit_code}."
            if errors := command.output.newest().strip():
                text += f"\nThe end of its stderr:\n{fenced(errors)}"
        return TopropeError(self._session.redact(text))
