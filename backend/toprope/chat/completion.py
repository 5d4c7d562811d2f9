"""Completing `/commands` and `@paths`."""

import asyncio
import heapq
from collections.abc import AsyncGenerator, Callable, Iterable, Iterator, Mapping
from itertools import islice

from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document

from toprope.context.project import Project
from toprope.display.plain import inert
from toprope.turns.menu import MenuItem
from toprope.workspace.mentions import mention_of, unfinished_mention

_MOST_PATHS = 50


class MessageCompleter(Completer):
    def __init__(self, project: Callable[[], Project], commands: Callable[[], Iterable[MenuItem]]) -> None:
        self._project, self._commands = project, commands

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        typed = document.text_before_cursor
        for item in self._commands():
            if typed and f"/{item.name}".startswith(typed):
                yield Completion(f"/{item.name}", -len(typed), display_meta=" ".join(inert(item.description).split()))

    async def get_completions_async(
        self, document: Document, complete_event: CompleteEvent
    ) -> AsyncGenerator[Completion]:
        for completion in self.get_completions(document, complete_event):
            yield completion
        if mention := unfinished_mention(document.current_line_before_cursor):
            project = self._project()
            await project.tree.refresh()
            typed = mention.path.lower()
            for path in await asyncio.to_thread(_best_paths, project, dict(project.tree.entries), typed):
                yield Completion(mention_of(path), -mention.length, display=path)


def _best_paths(project: Project, entries: Mapping[str, bool], typed: str) -> list[str]:
    """First those whose name begins so, then the nearest to the root. A folder ends with a slash."""

    def rank(path: str) -> tuple[bool, bool, int, str]:
        name = path.rpartition("/")[2].lower()
        return not name.startswith(typed), path.startswith("."), path.count("/"), path

    best = heapq.nsmallest(4 * _MOST_PATHS, (path for path in entries if typed in path.lower()), key=rank)
    shown = (p for p in best if p.isprintable() and not project.paths.hides(project.workspace / p, entries[p]))
    return [f"{path}/" if entries[path] else path for path in islice(shown, _MOST_PATHS)]
