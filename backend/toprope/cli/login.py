"""`toprope login`: stores an API key, or a login to an MCP server, in the system keyring."""

import argparse
import asyncio
import getpass
import os
import sys
from pathlib import Path

from toprope.config import keys
from toprope.config.folders import Folders
from toprope.config.load import load_config
from toprope.config.settings import McpServer
from toprope.display.plain import inert
from toprope.errors import SetupError


def main(args: argparse.Namespace) -> int:
    name: str = args.provider
    if name.startswith("mcp:"):
        _log_in_to_server(name.removeprefix("mcp:"))
    else:
        keys.require_keyring_for(known_provider(name))
        print(keys.log_in(name, _ask(name).strip(), os.environ))
    return 0


def known_provider(name: str) -> str:
    if name not in keys.VARIABLES:
        raise SetupError(f"There is no provider {name!r}. Give {', '.join(keys.VARIABLES)}, or mcp:NAME.")
    return name


def _ask(provider: str) -> str:
    try:
        return getpass.getpass(f"API key for {provider} (hidden): ") if sys.stdin.isatty() else sys.stdin.readline()
    except (EOFError, UnicodeError):
        return ""


def _log_in_to_server(name: str) -> None:
    from toprope.mcp import oauth  # the SDK takes about a second to import

    folders = Folders.find(os.environ)
    server = server_named(name, folders)
    if not server.url:
        raise SetupError(f"The MCP server {name} is a program, and has no login. Give it its key in `env`.")
    if oauth.has_own_token(server):
        raise SetupError(f"The MCP server {name} has a token in its `headers`. Remove that to log in instead.")
    keys.require_keyring("Put a token in the server's `headers` instead.")
    asyncio.run(oauth.log_in(folders, server.url))
    print(f"The login to {inert(name)} is in the system keyring. Open sessions use it from their next prompt.")


def server_named(name: str, folders: Folders) -> McpServer:
    """A server in an editor's settings is named by its URL."""
    if name.startswith(("https://", "http://")):
        return McpServer(url=name)
    servers = load_config(folders, Path.cwd().resolve(), os.environ).settings.mcp
    if name not in servers:
        raise SetupError(
            f"There is no MCP server {name!r}. The config has {', '.join(sorted(servers)) or 'none'}. "
            "A project's servers wait for `toprope trust`. For one in your editor's settings, give mcp:URL."
        )
    return servers[name]
