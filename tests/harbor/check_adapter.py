"""`make test-harbor`: the real `harbor run` installs Toprope, gives it tasks and grades them. The model is scripted.

Bubblewrap stands in for Docker. The install needs uv on PATH, or in `UV` as under `uv run`, and the package index.
"""

import asyncio
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import unittest
import uuid
from pathlib import Path

from harbor.environments.base import BaseEnvironment, ExecResult

HERE = Path(__file__).resolve().parent
REPOSITORY = HERE.parents[1]
KEY = "dummy-key-for-tests"
UV = os.environ.get("UV") or shutil.which("uv")
# What an install needs to know of this machine's package index.
CARRIED = ("SSL_CERT_FILE", "SSL_CERT_DIR", "UV_DEFAULT_INDEX", "UV_INDEX_URL")
SERVE = 'while read -r job; do (bash "$job" >"$job.out" 2>"$job.err"; echo $? >"$job.rc") </dev/null & done'


class Box(BaseEnvironment):
    """A scratch root over this machine's programs. As in a container, processes last until it stops."""

    @staticmethod
    def type():
        return "box"

    def _validate_definition(self):
        pass

    async def start(self, force_build):
        self.root = Path(tempfile.mkdtemp(dir=os.environ["BOX_PARENT"]))
        for folder in ("app", "home", "jobs", "tmp", "tools", "logs/agent", "logs/verifier", "logs/artifacts"):
            (self.root / folder).mkdir(parents=True)
        cache = os.environ["BOX_CACHE"]
        argv = ["bwrap", "--unshare-pid", "--die-with-parent", "--bind", self.root, "/", "--bind", cache, cache]
        for folder in ("/usr", "/bin", "/lib", "/lib64", "/etc", sys.base_prefix):
            argv += ["--ro-bind-try", folder, folder]
        argv += ["--ro-bind", UV, "/tools/uv", "--proc", "/proc", "--dev", "/dev", "bash", "-c", SERVE]
        env = {name: os.environ[name] for name in CARRIED if name in os.environ}
        env |= {"PATH": f"/tools:{sys.base_prefix}/bin:/usr/bin:/bin", "HOME": "/home"}
        env |= {"UV_CACHE_DIR": cache, "UV_LINK_MODE": "symlink"}
        self.process = subprocess.Popen(argv, stdin=subprocess.PIPE, env=env, text=True)

    async def stop(self, delete):
        self.process.communicate()
        shutil.rmtree(self.root)

    async def exec(self, command, cwd=None, env=None, timeout_sec=None, user=None):
        job = f"/jobs/{uuid.uuid4().hex}"
        exports = [f"export {name}={shlex.quote(value)}" for name, value in (self._merge_env(env) or {}).items()]
        self._here(job).write_text("\n".join([*exports, f"cd {shlex.quote(cwd or '/app')}", command]))
        print(job, file=self.process.stdin, flush=True)
        code, out, err = (self._here(f"{job}.{kind}") for kind in ("rc", "out", "err"))
        while not (code.exists() and code.read_text()):
            assert self.process.poll() is None, "bubblewrap has ended"
            await asyncio.sleep(0.02)
        return ExecResult(stdout=out.read_text(), stderr=err.read_text(), return_code=int(code.read_text()))

    async def upload_file(self, source_path, target_path):
        shutil.copy(source_path, self._here(target_path))

    async def upload_dir(self, source_dir, target_dir):
        shutil.copytree(source_dir, self._here(target_dir), dirs_exist_ok=True)

    async def download_file(self, source_path, target_path):
        shutil.copy(self._here(source_path), target_path)

    async def download_dir(self, source_dir, target_dir):
        shutil.copytree(self._here(source_dir), target_dir, dirs_exist_ok=True)

    def _here(self, path):
        return self.root / str(path).lstrip("/")


class Trials(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="toprope-harbor-")))
        self.api = FakeApi()
        self.addCleanup(self.api.close)

    def harbor(self, *flags, instruction="Do it.", test="true", toml="", model="anthropic/claude-sonnet-5-6", key=KEY):
        task = self.folder / "task"
        files = {
            "instruction.md": instruction,
            "task.toml": toml,
            "environment/Dockerfile": "FROM debian\nWORKDIR /app\n",
            "tests/test.sh": f"#!/bin/bash\nif {test}; then echo 1; else echo 0; fi >/logs/verifier/reward.txt\n",
        }
        for name, text in files.items():
            (task / name).parent.mkdir(parents=True, exist_ok=True)
            (task / name).write_text(text)
        clean = {name: os.environ[name] for name in (*CARRIED, "PATH") if name in os.environ} | {
            "HOME": str(self.folder),
            "PYTHONPATH": os.pathsep.join(map(str, (HERE, REPOSITORY / "backend", REPOSITORY / "protocol"))),
            "UV": UV,
            "BOX_PARENT": str(self.folder),
            "BOX_CACHE": subprocess.check_output([UV, "cache", "dir"], text=True).strip(),
            "HARBOR_TELEMETRY": "0",
            "COLUMNS": "500",
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",
            "ANTHROPIC_API_KEY": key,
            "ANTHROPIC_BASE_URL": self.api.url,
        }
        argv = [Path(sys.executable).with_name("harbor"), "run", "--path", task, "--env", "check_adapter:Box"]
        argv += ["--agent", "toprope.harbor:Toprope", "--model", model, *flags]
        return subprocess.run(argv, env=clean, cwd=self.folder, capture_output=True, text=True, timeout=600)

    def trial(self, script, *flags, **task):
        self.api.play(script)
        done = self.harbor(*flags, **task)
        results = list(self.folder.glob("jobs/*/*/result.json"))
        self.assertEqual((len(results), self.api.violations), (1, []), done.stdout + done.stderr)
        return json.loads(results[0].read_text())

    def test_a_task_is_solved_and_its_server_is_still_up_for_the_tests(self):
        instruction = '--Serve $HOME\'s `page`, "now". é\n' + "Long. " * 30_000
        serve = "mkfifo /tmp/door; while true; do cat page.txt >/tmp/door; sleep 1; done"
        script = [call("write", path="page.txt", content="hello\n"), shell(serve, background=True), shell("ls")]
        test = 'test "$(timeout 30 head -1 /tmp/door)" = hello'
        result = self.trial(script, "--effort", "high", instruction=instruction, test=test)
        self.assertIsNone(result["exception_info"])
        self.assertEqual(result["verifier_result"]["rewards"], {"reward": 1})
        self.assertEqual(result["agent_info"]["version"], __version__)
        first = self.api.steps[0]
        self.assertTrue(any(instruction.strip() in block.get("text", "") for _, block in first.blocks))
        self.assertEqual((first.body["model"], first.body["output_config"]["effort"]), ("claude-sonnet-5-6", "high"))
        used, sent = result["agent_result"], sum(request.tokens for request in self.api.requests)
        self.assertEqual((used["n_input_tokens"], used["n_output_tokens"]), (sent, 100 * len(self.api.requests)))
        self.assertAlmostEqual(used["cost_usd"], (2 * sent + 10 * used["n_output_tokens"]) / 1e6)
        self.assertEqual(used["metadata"], {"stop_reason": "end_turn"})
        kept = [path for path in self.folder.glob("jobs/**/*") if path.is_file()]
        self.assertEqual([path for path in kept if KEY.encode() in path.read_bytes()], [])

    def test_a_tasks_server_and_skills_are_offered_and_a_ceiling_is_no_error(self):
        skill = self.folder / "skills/knots/SKILL.md"
        skill.parent.mkdir(parents=True)
        skill.write_text("---\nname: knots\ndescription: Ties a bowline.\n---\nMake a loop.\n")
        server = "from mcp.server.mcpserver import MCPServer as S; s = S('a'); s.add_tool(lambda: 'zero', 'z'); s.run()"
        toml = '[[environment.mcp_servers]]\nname = "sums"\ntransport = "stdio"\n'
        toml += f'command = "/installed-agent/toprope/venv/bin/python"\nargs = ["-c", "{server}"]\n'
        script = [zero := call("mcp__sums__z"), shell("touch two"), shell("touch three")]
        flags = ["--ak", "max_steps=2", "--skill", skill.parent]
        result = self.trial(script, *flags, toml=toml, test="test -e two -a ! -e three")
        self.assertEqual((result["exception_info"], zero.text), (None, "zero"))
        self.assertIn("Ties a bowline.", self.api.steps[0].text)
        self.assertEqual(result["verifier_result"]["rewards"], {"reward": 1})
        self.assertEqual(result["agent_result"]["metadata"], {"stop_reason": "max_turn_requests"})

    def test_when_time_is_up_the_turn_is_cancelled_and_its_cost_is_kept(self):
        result = self.trial([shell("sleep 600", timeout=600)], toml="[agent]\ntimeout_sec = 30\n")
        self.assertEqual(result["exception_info"]["exception_type"], "AgentTimeoutError")
        self.assertEqual(result["agent_result"]["metadata"], {"stop_reason": "cancelled"})
        self.assertGreater(result["agent_result"]["cost_usd"], 0)

    def test_a_refused_key_is_an_error_of_the_trial(self):
        result = self.trial([Fault(401)])
        self.assertEqual(result["exception_info"]["exception_type"], "AgentAuthenticationError")

    def test_an_agent_that_dies_is_not_waited_for(self):
        result = self.trial([shell("kill -9 $(cut -d' ' -f4 /proc/$PPID/stat)")])  # its keeper's parent
        self.assertIn("Toprope has stopped", result["exception_info"]["exception_message"])
        self.assertGreater(result["agent_result"]["cost_usd"], 0)

    def test_a_missing_key_or_an_unknown_provider_is_named_before_any_trial(self):
        for options, words in (({"key": ""}, "ANTHROPIC_API_KEY"), ({"model": "mistral/large"}, "PROVIDER/NAME")):
            done = self.harbor(**options)
            self.assertIn(words, done.stdout + done.stderr)
            self.assertEqual((bool(done.returncode), list(self.folder.glob("jobs/*/*/result.json"))), (True, []))


if __name__ == "__main__":
    sys.path.append(str(HERE.parent))
    from support.fake_api import FakeApi, Fault, call, shell
    from toprope import __version__

    unittest.main(verbosity=2)
