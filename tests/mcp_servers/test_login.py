"""`toprope login` and `logout` for `mcp:NAME`, and the sessions between, against the official SDK's OAuth server."""

import pytest

from mcp_servers.hosted import Tickets, serving
from mcp_servers.notes import play, table
from support.fake_api import call


@pytest.fixture
def tickets(world):
    tickets = Tickets()
    with serving(tickets.app) as (_, tickets.stop):
        world.configure(table("tickets", url=tickets.url))
        world.env["PYTHON_KEYRING_BACKEND"] = "support.file_keyring.FileKeyring"
        world.env["BROWSER"] = "curl --silent --location --output /dev/null %s"
        yield tickets


def greet():
    return call("mcp__tickets__greet")


def test_a_login_is_asked_for_used_renewed_and_lost(world, tickets):
    editor = world.turn("Hello.", answer="allow_once")
    assert "Run `toprope login mcp:tickets`" in editor.said() and not tickets.clients

    done = world.cli("login", "mcp:tickets")
    assert done.returncode == 0, done.stderr
    play(world, editor, first := greet())
    assert first.text.startswith("Hello") and tickets.refreshes == 0

    tickets.access.clear()
    play(world, editor, renewed := greet())
    world.turn(elsewhere := greet(), answer="allow_once")
    assert renewed.text.startswith("Hello") and elsewhere.text.startswith("Hello") and tickets.refreshes == 1

    stored = b"".join(file.read_bytes() for file in world.state.rglob("*") if file.is_file())
    for token in (*tickets.access, *tickets.refresh):
        assert token in (world.home / "keyring.json").read_text()
        assert token.encode() not in stored and token not in renewed.text + elsewhere.text

    tickets.access.clear(), tickets.refresh.clear()
    play(world, editor, refused := greet())
    assert refused.failed and "no longer takes your login. Run `toprope login mcp:tickets`" in editor.said()
    assert "no longer takes your login" in world.turn("Hello.").said()

    assert world.cli("login", f"mcp:{tickets.url}").returncode == 0
    play(world, editor, again := greet())
    assert again.text.startswith("Hello")


def test_a_logout_revokes_the_login_and_ends_its_use_in_an_open_session(world, tickets):
    world.cli("login", "mcp:tickets")
    editor, issued = world.turn(before := greet(), answer="allow_once"), list(tickets.refresh)
    assert "the server has revoked it" in world.cli("logout", "mcp:tickets").stdout and tickets.revoked == issued
    assert (world.home / "keyring.json").read_text() == "{}"
    play(world, editor, after := greet())
    assert before.text.startswith("Hello") and after.failed and "Run `toprope login mcp:tickets`" in editor.said()
    again = world.cli("logout", "mcp:tickets")
    assert (again.returncode, again.stdout) == (0, "No login to tickets is stored.\n")


def test_a_logout_needs_no_server_and_removes_only_what_it_names(world, tickets):
    (keyring := world.home / "keyring.json").write_text('{"toprope/anthropic": "dummy"}')
    world.cli("login", "mcp:tickets")
    tickets.stop()
    done = world.cli("logout", f"mcp:{tickets.url}")
    assert "did not confirm" in done.stdout and done.returncode == 0
    assert keyring.read_text() == '{"toprope/anthropic": "dummy"}'
    assert "ANTHROPIC_API_KEY is set, and is still used" in world.cli("logout").stdout and keyring.read_text() == "{}"


def test_a_refused_login_stores_nothing(world, tickets):
    tickets.consents = False
    done = world.cli("login", "mcp:tickets")
    assert done.returncode == 1 and "The login was refused" in done.stderr and "Traceback" not in done.stderr
    assert not tickets.access and "Run `toprope login mcp:tickets`" in world.turn("Hello.").said()


def test_what_cannot_be_logged_in_to_is_explained(world, tickets):
    keyed = table("keyed", url=tickets.url, headers={"Authorization": "Bearer dummy"})
    world.configure(table("tickets", url=tickets.url) + table("local", command="notes") + keyed)
    world.env["PYTHON_KEYRING_BACKEND"] = "keyring.backends.null.Keyring"
    for name, words in [
        ("tickets", "no provider 'tickets'"),
        ("mcp:tikets", "The config has keyed, local, tickets"),
        ("mcp:local", "is a program"),
        ("mcp:keyed", "has a token in its `headers`"),
        ("mcp:tickets", "no keyring"),
    ]:
        done = world.cli("login", name)
        assert done.returncode == 2 and words in done.stderr, done.stderr
    assert not tickets.clients
