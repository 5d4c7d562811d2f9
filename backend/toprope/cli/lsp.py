"""`toprope lsp`."""

import argparse

from toprope.cli.wiring import serve_stdio
from toprope.server.lsp import serve


def main(args: argparse.Namespace) -> int:
    return serve_stdio(serve, args)
