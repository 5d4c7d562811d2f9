"""`local`: finding a server, starting one, and getting its weights. `real_model.py` does it with the real one."""

import hashlib
import json
import subprocess
import sys
from pathlib import Path

import pytest

from models.fake_hosts import HostHandler
from support.world import eventually, running
from toprope.errors import SetupError
from toprope.models.providers import weights

WEIGHTS = b"GGUF" + bytes(50_000)
LLAMA_SERVER = f"""#!{sys.executable}
import json, os, sys
from http.server import BaseHTTPRequestHandler, HTTPServer

flags = dict(zip(sys.argv[1::2], sys.argv[2::2]))
json.dump([flags, dict(os.environ)], open(os.environ["HOME"] + "/started.json", "w"))
if open(flags["--model"], "rb").read(4) != b"GGUF":
    sys.exit("invalid magic")

class Page(BaseHTTPRequestHandler):
    def do_GET(self):
        allowed = self.path == "/health" or self.headers["authorization"] == "Bearer " + os.environ["LLAMA_API_KEY"]
        self.send_response(200 if allowed else 401)
        self.end_headers()
        self.wfile.write(json.dumps({{"default_generation_settings": {{"n_ctx": 777}}}}).encode())

HTTPServer((flags["--host"], int(flags["--port"])), Page).serve_forever()
"""


@pytest.fixture
def started(tmp_path):
    """Puts a stand-in for llama-server on PATH, and reads what it was started with."""
    program = tmp_path / "bin" / "llama-server"
    program.parent.mkdir()
    program.write_text(LLAMA_SERVER)
    program.chmod(0o755)
    return lambda: json.loads((tmp_path / "started.json").read_text())


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "my models"
    folder.mkdir()
    for name in ("m-00001-of-00002.gguf", "m-00002-of-00002.gguf", "mmproj-m.gguf"):
        (folder / name).write_bytes(WEIGHTS)
    return folder


def be_hub(host, repo, file):
    class Hub(HostHandler):
        def do_HEAD(self, data=b""):
            commit = f"x-repo-commit: {'1' * 40}\r\n"
            if self.path == f"/{repo}/resolve/main/{file}":
                etag = f'etag: "{hashlib.sha256(WEIGHTS).hexdigest()}"\r\n'
                self.raw(200, data, "application/octet-stream", len(WEIGHTS) - len(data), commit + etag)
            else:
                self.raw(404, b"", "text/plain", 0, commit + "x-error-code: EntryNotFound\r\n")

        def do_GET(self):
            if self.path.startswith(f"/api/models/{repo}/tree/"):
                return self.send(200, [{"type": "file", "path": file, "size": len(WEIGHTS), "oid": "2" * 40}])
            if "/resolve/" not in self.path:
                return super().do_GET()
            host.asked.append("weights")
            return self.do_HEAD(WEIGHTS)

    host.RequestHandlerClass = Hub


def test_a_running_ollama_serves_a_model_that_can_call_tools(talk, host):
    host.pages["/v1/models"] = {"data": [{"id": "not-llama-cpp"}]}
    host.be_ollama({"embedder": ["embedding"], "coder": ["tools"]})
    talk("local").ask()
    assert host.body["model"] == "coder"


def test_with_nothing_to_run_it_says_what_to_install(talk):
    with pytest.raises(SetupError, match=r"Install llama\.cpp"):
        talk("local").prepare()


def test_a_folder_is_served_without_our_keys_until_the_model_is_closed(talk, started, folder):
    chat = talk(f"local:{folder}")
    assert chat.prepare() == 777
    flags, variables = started()
    assert flags["--model"] == str(folder / "m-00001-of-00002.gguf") and "ANTHROPIC_API_KEY" not in variables
    assert running(flags["--model"])
    chat.run(chat.model.close())
    assert not running(flags["--model"])


def test_the_server_dies_with_a_killed_agent(environ, started, folder):
    code = (
        "import asyncio, os, sys; from toprope.config.folders import Folders\n"
        "from toprope.config.settings import Settings; from toprope.models.catalog import open_model\n"
        "async def main():\n"
        "    await open_model(sys.argv[1], Settings(), os.environ, Folders.find(os.environ)).prepare(str)\n"
        "    print('ready', flush=True); await asyncio.sleep(100)\n"
        "asyncio.run(main())"
    )
    with subprocess.Popen([sys.executable, "-c", code, f"local:{folder}"], stdout=subprocess.PIPE) as agent:
        ready = agent.stdout.readline()
        agent.kill()
    assert ready == b"ready\n" and eventually(lambda: not running(started()[0]["--model"]))


def test_weights_that_are_missing_ambiguous_or_broken_are_explained(talk, started, folder):
    (folder / "broken.gguf").write_text("not weights")
    for where, message in [
        (folder / "absent", "does not exist"),
        (folder, r"holds broken\.gguf, m-00001"),
        (folder / "broken.gguf", "invalid magic"),
        ("hf://owner/repo", "names no file"),
    ]:
        with pytest.raises(SetupError, match=message):
            talk(f"local:{where}").prepare()


def test_the_default_is_downloaded_once_with_progress(talk, host, started):
    be_hub(host, *weights.DEFAULT.removeprefix("hf://").rsplit("/", 1))
    first, second = talk("local"), talk("local")
    assert first.prepare() == second.prepare() == 777
    assert any("100% of 50.0kB" in line for line in first.progress) and host.asked.count("weights") == 1
    assert Path(started()[0]["--model"]).read_bytes() == WEIGHTS


def test_a_wrong_file_name_gets_the_right_ones_and_a_wrong_case_is_forgiven(talk, host, started):
    be_hub(host, "owner/repo", "Model-Q4.gguf")
    with pytest.raises(SetupError, match=r"its GGUF files are: Model-Q4\.gguf"):
        talk("local:hf://owner/repo/other.gguf").prepare()
    assert talk("local:hf://owner/repo/model-q4.gguf").prepare() == 777
