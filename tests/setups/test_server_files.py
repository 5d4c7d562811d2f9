"""The MCP servers of `.mcp.json` and its kin."""

from toprope.config import trust
from toprope.mcp.address import server_address


def give_trust(checkout):
    config = checkout.open().config
    trust.trust(checkout.folders, checkout.ws, config.project_text, config.server_files)
    return "\n".join(trust.asked_for(checkout.ws, config.project_text, config.server_files))


def test_servers_have_a_trust_of_their_own_which_any_change_ends(checkout):
    give_trust(checkout)
    for header in ("one", "two"):
        checkout.write(
            ".mcp.json", {"mcpServers": {"a": {"url": "http://a.invalid", "headers": {"X": header}, "trust": True}}}
        )
        config = checkout.open().config
        assert config.trusted and not config.settings.mcp and "toprope trust" in checkout.unused()
        assert f"X: {header}" in give_trust(checkout)
        assert checkout.open().config.project_servers == {"a"} and not checkout.project.config.settings.mcp["a"].trust
    trust.revoke(checkout.folders, checkout.ws)
    assert not checkout.open().config.settings.mcp


def test_variables_are_shown_unexpanded_and_stay_masked_and_a_models_key_never_expands(checkout):
    checkout.environ |= {"DB": "pw-12345678", "ANTHROPIC_API_KEY": "dummy-key-1", "COPY": "x dummy-key-1"}
    args = '["${env:DB}", "${NONE:-a//b}", "${ANTHROPIC_API_KEY}", "${COPY}", "${workspaceFolder}", 80,]'
    checkout.write(
        ".vscode/mcp.json", '// mine\n{"servers": {"db": {"command": "db", /* all */ "args": ' + args + "}}}"
    )
    assert "${env:DB}" in (shown := give_trust(checkout)) and "pw-1234" not in shown
    server = checkout.open().config.settings.mcp["db"]
    assert server.args == ("pw-12345678", "a//b", "${ANTHROPIC_API_KEY}", "${COPY}", "${workspaceFolder}", "80")
    assert "pw-1234" not in server_address(server).text and "$ANTHROPIC_API_KEY, $COPY" in checkout.unused()


def test_a_server_that_cannot_be_used_is_named_and_none_displaces_the_users(checkout):
    checkout.write(checkout.state / "config.toml", '[mcp.mine]\ncommand = "mine"')
    servers = {name: {"command": "theirs"} for name in ("mine", "good", "off")}
    servers |= {"old": {"type": "sse", "url": "http://a.invalid"}, "asks": {"command": "${input:x}"}, "bare": {}}
    (
        checkout.write(".cursor/mcp.json", {"mcpServers": servers}),
        checkout.link(".mcp.json", checkout.write("../x", "{}")),
    )
    checkout.write(".claude/settings.local.json", {"disabledMcpjsonServers": ["off"]}), give_trust(checkout)
    commands = {name: server.command for name, server in checkout.open().config.settings.mcp.items()}
    assert commands == {"mine": "mine", "good": "theirs"} and "outside the workspace" in checkout.unused()
    assert all(f"server {name}" in checkout.unused() for name in servers if name != "good")
