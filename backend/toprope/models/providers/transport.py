"""The HTTP settings that every provider shares."""

import asyncio
import importlib
import ssl
from collections.abc import Mapping
from typing import TypeVar

import httpx2
from pydantic import ValidationError

from toprope.errors import SetupError
from toprope.models.served import ProviderSetup
from toprope.models.wire.draft import Payload

HOSTED = httpx2.Timeout(300, connect=10)  # the first figure is the silence after which a reply counts as stalled
LOCAL = httpx2.Timeout(1800, connect=5)  # a CPU can take this long over a prompt before its first token
QUESTION_SECONDS = 3  # for what a server says of its models, which we can do without
_ADDRESSES = {
    "anthropic": "https://api.anthropic.com",
    "openai": "https://api.openai.com/v1",
    "gemini": "https://generativelanguage.googleapis.com/v1beta/openai",
    "deepseek": "https://api.deepseek.com",
    "openrouter": "https://openrouter.ai/api/v1",
}

P = TypeVar("P", bound=Payload)

# httpx2 would import this on the event loop, during the first request.
importlib.import_module("anyio._backends._asyncio")


def address_of(provider: str, environ: Mapping[str, str]) -> str:
    variable = f"{provider.upper()}_BASE_URL"
    return checked_url(environ.get(variable) or _ADDRESSES[provider], variable)


def checked_url(url: str, variable: str) -> str:
    try:
        parsed = httpx2.URL(url.strip())
        if parsed.scheme in ("http", "https") and parsed.host and (parsed.port or 0) < 65536:
            return str(parsed).rstrip("/")
    except (httpx2.InvalidURL, UnicodeError):
        pass
    raise SetupError(f"{variable} is not an address. Give it as http://HOST:PORT or https://HOST, or unset it.")


def _is_loopback(url: str) -> bool:
    return httpx2.URL(url).host in ("localhost", "127.0.0.1", "::1")


async def open_http(setup: ProviderSetup, url: str, *, slow: bool = False) -> httpx2.AsyncClient:
    http = await asyncio.to_thread(http_client, url, slow)
    setup.cleanup.push_async_callback(http.aclose)
    return http


def http_client(url: str, slow: bool = False) -> httpx2.AsyncClient:
    """Blocks: loading the system's certificates takes tens of milliseconds, which plain HTTP is spared."""
    try:
        return httpx2.AsyncClient(
            verify=httpx2.create_ssl_context() if url.startswith("https:") else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
            # The default of five seconds would cost a new handshake after most commands and every prompt.
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=32, keepalive_expiry=120),
            timeout=LOCAL if slow or _is_loopback(url) else HOSTED,
            trust_env=not _is_loopback(url),  # a proxy's loopback is not ours
        )
    except (OSError, ValueError, ImportError, httpx2.InvalidURL) as error:
        raise SetupError(
            f"HTTP could not be set up ({type(error).__name__}). Check SSL_CERT_FILE, HTTPS_PROXY and ALL_PROXY."
        ) from error


async def ask(
    http: httpx2.AsyncClient,
    url: str,
    shape: type[P],
    *,
    key: str | None = None,
    body: object = None,
    seconds: float = QUESTION_SECONDS,
) -> P | None:
    """None if the server gives no answer of that shape in time."""
    headers = {"authorization": f"Bearer {key}"} if key else {}
    try:
        async with asyncio.timeout(seconds):
            return parsed(await http.request("POST" if body else "GET", url, json=body, headers=headers), shape)
    except (httpx2.HTTPError, TimeoutError):
        return None


def parsed(response: httpx2.Response, shape: type[P]) -> P | None:
    try:
        return shape.model_validate_json(response.content) if response.is_success else None
    except ValidationError:
        return None
