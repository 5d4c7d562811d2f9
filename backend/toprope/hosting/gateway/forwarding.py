"""One request of a guest's on its way to the provider, in the form in which our own are logged and retried."""

import json
from collections.abc import Callable, Mapping
from dataclasses import replace

import httpx2

from toprope.config.settings import ModelFacts
from toprope.errors import TopropeError
from toprope.events.messages import Usage
from toprope.execution.executor import Executor
from toprope.hosting.gateway.http import EVENT_STREAM, HttpAnswer, server_sent
from toprope.hosting.gateway.masking import ReplyMask
from toprope.hosting.gateway.providers import Provider
from toprope.hosting.gateway.request import GuestRequest, objects
from toprope.models import prices
from toprope.models.base import ContextOverflowError, Delta, Reply, Request
from toprope.models.wire.draft import BrokenStream, FailedStream, ReplyDraft
from toprope.models.wire.encoding import encode
from toprope.models.wire.failures import RejectedError

_LARGEST_EVENT = 32_000_000
_FOR_THE_GUEST_TO_MEND = (400, 404, 413, 422)  # by compacting, or by doing without a feature


class ForwardedModel:
    """It reads the whole reply. The user sees it stream, and the guest gets it only once it has been judged."""

    def __init__(
        self,
        executor: Executor,
        provider: Provider,
        request: GuestRequest,
        headers: Mapping[str, str],
        price: prices.PriceEntry,
    ) -> None:
        model = str(request.body["model"])
        self.name = model if provider.name == "anthropic" else f"{provider.name}:{model}"
        self.answer: HttpAnswer | None = None  # for the guest: the reply, or an error that it may be able to mend
        self.call_ids: list[str] = []  # the provider's, in order
        self._facts = executor.settings.models.get(self.name) or ModelFacts()
        self.window = self._facts.window or price.window or 200_000
        self._provider, self._request, self._headers, self._tariff = provider, request, headers, price.tariff
        self._endpoint, self._redact = provider.endpoint(model), executor.session.redact
        self._masks = executor.project.masks()

    def cost(self, usage: Usage) -> float:
        return prices.cost(usage, self._tariff, self._facts.input_price, self._facts.output_price)

    async def reply(self, request: Request, on_delta: Callable[[Delta], None]) -> Reply:
        self.answer, self.call_ids, body = None, [], encode(self._request.body)
        mask = ReplyMask(self._masks, on_delta)
        # With the body as its text, the draft can estimate what a server that counts nothing has used.
        draft = self._request.draft(replace(request, system=body.decode()), mask.stream)
        try:
            response = await self._provider.http.send(
                self._provider.request(self._request.path, self._headers, body), stream=True
            )
            try:
                if not response.is_success:
                    raise await self._failure(response)
                with self._endpoint.reading(draft):
                    answer, reply = await self._read(response, draft), draft.finish()
            finally:
                await response.aclose()
        except httpx2.HTTPError as error:
            raise self._endpoint.lost(error, draft.usage) from None
        except TopropeError as error:
            if response.is_success and not isinstance(error, ContextOverflowError):
                self.answer = None
            raise
        self.answer = answer
        mask.flush()
        return replace(reply, blocks=tuple(map(mask.block, reply.blocks)))

    async def _read(self, response: httpx2.Response, draft: ReplyDraft) -> HttpAnswer:
        if not self._request.body.get("stream"):
            if not (whole := objects([json.loads(await response.aread())])):
                raise BrokenStream("it is not an object")
            for event in self._request.events_of(whole[0]):
                self._add(draft, event)
            return HttpAnswer(200, response.content)
        self._endpoint.expect_stream(response.headers)
        events = []
        async for sent in httpx2.EventSource(response, _LARGEST_EVENT):
            events.append(server_sent(sent.event, sent.data))
            if sent.data and sent.data != "[DONE]":
                try:
                    self._add(draft, json.loads(sent.data))
                except FailedStream:
                    self.answer = HttpAnswer(200, events[-1], EVENT_STREAM)  # without the calls before it
                    raise
        return HttpAnswer(200, b"".join(events), EVENT_STREAM)

    def _add(self, draft: ReplyDraft, event: object) -> None:
        if isinstance(event, dict) and event.get("type") == "error":
            raise FailedStream(event)
        event, call_id = self._request.read_event(event)
        draft.add(event)
        if call_id is not None:
            self.call_ids.append(call_id)

    async def _failure(self, response: httpx2.Response) -> Exception:
        await response.aread()
        text = self._redact(response.text)  # a server may quote the key
        try:
            body = json.loads(text)
        except ValueError:
            body = text
        if response.status_code in _FOR_THE_GUEST_TO_MEND:
            self.answer = HttpAnswer(response.status_code, text.encode())
        error = self._endpoint.refused(response, body, Usage())
        return error.unmended if isinstance(error, RejectedError) else error
