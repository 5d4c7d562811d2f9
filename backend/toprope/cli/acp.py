"""`toprope acp`."""

import argparse
import asyncio

from toprope.cli.wiring import build_host, on_signals, run_loop
from toprope.server.acp import serve
from toprope.server.stdio import claim_stdio


def main(args: argparse.Namespace) -> int:
    if args.action == "login":
        from toprope.cli import login

        return login.main(argparse.Namespace(provider="anthropic"))
    return run_loop(_serve(args))


async def _serve(args: argparse.Namespace) -> int:
    stop = asyncio.Event()
    on_signals(stop.set)
    await serve(build_host(args), *claim_stdio(), stop)
    return 0
