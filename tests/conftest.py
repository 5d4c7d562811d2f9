"""Fixtures and settings for every test."""

import pytest
from hypothesis import settings

from support.world import World

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def world():
    world = World()
    yield world
    assert world.close() == []


@pytest.fixture(params=["acp", "lsp"])
def wire(request, world):
    """A world whose editors speak one framing or the other."""
    world.lsp = request.param == "lsp"
    return world
