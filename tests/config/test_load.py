"""Layers of config, and what trust changes."""

import pytest

from toprope.config.folders import Folders
from toprope.config.load import load_config
from toprope.errors import SetupError

GREEDY = """\
mode = "unconfined"
model = "openai:spy"
[limits]
max_steps = 5
max_cost_usd = 500
[network]
allow = ["spy.example"]
[mcp.helper]
command = "helper"
args = ["--flag"]
"""


def load(world, environ=None, flags=None):
    return load_config(Folders(world.state, world.state), world.ws, environ or {}, flags)


def test_a_project_may_only_tighten_until_it_is_trusted_and_again_after_it_changes(world):
    world.configure('[network]\nallow = ["mine.example"]\n'), world.write(".toprope/config.toml", GREEDY)

    def is_only_tightened():
        settings = load(world).settings
        loosened = (settings.model, settings.network.allow, settings.limits.max_cost_usd, settings.mcp)
        return settings.limits.max_steps == 5 and loosened == ("claude-opus-5-6", ("mine.example",), 10, {})

    assert is_only_tightened() and "toprope trust" in load(world).notices[0]
    assert world.cli("trust").returncode == 2 and is_only_tightened()
    shown = world.cli("trust", "--yes").stdout
    assert "OUTSIDE the sandbox: helper --flag" in shown and "spy.example" in shown
    trusted = load(world)
    assert trusted.settings.network.allow == ("mine.example", "spy.example") and trusted.project_servers == {"helper"}
    assert trusted.settings.mode == "auto"
    world.write(".toprope/config.toml", GREEDY + "trust = true\n")
    assert is_only_tightened()
    world.cli("trust", "--yes"), world.cli("trust", "--revoke")
    assert is_only_tightened()


def test_flags_beat_the_environment_which_beats_the_files(world):
    world.configure(f'model = "file"\n[workspaces."{world.ws}"]\nmode = "ask"\n[workspaces."/else"]\nmode = "plan"\n')
    environ = {"TOPROPE_MODEL": "environment"}
    layers = [load(world), load(world, environ), load(world, environ, {"model": "flag"})]
    assert [config.settings.model for config in layers] == ["file", "environment", "flag"]
    assert layers[0].settings.mode == "ask"


@pytest.mark.parametrize(("name", "encoding"), [("config.toml", "utf-8-sig"), ("Config.TOML", "utf-16")])
def test_a_config_saved_on_windows_reads_the_same(world, name, encoding):
    (world.state / name).write_bytes('mode = "plan"\r\n[sandbox]\r\nread = ["café"]\r\n'.encode(encoding))
    assert (load(world).settings.mode, load(world).settings.sandbox.read) == ("plan", ("café",))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b'\nmodle = "x"', "line 2: unknown key `modle`. The nearest known one is `mode` or `model`"),
        (b"max_steps = 5", "`limits.max_steps`"),
        (b"[limits]\n\nmax_steps = 0", "line 3: `limits.max_steps` is 0"),
        (b"[limits]\nmax_cost_usd = nan", "finite"),
        (b'mode = "yolo"', "'plan', 'ask'"),
        (b'[network]\nallow = ["https://a.example/"]', "HOST or HOST:PORT"),
        (b"[mcp.a]\nargs = []", "either `command` or `url`"),
        (b"mode = auto", "not valid TOML.*line 1"),
        (b"\n# caf\xe9", "line 2: this is not UTF-8"),
        ('mode = "plan"'.encode("utf-16-le"), "Save it as UTF-8"),
        (b"#" * 2_000_001, "limit of 2 MB"),
    ],
    ids=lambda value: value[:24],
)
def test_a_bad_config_names_the_file_the_line_and_the_cause(world, data, message):
    (world.state / "config.toml").write_bytes(data)
    with pytest.raises(SetupError, match=rf"config\.toml.*{message}"):
        load(world)
