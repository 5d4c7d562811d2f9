"""OpenRouter, whose list of models gives each one's window and price."""

from toprope.config.keys import how_to_give_key
from toprope.models import prices
from toprope.models.providers import transport
from toprope.models.providers.compatible import (
    UNKNOWN_WINDOW,
    CompatibleApi,
    ListedModel,
    ListedPricing,
    ModelList,
    list_models,
)
from toprope.models.served import ModelConnection, ProviderSetup
from toprope.models.wire.failures import Endpoint


async def connect(setup: ProviderSetup) -> ModelConnection:
    model = setup.choice.model
    url = transport.address_of("openrouter", setup.choice.environ)
    http = await transport.open_http(setup, url)
    mend_address = "Check the network and OPENROUTER_BASE_URL."
    server = Endpoint(url, model, how_to_give_key("openrouter"), mend_address, setup.key, takes_api_key=True)
    listed = _find(await list_models(http, url, setup.key), model)
    api = await CompatibleApi.open(http, server, setup.choice.facts.api)
    if model.startswith("anthropic/"):  # Claude, unlike most, caches a prompt only when asked to
        api.fields = {"cache_control": {"type": "ephemeral"}}
    return api.connection(listed.context_length or UNKNOWN_WINDOW, _tariff(listed.pricing))


def _find(listing: ModelList, model: str) -> ListedModel:
    """`:free` has an entry of its own. Suffixes that only steer the routing, such as `:nitro`, have none."""
    base, *suffixes = model.partition("@")[0].split(":")
    names = [model, *(f"{base}:{suffix}" for suffix in suffixes), base]
    return next((found for found in map(listing.find, names) if found.id), ListedModel())


def _tariff(pricing: ListedPricing) -> prices.Tariff:
    if pricing.prompt < 0 or pricing.completion < 0:  # not listed, or a router whose price depends on its choice
        return prices.HIGH
    cached = pricing.prompt if pricing.input_cache_read is None else pricing.input_cache_read
    return prices.Price(pricing.prompt * 1e6, pricing.completion * 1e6, cached * 1e6)
