"""Keeping the garbage collector from walking what is built to last."""

import gc
import importlib
import sys
from types import ModuleType


def import_for_good(name: str) -> ModuleType:
    """An SDK is thousands of classes that never die: the collector need not walk them, during the import or after."""
    if name in sys.modules or not gc.isenabled():  # another thread's import has paused it, and will end the pause
        return importlib.import_module(name)
    gc.disable()
    try:
        module = importlib.import_module(name)
        gc.freeze()
    finally:
        gc.enable()
    return module
