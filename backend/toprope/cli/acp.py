"""`toprope acp`."""

import argparse

from toprope.cli.wiring import serve_stdio
from toprope.server.acp import serve


def main(args: argparse.Namespace) -> int:
    if args.action == "login":
        from toprope.cli import login

        return login.main(argparse.Namespace(provider="anthropic"))
    return serve_stdio(serve, args)
