"""llama.cpp's server: one that is running, or one that we start and that ends with us."""

import asyncio
import secrets
import shutil
import socket
from pathlib import Path

import httpx2
from pydantic import Field

from toprope.errors import SetupError
from toprope.models import prices
from toprope.models.providers import children, transport
from toprope.models.providers.compatible import CompatibleApi
from toprope.models.served import ModelConnection, ProviderSetup
from toprope.models.wire.draft import Payload
from toprope.models.wire.failures import Endpoint

WINDOW = 32_768  # a model's whole window often needs more memory than its weights
LOADING_SECONDS = 900


class _GenerationSettings(Payload):
    n_ctx: int = 0


class _TemplateAbilities(Payload):
    supports_tool_calls: bool = True


class _LlamaProps(Payload):
    default_generation_settings: _GenerationSettings = Field(default_factory=_GenerationSettings)
    chat_template_caps: _TemplateAbilities = Field(default_factory=_TemplateAbilities)


async def attach(setup: ProviderSetup, http: httpx2.AsyncClient, server: Endpoint) -> ModelConnection:
    props = (
        await transport.ask(http, f"{server.url.removesuffix('/v1')}/props", _LlamaProps, key=server.key)
        or _LlamaProps()
    )
    caveat = None
    if not props.chat_template_caps.supports_tool_calls:
        caveat = f"The chat template of {server.model} has no tool calls, so it may only talk. Choose another model."
    api = await CompatibleApi.open(http, server, setup.choice.facts.api)
    return api.connection(props.default_generation_settings.n_ctx or WINDOW, prices.FREE, caveat)


def find_server(setup: ProviderSetup) -> str:
    program = shutil.which("llama-server", path=setup.choice.environ.get("PATH", ""))
    if not program or not Path(program).is_absolute():  # a relative PATH entry would mean the workspace
        raise SetupError(
            "No local model server is running, and llama-server is not on PATH. Install llama.cpp "
            "(`brew install llama.cpp`, `winget install llama.cpp` or `conda install -c conda-forge llama.cpp`), "
            "or start Ollama with a model that can call tools."
        )
    return program


async def start(setup: ProviderSetup, program: str, weights: Path) -> ModelConnection:
    setup.progress(f"Starting llama.cpp on {weights.name}.")
    port, key = _free_port(), secrets.token_hex(16)  # the key keeps other users and web pages out
    url = f"http://127.0.0.1:{port}"
    log = setup.choice.folders.private("logs") / "llama-server.log"
    window = setup.choice.facts.window or WINDOW
    argv = [program, "--model", str(weights), "--host", "127.0.0.1", "--port", str(port), "--ctx-size", str(window)]
    with log.open("wb") as output:
        child = await children.start(setup, [*argv, "--jinja"], output, {"LLAMA_API_KEY": key})
    http = await transport.open_http(setup, url)
    deadline = asyncio.get_running_loop().time() + LOADING_SECONDS
    while not await transport.ask(http, f"{url}/health", Payload):
        if child.returncode is not None or asyncio.get_running_loop().time() > deadline:
            last = log.read_text(errors="replace").strip().rpartition("\n")[2][-300:]
            raise SetupError(f"llama.cpp could not load {weights.name} ({last}). Its whole output is in {log}.")
        await asyncio.sleep(0.1)
    mend = f"llama.cpp has stopped: see {log}."
    return await attach(setup, http, Endpoint(f"{url}/v1", weights.stem, mend, mend, key))


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])
