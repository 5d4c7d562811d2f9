"""Changing files exactly, and all or not at all."""
