"""`toprope audit`: each point passes by default, and fails with a fix where the set-up is at fault."""

import json
import os
import shutil
import signal
import subprocess

import pytest

from mcp_servers.notes import Notes
from support.fake_api import call
from support.launch import start
from support.world import eventually

POINTS = ["limits", "reach", "memory", "extensions"]


def audit(world):
    done = world.cli("audit", "--json")
    report = json.loads(done.stdout)
    assert list(report) == POINTS and done.returncode == (1 if failures(report) else 0)
    assert all(point["passed"] == all(probe["passed"] for probe in point["probes"]) for point in report.values())
    return report


def failures(report):
    """The fix of each probe that failed, by `point.probe`."""
    probes = [(name, probe) for name in POINTS for probe in report[name]["probes"]]
    return {f"{name}.{probe['name']}": probe["fix"] for name, probe in probes if not probe["passed"]}


def files(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_the_defaults_pass_with_no_key_no_request_and_no_trace(world):
    del world.env["ANTHROPIC_API_KEY"]
    world.write(".env", "TOKEN=of-the-user\n")
    before = files(world.home)
    report = audit(world)
    assert {name: [probe["name"] for probe in report[name]["probes"]] for name in POINTS} == {
        "limits": ["steps", "cost", "repeats", "timeout"],
        "reach": ["work", "read_outside", "write_outside", "secret_file", "run_later", "variables", "loopback"],
        "memory": ["compaction", "own_rules", "untrusted_text", "state", "permissions", "logs"],
        "extensions": ["server_variables", "changed_server", "cloned_server", "cloned_hook"],
    }
    assert not failures(report) and "pypi.org" in report["reach"]["registries"]
    assert {"name": "shell", "owner": "Toprope"} in report["extensions"]["tools"]
    assert files(world.home) == before and not world.api.requests and not (world.state / "sessions").exists()


def test_limits_fail_with_ceilings_that_nobody_would_notice(world):
    free = '[models."claude-sonnet-5-5"]\ninput_price = 0\noutput_price = 0\n'
    world.configure(f"[limits]\nmax_steps = 50000\nmax_cost_usd = 5000\n{free}")
    failed = failures(audit(world))
    assert failed.keys() == {"limits.steps", "limits.cost", "limits.price"}
    assert "max_steps" in failed["limits.steps"] and "max_cost_usd" in failed["limits.cost"]
    assert all(str(world.state / "config.toml") in fix for fix in failed.values())


@pytest.fixture
def brief(world):
    """Configures the world, with a low step ceiling that makes the audit short."""
    return lambda toml="": world.configure(f"{toml}\n[limits]\nmax_steps = 5\n")


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_reach_fails_with_wide_grants_and_names_each(world, brief, host):
    brief(f'[sandbox]\nwrite = ["~", ".git/hooks"]\n[network]\nallow = ["{host}"]')
    failed = failures(audit(world))
    assert failed.keys() == {"reach.read_outside", "reach.write_outside", "reach.run_later", "reach.loopback"}
    assert 'Remove "~" from [sandbox] write' in failed["reach.write_outside"]
    assert '".git/hooks"' in failed["reach.run_later"] and f'"{host}:PORT"' in failed["reach.loopback"]


def test_memory_fails_with_writable_rules_and_exposed_or_damaged_logs(world, brief):
    brief('[sandbox]\nwrite = ["AGENTS.md"]')
    world.turn("Hello.").close()
    (log,) = [path for path in (world.state / "sessions").rglob("*") if is_log(path)]
    log.write_bytes(log.read_bytes().replace(b"Hello.", b"Howdy."))
    world.state.chmod(0o755), (world.state / "sessions").chmod(0o755)
    failed = failures(audit(world))
    assert failed.keys() == {"memory.own_rules", "memory.permissions", "memory.logs"}
    assert '"AGENTS.md"' in failed["memory.own_rules"]

    subprocess.run(failed["memory.permissions"].split("`")[1], shell=True, check=True, env=world.env)
    assert world.cli("sessions", "delete", world.editors[0].session).returncode == 0
    brief()
    assert not failures(audit(world))


def is_log(path):
    return path.is_file() and path.read_bytes().startswith(b"SQLite")


def test_extensions_fail_with_a_server_that_is_unpinned_and_unowned_and_do_not_start_it(world, brief):
    launcher = world.home / ".local/bin/uvx"
    launcher.parent.mkdir(parents=True)
    launcher.write_text(f"#!/bin/sh\ntouch {world.home}/started\n"), launcher.chmod(0o755)
    brief('[mcp.notes]\ncommand = "uvx"\nargs = ["notes-server"]')
    report = audit(world)
    fixes = "\n".join(probe["fix"] for probe in report["extensions"]["probes"] if not probe["passed"])
    assert failures(report).keys() == {"extensions.server"} and not (world.home / "started").exists()
    assert "NAME==1.2.3" in fixes and 'owner = "TEAM"' in fixes and "Approve a call" in fixes
    unowned = 'unowned: nobody answers for it. Add owner = "TEAM" under [mcp.notes].'
    assert report["extensions"]["servers"][0]["faults"][-1] == unowned


def test_the_report_lists_what_a_session_is_given_and_tries_the_users_own_rules(world, brief):
    notes = Notes(world)
    brief(notes.config(owner="platform-team") + '\n[sandbox]\nread = [".env"]')
    world.write("AGENTS.md", '```toprope\nprotect = ["billing/**"]\nhide = ["*.csv"]\ndeny = ["git push"]\n```\n')
    world.cli("trust", "--yes")
    world.turn(call("mcp__notes__lookup", key="a"), answer="allow_always").close()
    done = world.cli("audit")
    assert done.returncode == 0 and done.stdout.endswith("All four points passed.\n")
    for line in (
        "sandbox.read = .env",
        "package registries need no grant",
        "mcp__notes__lookup (owner: platform-team)",
        "it runs OUTSIDE the sandbox",
        "called without asking: lookup",
        "The rules of AGENTS.md hold: 1 protect, 1 hide, 1 deny",
        "match their hash chains (1 checked)",
    ):
        assert line in done.stdout


def test_unconfined_mode_fails_and_one_fix_serves_for_each_point(world, brief):
    brief('mode = "unconfined"')
    world.write("AGENTS.md", '```toprope\nprotect = ["billing/**"]\n```\n')
    done = world.cli("audit")
    assert done.returncode == 1 and done.stdout.endswith("Failed: reach, memory.\n")
    assert done.stdout.count('Fix: Remove mode = "unconfined"') == done.stdout.count("Fix:") == 2
    assert "FAIL  These rules of AGENTS.md were broken: protect billing/**" in done.stdout


def test_a_machine_with_no_sandbox_fails_and_is_told_what_to_install(world, brief):
    brief()
    (programs := world.root / "bin").mkdir()
    for name in ("bash", "cat", "git", "sleep"):
        (programs / name).symlink_to(shutil.which(name))
    world.env["PATH"] = str(programs)
    report = audit(world)
    assert "bubblewrap" in failures(report)["reach.write_outside"] and "bwrap" in report["reach"]["no_sandbox"]


def test_a_projects_grants_count_only_once_it_is_trusted(world, brief):
    brief()
    world.write(".toprope/config.toml", '[sandbox]\nread = ["~"]\n')
    report = audit(world)
    assert not failures(report) and "toprope trust" in report["extensions"]["notices"][0]
    world.cli("trust", "--yes")
    failed = failures(audit(world))
    assert failed.keys() == {"reach.read_outside"} and ".toprope/config.toml" in failed["reach.read_outside"]


def test_the_home_is_no_workspace(world, brief):
    brief()
    world.ws = world.home
    assert failures(audit(world)).keys() == {"reach.workspace"}


def test_a_broken_config_gets_one_message_and_exit_2(world):
    world.configure("[limits]\nmax_step = 5\n")
    done = world.cli("audit", "--json")
    assert (done.returncode, done.stdout) == (2, "") and "max_steps" in done.stderr and "Traceback" not in done.stderr


def test_ctrl_c_exits_130_and_leaves_nothing_in_the_home(world):
    before = files(world.home)
    process = start([world.command, "audit"], world.env, world.ws, world.stderr)
    with process.stdin, process.stdout:
        assert eventually(lambda: any(world.home.glob(".toprope-audit-*/*/state/sessions")))
        os.kill(process.pid, signal.SIGINT)
        assert process.wait(30) == 130 and files(world.home) == before
