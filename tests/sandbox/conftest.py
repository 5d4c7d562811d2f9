"""Fixtures for the sandbox's tests."""

import pytest

from sandbox.bench import bench_of


@pytest.fixture
def bench(world):
    yield from bench_of(world)
