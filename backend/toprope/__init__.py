"""Toprope: a coding agent that you can leave alone."""

__version__ = "0.1.0"
