"""Keeps what commands do to the git repository, and puts it back when the user asks."""
