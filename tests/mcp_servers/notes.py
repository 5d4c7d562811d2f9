"""Setting up `scripted.py` as a user would, and seeing what became of it."""

import json
import sys
from pathlib import Path

from support.fake_api import call

SCHEMA = {"type": "object", "properties": {"key": {"type": "string"}}}


def lookup(key="a", server="notes", **more):
    return call(f"mcp__{server}__lookup", key=key, **more)


def tool(name="lookup", description="Looks a key up.", schema=SCHEMA):
    return {"name": name, "description": description, "inputSchema": schema}


def table(name, **keys):
    def value(given):
        if isinstance(given, dict):
            return "{" + ", ".join(f"{key} = {value(inner)}" for key, inner in given.items()) + "}"
        return json.dumps(given)

    return f"[mcp.{name}]\n" + "".join(f"{key} = {value(given)}\n" for key, given in keys.items())


def offered(world):
    """The MCP tools in the latest request."""
    return [spec["name"] for spec in world.api.steps[-1].body["tools"] if spec["name"].startswith("mcp__")]


def play(world, editor, *script):
    world.api.play(script)
    assert editor.prompt() == "end_turn"


class Notes:
    def __init__(self, world, name="notes"):
        self.name, self.folder = name, world.root / name
        self.folder.mkdir()
        self.args = ["-IS", str(Path(__file__).with_name("scripted.py")), str(self.folder)]
        self.offer(tool())

    def offer(self, *tools):
        (self.folder / "tools.json").write_text(json.dumps(tools))

    def config(self, *args, **keys):
        return table(self.name, command=sys.executable, args=[*self.args, *args], **keys)

    def for_editor(self, **env):
        pairs = [{"name": name, "value": value} for name, value in env.items()]
        return {"name": self.name, "command": sys.executable, "args": self.args, "env": pairs}

    @property
    def started(self):
        return (self.folder / "started").exists()

    @property
    def calls(self):
        log = self.folder / "calls"
        return log.read_text().splitlines() if log.exists() else []
