"""ACP's framing: one JSON-RPC message a line."""

import asyncio
import itertools
import json
import threading
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, BinaryIO

from toprope.agent.host import Host
from toprope.server import rpc
from toprope.server.api import Api
from toprope.server.rpc import Handler, RpcError
from toprope_protocol.base import Wire

_GRACE = 3  # seconds for which requests that came before the end of input may still run


async def serve(host: Host, reader: BinaryIO, writer: BinaryIO, stop: asyncio.Event) -> None:
    connection = Connection(writer, stop)
    api = Api(host, connection)
    threading.Thread(target=connection.listen, args=(reader, api.handlers), name="stdin", daemon=True).start()
    await stop.wait()
    await connection.drain(_GRACE if connection.may_finish else 0)
    await api.close()
    await connection.drain(1)


class Connection:
    def __init__(self, writer: BinaryIO, stop: asyncio.Event) -> None:
        self._writer, self._stop, self._loop = writer, stop, asyncio.get_running_loop()
        self._ids = itertools.count(1)
        self._waiting: dict[object, asyncio.Future[object]] = {}
        self._serving: dict[asyncio.Task[None], object] = {}  # with the request's id
        self.may_finish = False  # the input ended in good order, and someone may still be reading

    def notify(self, method: str, params: Wire) -> None:
        self._send({"method": method, "params": params.dump()})

    async def request(self, method: str, params: Wire) -> object:
        if self._stop.is_set():
            raise _gone()
        number = next(self._ids)
        answer = self._waiting[number] = self._loop.create_future()
        self._send({"id": number, "method": method, "params": params.dump()})
        try:
            return await answer
        except asyncio.CancelledError:
            self._send({"method": "$/cancel_request", "params": {"requestId": number}})
            raise
        finally:
            del self._waiting[number]

    def listen(self, reader: BinaryIO, handlers: Mapping[str, Handler]) -> None:
        """Runs in a thread, which reads pipes, files and terminals alike."""
        with suppress(OSError, RuntimeError):  # the loop may close first
            while line := reader.readline(rpc.MAX_MESSAGE_BYTES + 1):
                if line.strip():
                    self._loop.call_soon_threadsafe(self._receive, line, handlers)
                while line and not line.endswith(b"\n"):
                    line = reader.readline(1 << 20)
        with suppress(RuntimeError):
            self._loop.call_soon_threadsafe(self._end)

    async def drain(self, seconds: float) -> None:
        if self._serving and seconds:
            await asyncio.wait(self._serving, timeout=seconds)

    def _end(self) -> None:
        self.may_finish = not self._stop.is_set()
        self._stop.set()
        for answer in self._waiting.values():
            if not answer.done():
                answer.set_exception(_gone())

    def _receive(self, line: bytes, handlers: Mapping[str, Handler]) -> None:
        if len(line) > rpc.MAX_MESSAGE_BYTES:
            limit = rpc.MAX_MESSAGE_BYTES // 1_000_000
            return self._refuse(None, RpcError(rpc.INVALID_REQUEST, f"The message is over the limit of {limit} MB."))
        try:
            message = json.loads(line)
        except (ValueError, RecursionError) as error:
            why = "it is nested too deeply" if isinstance(error, RecursionError) else error
            return self._refuse(None, RpcError(rpc.PARSE_ERROR, f"Each line must be one JSON message: {why}."))
        match message:
            case {"id": number} if isinstance(number, bool) or not isinstance(number, int | str | None):
                self._refuse(None, RpcError(rpc.INVALID_REQUEST, "An id must be an integer or a string."))
            case {"jsonrpc": "2.0", "method": "$/cancel_request", "params": {"requestId": int() | str() as number}}:
                for task, served in self._serving.items():
                    if served == number and not task.cancelling():
                        self._loop.call_soon(task.cancel)  # after its first step, so that it can answer
            case {"jsonrpc": "2.0", "method": str()}:
                task = self._loop.create_task(self._serve(message, handlers))
                self._serving[task] = message.get("id")
                task.add_done_callback(self._serving.pop)
            case {"id": number} if "method" not in message and ("result" in message or "error" in message):
                self._settle(number, message)
            case _:
                number = message.get("id") if isinstance(message, dict) else None
                why = 'A request is one object with "jsonrpc": "2.0" and a "method".'
                self._refuse(number, RpcError(rpc.INVALID_REQUEST, why))

    async def _serve(self, message: dict[str, Any], handlers: Mapping[str, Handler]) -> None:
        try:
            reply: dict[str, Any] = {"result": await rpc.dispatch(handlers, message["method"], message.get("params"))}
        except RpcError as error:
            reply = _error(error)
        except asyncio.CancelledError:
            reply = _error(RpcError(rpc.CANCELLED, "The request was cancelled."))
        if "id" in message:
            self._send({"id": message["id"], **reply})

    def _settle(self, number: object, message: dict[str, Any]) -> None:
        answer = self._waiting.get(number)
        if not answer or answer.done():
            return
        match message.get("error"):
            case None:
                answer.set_result(message.get("result"))
            case {"code": int(code), "message": str(text)}:
                answer.set_exception(RpcError(code, text))
            case other:
                answer.set_exception(RpcError(rpc.INTERNAL_ERROR, f"The editor answered {other!r:.200}."))

    def _refuse(self, number: object, error: RpcError) -> None:
        self._send({"id": number, **_error(error)})

    def _send(self, message: dict[str, Any]) -> None:
        try:
            self._writer.write(json.dumps({"jsonrpc": "2.0", **message}, separators=(",", ":")).encode() + b"\n")
            self._writer.flush()
        except OSError:
            self._stop.set()


def _error(error: RpcError) -> dict[str, Any]:
    return {"error": {"code": error.code, "message": str(error)}}


def _gone() -> RpcError:
    return RpcError(rpc.INTERNAL_ERROR, "The editor has gone.")
