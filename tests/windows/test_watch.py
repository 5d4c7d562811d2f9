"""Windows' reports of changes, and what follows when it drops them."""

import asyncio
from contextlib import closing

import pytest

from toprope.system import tree_watch
from toprope.system.inotify import FolderEvent
from toprope.system.tree_watch import TreeWatch
from toprope.workspace.tree import Tree


@pytest.fixture
def watch(tmp_path):
    with closing(TreeWatch(tmp_path)) as watch:
        assert watch.drain() == set()
        yield watch


def overflow(folder):
    """Two names, so that no limit on the number of changed files is what notices."""
    one, other = folder / ("a" * 100), folder / ("b" * 100)
    one.touch()
    for _ in range(300):
        one.rename(other), other.rename(one)


def test_each_change_is_reported_by_the_next_question(watch, tmp_path):
    (tmp_path / "src").mkdir()
    assert FolderEvent("", "src", replaced=True) in watch.drain()
    for name in (f"caf\u00e9 {number}" for number in range(20)):
        (tmp_path / "src" / name).touch()
        assert FolderEvent("src", name, replaced=True) in watch.drain()
        (tmp_path / "src" / name).write_text("new")
        assert FolderEvent("src", name, replaced=False) in watch.drain()


def test_an_overflow_asks_for_a_new_listing_and_the_watch_goes_on(watch, tmp_path, monkeypatch):
    monkeypatch.setattr(tree_watch, "_PATIENCE", 60)
    overflow(tmp_path)
    assert watch.drain() is None
    watch.drain()
    (tmp_path / "later").touch()
    assert FolderEvent("", "later", replaced=True) in watch.drain()


def test_a_change_whose_report_was_dropped_reaches_the_index(tmp_path):
    (tmp_path / "changed").write_text("old"), (tmp_path / "gone").touch()
    with closing(Tree(tmp_path)) as tree:
        cursor = tree.cursor()
        asyncio.run(tree.refresh()), cursor.take()
        overflow(tmp_path)
        (tmp_path / "changed").write_text("new"), (tmp_path / "gone").unlink()
        asyncio.run(tree.refresh())
        assert cursor.take() >= {"changed", "gone"} and "gone" not in tree.entries


def test_a_folder_that_may_be_named_by_its_short_name_asks_for_a_new_listing(watch, tmp_path):
    (tmp_path / "SOURCE~1").mkdir()
    watch.drain()
    (tmp_path / "SOURCE~1/a").touch()
    assert watch.drain() is None
