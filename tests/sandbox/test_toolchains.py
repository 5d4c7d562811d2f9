"""Ordinary work runs with no prompt. Packages come from a registry that the test serves, through the proxy."""

import hashlib
import io
import json
import os
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

from sandbox.servers import resolve, serve

POOL = """
import asyncio, multiprocessing, socket
def test_pool():
    server = socket.create_server(("127.0.0.1", 0))
    socket.create_connection(server.getsockname())
    asyncio.run(asyncio.sleep(0))
    with multiprocessing.get_context("forkserver").Pool(2) as pool:
        assert pool.map(abs, [-4]) == [4]
"""


@pytest.fixture
def registry(bench, monkeypatch):
    resolve(monkeypatch, registry=["127.0.0.1"])
    site = serve(bench.world)
    site.url = f"http://registry.test:{site.port}"
    bench.set(hosts=(f"registry.test:{site.port}",))
    yield site
    assert bench.asked == [] and bench.notices == []


def page(data, media="application/json"):
    return 200, {"content-type": media}, data if isinstance(data, bytes) else json.dumps(data).encode()


def tarball(files):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return packed.getvalue()


@pytest.mark.parametrize(
    "install",
    [
        "python3 -m venv --without-pip .venv && python3 -m pip --python .venv/bin/python install -q knot",
        "uv venv -q && uv pip install -q knot",
    ],
)
def test_a_python_package_is_installed_in_a_venv_that_works_outside(bench, registry, install):
    with zipfile.ZipFile(wheel := io.BytesIO(), "w") as archive:
        archive.writestr("knot.py", "print('tied')")
        archive.writestr("knot-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: knot\nVersion: 1\n")
        archive.writestr("knot-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr("knot-1.dist-info/RECORD", "")
    registry.pages["/knot/"] = page(b'<a href="/knot-1-py3-none-any.whl">knot-1-py3-none-any.whl</a>', "text/html")
    registry.pages["/knot-1-py3-none-any.whl"] = page(wheel.getvalue(), "application/zip")
    bench.env |= {"PIP_INDEX_URL": registry.url, "UV_DEFAULT_INDEX": registry.url, "PIP_TRUSTED_HOST": "registry.test"}
    bench.ok(f"export PIP_CONFIG_FILE=/dev/null UV_NO_CONFIG=1 PIP_DISABLE_PIP_VERSION_CHECK=1; {install}")
    assert subprocess.check_output([bench.ws / ".venv/bin/python", "-c", "import knot"], env={}) == b"tied\n"


def test_npm_installs_and_tests(bench, registry):
    manifest = {"name": "knot", "version": "1.0.0"}
    release = manifest | {"dist": {"tarball": f"{registry.url}/knot.tgz"}}
    registry.pages["/knot"] = page({"name": "knot", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": release}})
    files = {"package/package.json": json.dumps(manifest), "package/index.js": "console.log('tied')"}
    registry.pages["/knot.tgz"] = page(tarball(files), "application/gzip")
    bench.write(bench.home / ".npmrc", f"registry={registry.url}\n")
    bench.write("package.json", json.dumps({"scripts": {"test": "node -r knot -e 0"}}))
    assert "tied" in bench.ok("npm install --no-audit --no-update-notifier knot && npm test --no-update-notifier")


def test_cargo_fetches_and_builds(bench, registry):
    package = '[package]\nname = "{}"\nversion = "1.0.0"\nedition = "2021"\n'
    crate = tarball({"knot-1.0.0/Cargo.toml": package.format("knot"), "knot-1.0.0/src/lib.rs": "pub const N: u8 = 8;"})
    entry = {"name": "knot", "vers": "1.0.0", "deps": [], "features": {}, "cksum": hashlib.sha256(crate).hexdigest()}
    registry.pages |= {
        "/config.json": page({"dl": f"{registry.url}/dl"}),
        "/kn/ot/knot": page(entry),
        "/dl/knot/1.0.0/download": page(crate),
    }
    mirror = f'[source.crates-io]\nreplace-with = "m"\n[source.m]\nregistry = "sparse+{registry.url}/"\n'
    bench.write(bench.home / ".cargo/config.toml", mirror)
    bench.write("Cargo.toml", package.format("app") + '[dependencies]\nknot = "1"\n')
    bench.write("src/main.rs", 'fn main() { println!("figure {}", knot::N); }')
    assert bench.ok("cargo run -q") == "figure 8\n"


def test_make_builds_with_gcc(bench):
    bench.write("app.c", '#include <stdio.h>\nint main(void) { puts("built"); }')
    assert bench.ok("make -s CC=gcc app && ./app") == "built\n"


def test_pytest_runs_multiprocessing_and_a_loopback_server(bench):
    bench.write("test_pool.py", POOL)
    assert "1 passed" in bench.ok(f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {sys.executable} -m pytest -q")


def test_the_private_home_lasts_and_tmp_is_not_the_hosts(bench):
    bench.ok(f"echo kept > ~/note; echo first > /tmp/note-{os.getpid()}")
    assert bench.ok(f"cat /tmp/note-{os.getpid()}") == "first\n" and not Path(f"/tmp/note-{os.getpid()}").exists()
    bench.end_session()
    assert bench.ok("cat ~/note") == "kept\n" and not (bench.home / "note").exists()
