"""Each request of a guest's: admitted, metered, forwarded, and answered once the reply's calls may run."""

import asyncio
import hmac
import json
import secrets
from collections.abc import Callable
from dataclasses import dataclass

from toprope.errors import TopropeError
from toprope.events.guest import ThinkingDropped
from toprope.execution.executor import Executor
from toprope.execution.requests import send
from toprope.hosting.briefing import briefing_for
from toprope.hosting.gateway.forwarding import ForwardedModel
from toprope.hosting.gateway.http import BadRequest, HttpAnswer, HttpExchange
from toprope.hosting.gateway.messages import MessagesRequest
from toprope.hosting.gateway.providers import Providers
from toprope.hosting.gateway.request import GuestRequest
from toprope.hosting.gateway.responses import ResponsesRequest
from toprope.hosting.gateway.speakers import Speakers
from toprope.hosting.steps import Restart, Steps
from toprope.models.base import Delta, Reply, Request, StaleThinkingError
from toprope.sandbox.network.relay import Stream
from toprope.session.ceilings import Ceilings, Halt
from toprope.session.log import StoreError
from toprope.session.session import Session

_FORMATS: dict[str, type[GuestRequest]] = {"/v1/messages": MessagesRequest, "/v1/responses": ResponsesRequest}
_SIDE_BY_SIDE = 8  # requests, which bounds their memory, and how far they can overshoot the cost ceiling
_MAX_FAILURES = 12  # in a row
_PING_SECONDS = 20


class _Halted(Exception):
    def __init__(self, halt: Halt) -> None:
        self.halt = halt


@dataclass
class _Speaker:
    """One of the guest's conversations, as `send` needs it."""

    session: Session
    id: str
    model: ForwardedModel
    window: int
    ceilings: Ceilings
    patience: float
    show: Callable[[Delta], None]
    step_cost: float | None = None

    def stream(self, delta: Delta) -> None:
        if not self.id:
            self.show(delta)


class Gateway:
    """For one life of the guest's process. It, and not the guest, knows how the turn has gone."""

    def __init__(
        self, executor: Executor, providers: Providers, steps: Steps, ceilings: Ceilings, patience: float
    ) -> None:
        self.key = f"toprope-guest-{secrets.token_hex(16)}"
        self.on_reply: Callable[[], None] = lambda: None
        self.exchanges = 0  # steps that were answered
        self.has_stepped = False
        self.failure: TopropeError | None = None  # of the main conversation's last request
        self._executor, self._session, self._providers, self._steps = executor, executor.session, providers, steps
        self._ceilings, self._patience, self._speakers = ceilings, patience, Speakers(steps)
        self._interruption: asyncio.Future[Halt] = asyncio.get_running_loop().create_future()
        self._door, self._working = asyncio.Semaphore(_SIDE_BY_SIDE), set[asyncio.Task[HttpAnswer]]()
        self._failures, self._was_cut = 0, False

    @property
    def is_waiting_for_model(self) -> bool:
        return bool(self._speakers.waiting)

    async def interruption(self) -> Halt | None:
        """Returns or raises once the guest must be stopped."""
        return await self._interruption

    def conclusion(self) -> Halt | None:
        """For a guest that says that it is done, as some do after a failed request."""
        if self.failure:
            raise self.failure
        return Halt("max_tokens", "output", "Stopped: the reply hit the output limit.") if self._was_cut else None

    async def close(self) -> None:
        """Leaves the connections open, so that the guest puts no error into its history before it is killed."""
        self._interruption.cancel()
        for task in self._working:
            task.cancel()
        await asyncio.gather(*self._working, return_exceptions=True)

    async def serve(self, client: Stream) -> None:
        http = HttpExchange(client)
        try:
            await http.read_head()
            async with self._door:
                await self._attend(http, await self._admit(http))
        except BadRequest as error:
            await http.answer(HttpAnswer.error(error.status, str(error)))

    async def _attend(self, http: HttpExchange, request: GuestRequest) -> None:
        if not self._interruption.done():
            self._working.add(task := asyncio.create_task(self._exchange(http, request)))
            task.add_done_callback(self._working.discard)
            while not (await asyncio.wait([task], timeout=_PING_SECONDS))[0]:
                if request.body.get("stream"):
                    http.keep_alive(request.ping)
            if not task.cancelled() and (fault := task.exception()):
                self._interrupt(fault)
            elif not task.cancelled():
                return await http.answer(task.result())
        await asyncio.Future()  # until the guest has been killed

    def _interrupt(self, error: BaseException) -> None:
        if self._interruption.done():
            return
        if isinstance(error, _Halted):
            self._interruption.set_result(error.halt)
        else:
            self._interruption.set_exception(error)

    async def _admit(self, http: HttpExchange) -> GuestRequest:
        given = http.headers.get("x-api-key", ""), http.headers.get("authorization", "").removeprefix("Bearer ")
        if not any(hmac.compare_digest(key, self.key) for key in given):
            raise BadRequest(401, "This is not the key of Toprope's gateway. Give the guest ${gatewayKey}.")
        raw = await http.read_body()
        if http.path not in _FORMATS:
            raise BadRequest(404, f"Toprope's gateway serves only {' and '.join(_FORMATS)}.")
        if http.method != "POST":
            raise BadRequest(426, "Toprope's gateway takes only POST.")  # on which Codex gives up its websocket at once
        try:
            body = json.loads(raw)
        except (ValueError, RecursionError) as error:
            raise BadRequest(400, "The request is not JSON.") from error
        match body:
            case {"model": str(model)} if 0 < len(model) <= 200 and model.isprintable():
                return _FORMATS[http.path](body)
        raise BadRequest(400, "The request names no model.")

    async def _exchange(self, http: HttpExchange, request: GuestRequest) -> HttpAnswer:
        if remote := next(request.remote_work(), None):
            text = f"The gateway refused a request with {remote}: the provider would use that outside the sandbox."
            self._session.warn_once(text)
            is_main = bool(request.tools) and not self._steps.running
            return self._failed(TopropeError(text), HttpAnswer.error(400, text), is_main=is_main)
        if not request.tools:
            return await self._aside(http, request)
        results = request.results(self._steps.running)
        speaker = self._speakers.of(request, results)
        self._speakers.waiting.add(speaker)
        try:
            await self._steps.settle(speaker, results)
            return await self._step(http, request, speaker)
        finally:
            self._speakers.waiting.discard(speaker)
            self.exchanges += 1

    async def _aside(self, http: HttpExchange, request: GuestRequest) -> HttpAnswer:
        """A title or a summary. The turn can do without."""
        self._speakers.waiting.add(mark := secrets.token_hex())
        model = None
        try:
            model = await self._model(http, request)
            await self._ask(model, request, "")
        except StoreError:
            raise
        except TopropeError as error:
            return self._failed(error, (model and model.answer) or HttpAnswer.error(400, str(error)), is_main=False)
        finally:
            self._speakers.waiting.discard(mark)
        assert model.answer
        return HttpAnswer.error(400, "A call came, though no tool was offered.") if model.call_ids else model.answer

    async def _step(self, http: HttpExchange, request: GuestRequest, speaker: str) -> HttpAnswer:
        request.append_to_system(briefing_for(self._executor, request.opening))
        model = await self._model(http, request)
        try:
            reply = await self._ask(model, request, speaker)
        except TopropeError as error:
            if not model.answer or isinstance(error, StoreError):
                raise
            return self._failed(error, model.answer, is_main=not speaker)
        self._failures = 0
        self.on_reply()
        if not speaker:
            self.has_stepped, self.failure, self._was_cut = True, None, reply.stop in ("cut", "overflow")
            if reply.stop == "refused":
                raise _Halted(Halt("refusal", "error", f"{reply.why_refused()} Reword the request."))
        if len(reply.calls) != len(set(model.call_ids)):
            raise Restart(
                "A reply was cut short in the middle of its calls.",
                "Your last reply was cut short. Work in smaller steps.",
            )
        if reply.calls and http.is_abandoned:
            raise Restart("The guest stopped waiting for the model's reply.")
        if reply.calls:
            await self._steps.release(speaker, dict(zip(model.call_ids, reply.calls, strict=True)))
        assert model.answer
        return model.answer

    async def _model(self, http: HttpExchange, request: GuestRequest) -> ForwardedModel:
        provider = await self._providers.open(request.provider)
        price = await self._providers.price(str(request.body["model"]))
        return ForwardedModel(self._executor, provider, request, http.headers, price)

    async def _ask(self, model: ForwardedModel, request: GuestRequest, speaker: str) -> Reply:
        is_step, stale = bool(request.tools), self._session.facts.guest.stale_thinking
        if (halt := self._steps.repeats.halt or self._ceilings.reached()) and (is_step or halt.by == "cost"):
            raise _Halted(halt)
        if stale:
            request.drop_thinking(stale.__contains__)
        show = self._executor.editor.show
        asker = _Speaker(self._session, speaker, model, model.window, self._ceilings, self._patience, show)
        try:
            return await send(asker, Request("", (), (), is_step=is_step))
        except StaleThinkingError:
            if not (dropped := request.drop_thinking(lambda _: True)):
                raise
        self._session.record(ThinkingDropped(digests=tuple(dropped)))
        return await send(asker, Request("", (), (), is_step=is_step))

    def _failed(self, error: TopropeError, answer: HttpAnswer, *, is_main: bool) -> HttpAnswer:
        self._failures += 1
        if self._failures >= _MAX_FAILURES:
            raise TopropeError(f"{error} The guest was stopped after {_MAX_FAILURES} failed requests in a row.")
        if is_main:
            self.failure = error
        return answer
