"""Toprope, goose, goose hosted by Toprope, and a bare agent, driven over ACP against a model that answers at once.

Usage: bench_peers.py [ROUNDS]. TOPROPE and GOOSE name other programs than those that `make bench` installs.
"""

import itertools
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from support import fake_api
from support.fake_api import call, edit, shell
from support.world import API_KEY, World

STEPS = 30
TYPING_SECONDS = 3
MODEL = "claude-sonnet-4-6"  # one that both know
GOOSE = Path(__file__).parents[1] / "hosting/goose/node_modules/@aaif/goose-binary-linux-x64/bin/goose"


@dataclass
class Peer:
    command: list
    read: Callable
    edit: Callable
    flags: tuple = ()


PEERS = {
    "Toprope": Peer(
        [os.environ.get("TOPROPE", Path(sys.executable).with_name("toprope"))],
        lambda path: call("read", path=path),
        edit,
    ),
    "goose": Peer(
        [os.environ.get("GOOSE", GOOSE)],
        lambda path: shell(f"cat {path}"),
        lambda path, old, new: call("edit", path=path, before=old, after=new),
    ),
}
PEERS["bare"] = replace(PEERS["Toprope"], command=[sys.executable, Path(__file__).with_name("bare_agent.py")])
PEERS["hosted"] = replace(PEERS["goose"], command=PEERS["Toprope"].command, flags=("--agent", "goose"))


class TimedModel(fake_api.Handler):
    """Only a request that offers tools is a step. goose also asks for a title."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        received, api, is_step = time.perf_counter(), self.server, b'"input_schema"' in body
        reply = next(api.script, "Done.") if is_step else "A title"
        if not isinstance(reply, str):
            reply.id = f"toolu_{next(api.numbers)}"
        events = list(fake_api.events(fake_api.Request({"model": MODEL, "messages": []}), reply, next(api.numbers)))
        if is_step:
            time.sleep(api.thinking_seconds)
            api.exchanges.append((received, time.perf_counter(), body))
        self.stream(events[:1] + [event for event in events[1:] if event.get("index") != 0])  # without the thinking


class Client:
    def __init__(self, peer, world):
        self.world, self.ids, self.first_text = world, itertools.count(), None
        url = world.api.url
        env = world.env | {"TOPROPE_MODEL": MODEL, "ANTHROPIC_API_KEY": API_KEY, "NO_PROXY": "127.0.0.1"}
        env |= {"GOOSE_PROVIDER": "anthropic", "GOOSE_MODEL": MODEL, "ANTHROPIC_HOST": url, "HTTPS_PROXY": url}
        env |= {"GOOSE_DISABLE_KEYRING": "1", "GOOSE_TELEMETRY_OFF": "1", "HTTP_PROXY": url}
        self.started = time.perf_counter()
        self.process = subprocess.Popen(
            [*peer.command, "acp", *peer.flags], env=env, cwd=world.ws, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self.request("initialize", {"protocolVersion": 1, "clientCapabilities": {}})
        self.new_session()

    def request(self, method, params):
        number = next(self.ids)
        message = {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
        self.process.stdin.write(json.dumps(message).encode() + b"\n")
        self.process.stdin.flush()
        for line in self.process.stdout:
            if b"agent_message_chunk" in line:
                self.first_text = self.first_text or time.perf_counter()
            elif b"session/update" not in line and (answer := json.loads(line)).get("id") == number:
                return answer["result"]
        raise RuntimeError(f"The agent ended before it answered {method}.")

    def new_session(self):
        self.session = self.request("session/new", {"cwd": str(self.world.ws), "mcpServers": []})["sessionId"]

    def turn(self, script=(), thinking_seconds=0):
        self.world.api.play(script)
        self.world.api.thinking_seconds = thinking_seconds
        self.world.api.exchanges = []
        self.request("session/prompt", {"sessionId": self.session, "prompt": [{"type": "text", "text": "Work."}]})
        return self.world.api.exchanges

    def step_time(self, script, thinking_seconds=0):
        """From the model's answer to the next request, over the script's last steps."""
        # An agent may go on to ask for a check of the work.
        exchanges = self.turn(script, thinking_seconds)[: len(script) + 1]
        assert len(exchanges) == len(script) + 1, exchanges[-1][2][-1000:]
        assert b'"is_error":true' not in exchanges[-1][2], exchanges[-1][2][-1000:]
        gaps = [following[0] - exchange[1] for exchange, following in itertools.pairwise(exchanges)]
        return statistics.median(gaps[-STEPS:]) * 1000

    def close(self):
        self.process.terminate()
        self.process.communicate()


def memory_of(pid):
    """In MiB, with its children. A page that several processes share counts in part for each."""
    with suppress(OSError):
        rollup = Path(f"/proc/{pid}/smaps_rollup").read_text()
        children = " ".join(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children")).split()
        return int(rollup.split("\nPss:")[1].split()[0]) / 1024 + sum(map(memory_of, children))
    return 0


def line(number):
    return f"value_{number:03} = compute('item {number:03}', {number})"


def measure(peer, world):
    paths = [str(world.write(f"{n}.txt", "".join(f"{line(i)}\n" for i in range(100)))) for n in range(STEPS + 1)]
    world.git("add", ".")
    world.git("commit", "-qm", "Start", "--allow-empty")
    with closing(Client(peer, world)) as client:
        yield "Start the process and open a session, ms", (time.perf_counter() - client.started) * 1000
        first = json.loads(client.turn()[0][2])
        yield "Start the process and get the first text, ms", (client.first_text - client.started) * 1000
    with closing(Client(peer, world)) as client:
        time.sleep(TYPING_SECONDS)
        sent = time.perf_counter()
        client.turn()
        yield f"First text of a prompt sent {TYPING_SECONDS} s after opening, ms", (client.first_text - sent) * 1000
        yield "Read step, ms", client.step_time([peer.read(path) for path in paths[:STEPS]])
        memory = memory_of(client.process.pid)
        client.new_session()
        edits = [peer.edit(paths[-1], line(number), f"edited_{number} = 0") for number in range(STEPS)]
        yield "Edit step, ms", client.step_time([peer.read(paths[-1]), *edits])
        assert Path(paths[-1]).read_text().count("edited_") == STEPS
        for label, seconds in {"Shell step, ms": 0, "Shell step, if the model takes 50 ms, ms": 0.05}.items():
            client.new_session()
            yield label, client.step_time([shell(f"true {number}") for number in range(STEPS)], seconds)
    yield f"Memory (PSS) after {STEPS} reads, MiB", memory
    yield "System prompt and tools, bytes", len(json.dumps([first["system"], first["tools"]], separators=(",", ":")))


def main(rounds):
    worlds, figures = {name: World() for name in PEERS}, {}
    for world in worlds.values():
        world.api.RequestHandlerClass = TimedModel
    worlds["hosted"].configure(f'[agents.goose]\ncommand = "{PEERS["goose"].command[0]}"\n')
    for _ in range(rounds):
        for name, peer in PEERS.items():
            for label, value in measure(peer, worlds[name]):
                figures.setdefault(label, {}).setdefault(name, []).append(value)
    print(f"{f'Medians of {rounds}':<56}{'Toprope':>9}{'goose':>9}{'Ratio':>7}{'Bare':>9}{'Ratio':>7}{'Hosted':>9}")
    for label, values in figures.items():
        ours, theirs, bare, hosted = map(statistics.median, values.values())
        ratios = f"{ours / theirs:>7.2f}{bare:>9.1f}{bare / theirs:>7.2f}"
        print(f"{label:<56}{ours:>9.1f}{theirs:>9.1f}{ratios}{hosted:>9.1f}")
    for world in worlds.values():
        world.close()


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 9)
