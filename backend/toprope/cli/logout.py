"""`toprope logout`: takes out of the system keyring what `toprope login` stored."""

import argparse
import asyncio
import os

from toprope.cli.login import known_provider, server_named
from toprope.config import keys
from toprope.config.folders import Folders
from toprope.display.plain import inert
from toprope.errors import TopropeError

_NO_KEYRING = "So there is nothing to log out of."


def main(args: argparse.Namespace) -> int:
    name: str = args.provider
    if name.startswith("mcp:"):
        _log_out_of_server(name.removeprefix("mcp:"))
    else:
        _remove_key(known_provider(name))
    return 0


def _remove_key(provider: str) -> None:
    keys.require_keyring(_NO_KEYRING)
    keyring = keys.system_keyring()
    try:
        if was_stored := keyring.get_password(keys.SERVICE, provider) is not None:
            keyring.delete_password(keys.SERVICE, provider)
    except Exception as error:  # backends let their platform's own errors through
        raise TopropeError("The keyring did not remove the key. Unlock it, and try again.") from error
    print(f"The {provider} key is removed from the keyring." if was_stored else f"No {provider} key is stored.")
    if variable := keys.variable_with_key(provider, os.environ):
        print(f"{variable} is set, and is still used.")


def _log_out_of_server(name: str) -> None:
    from toprope.mcp import oauth  # the SDK takes about a second to import

    folders = Folders.find(os.environ)
    url = server_named(name, folders).url
    keys.require_keyring(_NO_KEYRING)
    match asyncio.run(oauth.log_out(folders, url)) if url else oauth.Logout.NOT_LOGGED_IN:
        case oauth.Logout.NOT_LOGGED_IN:
            print(f"No login to {inert(name)} is stored.")
        case oauth.Logout.REVOKED:
            print(f"The login to {inert(name)} is removed from the keyring, and the server has revoked it.")
        case oauth.Logout.REMOVED:
            print(f"The login to {inert(name)} is removed from the keyring.")
            print("The server did not confirm that it is revoked. You can revoke it on the server's site.")
