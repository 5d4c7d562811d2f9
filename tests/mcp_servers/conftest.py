"""The scripted server, and one that the official SDK serves over HTTP."""

import socket
import threading
from types import SimpleNamespace

import pytest
import uvicorn
from mcp.server.mcpserver import Context, MCPServer

from mcp_servers.notes import Notes


@pytest.fixture
def notes(world):
    return Notes(world)


@pytest.fixture
def remote():
    """It wants the token in `headers`. After `state.broken = True` it answers nothing but 500."""
    tools, state = MCPServer("sums", version="2.0.0", log_level="CRITICAL"), SimpleNamespace(broken=False)

    @tools.tool()
    def add(a: int, b: int) -> int:
        return a + b

    @tools.tool()
    async def learn(context: Context) -> str:
        tools.add_tool(lambda: "zero", name="zero")
        await context.notify_tools_changed()
        return "learnt"

    app = tools.streamable_http_app()

    async def guarded(scope, receive, send):
        if scope["type"] == "http" and (
            state.broken or (b"authorization", b"Bearer t0ken-1234") not in scope["headers"]
        ):
            await send({"type": "http.response.start", "status": 500 if state.broken else 401})
            return await send({"type": "http.response.body"})
        await app(scope, receive, send)

    server = uvicorn.Server(uvicorn.Config(guarded, log_level="critical", timeout_graceful_shutdown=0))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()

        def stop():
            server.should_exit = True
            thread.join()

        state.url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        state.headers, state.stop = {"Authorization": "Bearer t0ken-1234"}, stop
        yield state
        stop()
