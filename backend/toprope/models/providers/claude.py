"""Requests through the anthropic SDK, wherever Claude is hosted."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import anthropic
import httpx2

from toprope.errors import SetupError
from toprope.models import prices
from toprope.models.base import Delta, Reply, Request, WireObject
from toprope.models.efforts import EFFORTS
from toprope.models.names import claude_in
from toprope.models.providers.adapting import AdaptingSender
from toprope.models.served import ModelConnection
from toprope.models.wire.claude_reply import ClaudeDraft
from toprope.models.wire.claude_request import Abilities, claude_body
from toprope.models.wire.encoding import encode
from toprope.models.wire.failures import Endpoint
from toprope.models.wire.quirks import BLINDNESS


@dataclass
class ClaudeApi:
    client: anthropic.AsyncAnthropic | anthropic.AsyncAnthropicBedrock | anthropic.AsyncAnthropicVertex
    server: Endpoint
    abilities: Abilities
    sign_in_errors: tuple[type[Exception], ...] = ()  # what a cloud's library raises when credentials run out

    def __post_init__(self) -> None:
        self._sender = AdaptingSender(frozenset() if self.abilities.sees_images else frozenset({BLINDNESS}))

    def connection(self, tariff: prices.Tariff, caveat: str | None = None) -> ModelConnection:
        return ModelConnection(self.reply, self.abilities.window, tariff, caveat, self.abilities.efforts)

    async def reply(self, request: Request, on_delta: Callable[[Delta], None]) -> Reply:
        body = claude_body(request, self.abilities, self.server.model)
        return await self._sender.send(body, partial(self._exchange, request, on_delta))

    async def _exchange(self, request: Request, on_delta: Callable[[Delta], None], body: WireObject) -> Reply:
        """Reads raw events, because the SDK's helper passes off a cut call as a whole one."""
        draft = ClaudeDraft(request, on_delta, self.abilities.max_output)
        try:
            with self.server.reading(draft):
                async with await self._post(encode(body)) as stream:
                    self.server.expect_stream(stream.response.headers)
                    async for event in stream:
                        draft.add(event)
                return draft.finish()
        except anthropic.APIStatusError as error:
            raise self.server.refused(error.response, error.body, draft.usage) from None
        except (anthropic.APIConnectionError, httpx2.HTTPError) as error:
            raise self.server.lost(error, draft.usage) from None
        except self.sign_in_errors as error:
            raise self.server.signed_out(error) from None

    async def _post(self, body: bytes) -> anthropic.AsyncStream[object]:
        """Uses `post`, because `messages.create` copies the whole history in Python, even from `extra_body`.

        That takes 7 ms at 400 messages, as long as the rest of a step. Only a cloud's client is left to do it,
        since it needs the fields to address the request.
        """
        is_cloud = not isinstance(self.client, anthropic.AsyncAnthropic)
        try:
            return await self.client.post(
                "/v1/messages",
                body=json.loads(body) if is_cloud else None,
                content=None if is_cloud else body,
                cast_to=object,
                stream=True,
                stream_cls=anthropic.AsyncStream[object],
            )
        except ValueError as error:  # a name such as `..`, which cannot be part of a URL
            raise SetupError(f"No request can be made for {self.server.model} ({error}). Check its name.") from None


def known_facts(model: str) -> tuple[Abilities, prices.Tariff]:
    """What the name tells, for gateways and clouds that have no Models API. May block."""
    entry, named = prices.look_up(model), claude_in(model)
    if not named:
        return Abilities(entry.window or 200_000, 8192, thinks=False, efforts=()), entry.tariff
    version = named.version
    if version < (4, 6):
        max_output = 32_000 if version >= (3, 7) else 8192
        return Abilities(entry.window or 200_000, max_output, thinks=False, efforts=()), entry.tariff
    efforts = EFFORTS if version >= (5, 0) else ("low", "medium", "high")
    return Abilities(entry.window or 200_000, 64_000, thinks=True, efforts=efforts), entry.tariff
