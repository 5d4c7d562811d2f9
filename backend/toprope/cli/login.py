"""`toprope login`: stores an API key in the system keyring."""

import argparse
import getpass
import os
import sys

from toprope.config import keys
from toprope.errors import SetupError


def main(args: argparse.Namespace) -> int:
    provider: str = args.provider
    keys.require_keyring(provider)
    key = _ask(provider).strip()
    if not keys.is_well_formed(key):
        raise SetupError("That is not an API key, so nothing was stored. Paste the key alone, on one line.")
    keys.store_key(provider, key)
    print(f"The {provider} key is in the system keyring.")
    if os.environ.get(variable := keys.VARIABLES[provider]):
        print(f"{variable} is set too, and is used first. Unset it to use the stored key.")
    return 0


def _ask(provider: str) -> str:
    try:
        return getpass.getpass(f"API key for {provider} (hidden): ") if sys.stdin.isatty() else sys.stdin.readline()
    except (EOFError, UnicodeError):
        return ""
