"""Requests through the anthropic SDK, wherever Claude is hosted."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import anthropic
import httpx2
from anthropic._constants import ANTHROPIC_API_VERSION

from toprope.models import prices
from toprope.models.base import Delta, Reply, Request
from toprope.models.wire.claude_reply import ClaudeDraft
from toprope.models.wire.claude_request import Abilities, encode_request
from toprope.models.wire.encoding import EFFORTS
from toprope.models.wire.failures import Server, objects_to_images

# The clouds want it in the body, and the SDK adds it only to a body that it encodes itself.
API_VERSION = ANTHROPIC_API_VERSION


@dataclass
class Claude:
    client: anthropic.AsyncAnthropic | anthropic.AsyncAnthropicBedrock | anthropic.AsyncAnthropicVertex
    server: Server
    path: str
    address: Mapping[str, object]
    abilities: Abilities
    sign_in_errors: tuple[type[Exception], ...] = ()  # what a cloud's library raises when credentials run out

    async def reply(self, request: Request, on_delta: Callable[[Delta], None]) -> Reply:
        """Reads raw events, because the SDK's helper passes off a cut call as a whole one."""
        draft = ClaudeDraft(request, on_delta, self.abilities.max_output)
        try:
            with self.server.reading(draft):
                async with await self._send(request) as stream:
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

    async def _send(self, request: Request) -> anthropic.AsyncStream[object]:
        body = encode_request(request, self.abilities, self.address)
        try:
            return await self.client.post(
                self.path, cast_to=object, content=body, stream=True, stream_cls=anthropic.AsyncStream[object]
            )
        except anthropic.APIStatusError as error:
            if not (self.abilities.sees_images and b'{"type":"image"' in body and objects_to_images(error.body)):
                raise
        self.abilities = replace(self.abilities, sees_images=False)
        return await self._send(request)


def known_facts(model: str) -> tuple[Abilities, prices.Tariff]:
    """What the name tells, for gateways and clouds that have no Models API. May block."""
    named = re.search(r"claude-([a-z]+)-(\d+)(?:[-.](\d{1,2})\b)?", model)
    if not named:
        listing = prices.look_up(model, None)
        return Abilities(listing.window or 200_000, 8192, thinks=False, efforts=()), listing.tariff
    listing = prices.look_up(named[0].replace(".", "-"), "anthropic")
    version = (int(named[2]), int(named[3] or 0))
    if version < (4, 6):
        return Abilities(listing.window or 200_000, 32_000, thinks=False, efforts=()), listing.tariff
    efforts = EFFORTS if version >= (5, 0) else ("low", "medium", "high")
    return Abilities(listing.window or 200_000, 64_000, thinks=True, efforts=efforts), listing.tariff
