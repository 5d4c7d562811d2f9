"""A real model under llama.cpp makes a real edit through `toprope run`, once in each wire format.

Needs `llama-server` on PATH. The first run downloads 3.4 GB. The model is too small to
solve tasks, so the edit is dictated: this tests the providers against a real server, and nothing else.
"""

import argparse
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import httpx2
import platformdirs
import small_model

BEFORE, AFTER = 'GREETING = "hello"\n', 'GREETING = "goodbye"\n'
TASK = (
    "Change hello to goodbye in greeting.py. Answer with exactly this tool call:\n<tool_call>\n"
    '{"name": "edit", "arguments": {"edits": [{"path": "greeting.py", "search": "hello", "replace": "goodbye"}]}}'
    "\n</tool_call>"
)
FORMATS = {"Chat Completions": "local", "Responses": "openai:small", "Messages": "anthropic:small"}


@contextmanager
def serving(weights, template, log):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    options = f"--host 127.0.0.1 --port {port} --ctx-size 8192 --parallel 1 --temp 0 --predict 200 --poll 0 --jinja"
    environ = os.environ | {"OMP_WAIT_POLICY": "PASSIVE"}  # threads that spin crawl on a busy machine
    with (
        log.open("wb") as output,
        subprocess.Popen(
            ["llama-server", "--model", weights, *options.split(), *template], stdout=output, stderr=output, env=environ
        ) as server,
    ):
        try:
            while not is_ready(url):
                if server.poll() is not None:
                    sys.exit(f"llama-server did not start: see {log}")
                time.sleep(0.5)
            yield url
        finally:
            server.kill()


def is_ready(url):
    try:
        return httpx2.get(f"{url}/health", trust_env=False).is_success
    except httpx2.HTTPError:
        return False


def makes_the_edit(model, url, home):
    workspace = home / "project"
    workspace.mkdir(exist_ok=True)
    (workspace / "greeting.py").write_text(BEFORE)
    (home / "state").mkdir(exist_ok=True)
    (home / "state/config.toml").write_text('[models."openai:small"]\napi = "responses"\n')
    environ = {
        "HOME": str(home),
        "PATH": os.environ["PATH"],
        "TOPROPE_HOME": str(home / "state"),
        **dict.fromkeys(("ANTHROPIC_API_KEY", "OPENAI_API_KEY"), "dummy-key"),
        "OPENAI_BASE_URL": f"{url}/v1",
        **dict.fromkeys(("ANTHROPIC_BASE_URL", "TOPROPE_LLAMA_URL", "OLLAMA_HOST", "HF_ENDPOINT"), url),
    }
    command = [Path(sys.executable).with_name("toprope"), "run", "--model", model, "--max-steps", "2", TASK]
    done = subprocess.run(command, cwd=workspace, env=environ, stdin=subprocess.DEVNULL)
    # The second step shows that the server takes the call and its result back. The limit (3) may end the turn there.
    return done.returncode in (0, 3) and (workspace / "greeting.py").read_text() == AFTER


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gguf", type=Path, help=f"use this model in place of {small_model.REPO}")
    cache = platformdirs.user_cache_path("toprope-tests", ensure_exists=True)
    weights = parser.parse_args().gguf
    # The cached model may hold an older template.
    template = [] if weights else ["--chat-template-file", small_model.TEMPLATE]
    if not shutil.which("llama-server"):
        sys.exit("llama-server is not on PATH. Get it with: conda install -c conda-forge llama.cpp")
    if not weights and not (weights := cache / "small.gguf").exists():
        small_model.build(weights)
    with tempfile.TemporaryDirectory(dir=cache) as home, serving(weights, template, cache / "llama-server.log") as url:
        results = {name: makes_the_edit(model, url, Path(home)) for name, model in FORMATS.items()}
    for name, passed in results.items():
        print(f"{name}: {'made the edit' if passed else 'FAILED'}")
    return 0 if all(results.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
