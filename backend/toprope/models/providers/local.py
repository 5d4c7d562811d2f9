"""`local`: a model on this machine, with no key. A server that is running comes before one that we would start."""

from toprope.models.providers import llama_cpp, ollama, transport, weights
from toprope.models.providers.compatible import list_models
from toprope.models.served import ModelConnection, ProviderSetup
from toprope.models.wire.failures import Endpoint


async def connect(setup: ProviderSetup) -> ModelConnection:
    where = setup.choice.model
    if not where and (running := await _running_llama_cpp(setup) or await _running_ollama(setup)):
        return running
    program = llama_cpp.find_server(setup)  # before a download of many gigabytes
    return await llama_cpp.start(setup, program, await weights.find(setup, where or weights.DEFAULT))


async def _running_llama_cpp(setup: ProviderSetup) -> ModelConnection | None:
    url = setup.choice.environ.get("TOPROPE_LLAMA_URL") or "http://127.0.0.1:8080"
    url = transport.checked_url(url, "TOPROPE_LLAMA_URL").removesuffix("/v1") + "/v1"
    http = await transport.open_http(setup, url, slow=True)
    listing = await list_models(http, url, None)
    if not listing.is_llama_cpp:  # anything may be listening on that port
        return None
    mend_key = "For a server with a key, use `openai:NAME` with OPENAI_BASE_URL and OPENAI_API_KEY."
    server = Endpoint(url, listing.data[0].id, mend_key, "Start llama-server again, or set TOPROPE_LLAMA_URL.")
    setup.progress(f"Using {server.model} on the llama.cpp at {server.host}.")
    return await llama_cpp.attach(setup, http, server)


async def _running_ollama(setup: ProviderSetup) -> ModelConnection | None:
    url = ollama.address(setup.choice.environ)
    http = await transport.open_http(setup, url, slow=True)
    model = await ollama.best_model(http, url)
    return await ollama.attach(setup, http, url, model) if model else None
