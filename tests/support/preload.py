"""What the fork server imports once. The tests of an installed package start from nothing instead."""

import importlib

for name in ("anthropic", "anthropic.resources", "git", "toprope.cli.run", "toprope.agent.turn", "toprope.server.lsp"):
    importlib.import_module(name)
