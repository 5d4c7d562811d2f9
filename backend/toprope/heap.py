"""Keeping the garbage collector from walking what is built to last."""

import gc
import importlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType


@contextmanager
def uncollected() -> Iterator[None]:
    """For work that makes many objects and no garbage. Of several threads, the first to come ends the pause."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def import_for_good(name: str) -> ModuleType:
    """An SDK is thousands of classes that never die: the collector need not walk them, during the import or after."""
    if name in sys.modules:
        return importlib.import_module(name)
    with uncollected():
        module = importlib.import_module(name)
        gc.freeze()
    return module
