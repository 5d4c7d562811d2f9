"""The least that an ACP agent can cost with Toprope's libraries, its syncs to disk and a sandbox. For `bench_peers.py`.

It has no permissions, rules, undo, masks or transcript, and it logs one row for each call.
"""

import argparse
import asyncio
import gc
import importlib
import json
import os
import sqlite3
import subprocess
import sys
import tempfile
from pathlib import Path

gc.disable()  # as Toprope does while it imports

from filelock import ReadWriteLock  # noqa: E402
from platformdirs import user_state_path  # noqa: E402
from pydantic import BaseModel, Field, JsonValue  # noqa: E402
from pydantic_core import to_json  # noqa: E402

SANDBOX = ["bwrap", "--unshare-user", "--unshare-pid", "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev"]
TOOLS = [{"name": name, "input_schema": {"type": "object"}} for name in ("read", "edit", "shell")]


class Message(BaseModel):
    number: int = Field(alias="id")
    method: str
    params: JsonValue


class Session:
    def __init__(self):
        folder = Path(tempfile.mkdtemp(dir=user_state_path("bare", ensure_exists=True)))
        self.lock = ReadWriteLock(folder / "lock")
        self.lock.acquire_write()
        self.log = sqlite3.connect(folder / "log")
        self.log.executescript("PRAGMA synchronous = OFF; PRAGMA journal_mode = WAL; CREATE TABLE calls (body);")
        self.log.execute("PRAGMA synchronous = FULL")
        self.messages, self.shell = [], None

    async def turn(self, client, stream_class):
        self.messages.append({"role": "user", "content": "Work."})
        while call := await self.ask(client, stream_class):
            result = {"type": "tool_result", "tool_use_id": call["id"], "content": self.run(call)}
            self.messages += [{"role": "assistant", "content": [call]}, {"role": "user", "content": [result]}]

    async def ask(self, client, stream_class):
        body, call, arguments = to_json({"system": "", "tools": TOOLS, "messages": self.messages}), None, ""
        stream = await client.post("/v1/messages", content=body, cast_to=object, stream=True, stream_cls=stream_class)
        async for event in stream:
            if event.get("content_block", {}).get("type") == "tool_use":
                call = event["content_block"]
            arguments += event.get("delta", {}).get("partial_json", "")
            if "text" in event.get("delta", {}):
                send(method="session/update", params={"update": {"sessionUpdate": "agent_message_chunk"}})
        return call and call | {"input": json.loads(arguments)}

    def run(self, call):
        match call["name"], call["input"]:
            case "read", {"path": path}:
                return Path(path).read_text()
        with self.log:
            self.log.execute("INSERT INTO calls VALUES (?)", [to_json(call)])
        match call["name"], call["input"]:
            case "edit", {"edits": [{"path": path, "search": old, "replace": new}]}:
                replace_durably(Path(path), Path(path).read_text().replace(old, new))
                return "Edited."
            case "shell", {"command": command}:
                shell, self.shell = self.shell or start_shell(), start_shell()  # the next one starts ahead
                return shell.communicate(command)[0] or "No output."


def start_shell():
    return subprocess.Popen([*SANDBOX, "bash"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def replace_durably(path, text):
    with path.with_suffix(".new").open("w") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    path.with_suffix(".new").replace(path)
    os.fsync(folder := os.open(path.parent, os.O_RDONLY))
    os.close(folder)


def send(**fields):
    print(json.dumps({"jsonrpc": "2.0", **fields}), flush=True)


async def connect():
    anthropic = await asyncio.to_thread(importlib.import_module, "anthropic")
    client = anthropic.AsyncAnthropic(max_retries=0)
    await client.get("/v1/models/any", cast_to=object)  # the SDK leaves some imports to its first request
    return client, anthropic.AsyncStream[object]


async def serve():
    session = connecting = None
    while line := await asyncio.to_thread(sys.stdin.readline):
        message = Message.model_validate_json(line)
        if message.method == "session/new":
            session, connecting = Session(), connecting or asyncio.create_task(connect())
        elif message.method == "session/prompt":
            await session.turn(*await connecting)
        send(id=message.number, result={"sessionId": "one"})


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("command", choices=["acp"])
    parser.parse_args()
    asyncio.run(serve())
