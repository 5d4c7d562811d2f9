"""What the chat's commands work with: the session that is open, and the screen that shows it."""

import os
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path

from rich.console import Console
from rich.text import Text

from toprope.chat.editor import ChatEditor
from toprope.chat.screen import Screen, TextSink
from toprope.display.drawing import Drawing
from toprope.display.plain import inert
from toprope.events import messages
from toprope.execution.editor import Editor
from toprope.system.paths import is_file, real
from toprope.turns.host import Host
from toprope.turns.message import Ending, UserMessage
from toprope.turns.runner import Runner
from toprope.workspace.mentions import mentions

# Opens the session with this id, or else a new one, as the command line's flags would have it.
SessionOpener = Callable[[str | None, Editor], Runner]


class ChatClient:
    runner: Runner
    _editor: ChatEditor

    def __init__(self, host: Host, screen: Screen, open_session: SessionOpener, session_id: str | None) -> None:
        self.host, self.screen, self._open_session = host, screen, open_session
        self.console = Console(file=TextSink(screen.print), force_terminal=True, highlight=False)
        self._enter(lambda editor: open_session(session_id, editor))

    @property
    def drawing(self) -> Drawing:
        return self._editor.drawing

    async def switch(self, session_id: str | None) -> None:
        """Closes this session for that one, or for a new one."""
        try:
            self._enter(lambda editor: self._open_session(session_id, editor))
        finally:  # one that was opened, and then did not take the flags, must not stay locked either
            for other in self.host.runners.keys() - {self.runner.session.id}:
                await self.host.close_session(other)

    @asynccontextmanager
    async def visiting(self, workspace: Path) -> AsyncIterator[Runner]:
        """Shows a new session in another folder for a while, and then deletes it."""
        left = self.runner, self._editor
        self._enter(lambda editor: self.host.new(workspace, lambda _: editor))
        visited = self.runner
        try:
            yield visited
        finally:
            self.runner, self._editor = left
            await self.host.close_session(visited.session.id)
            self.host.store.delete(visited.session.id)

    def message(self, text: str) -> UserMessage:
        workspace = self.runner.project.workspace
        paths = (workspace / os.path.expanduser(name) for name in mentions(text))  # noqa: PTH111 - it never raises
        return UserMessage((messages.Text(text=text),), links=tuple(path for path in paths if is_file(real(path))))

    async def prompt(self, message: UserMessage) -> Ending:
        ending = await self.runner.prompt(message)
        if ending.stop == "cancelled":
            self.say("Stopped.", "yellow")
        return ending

    def say(self, markdown: str, style: str = "none") -> None:
        self.drawing.show_notice(markdown, style)

    def _enter(self, open_runner: Callable[[Editor], Runner]) -> None:
        """Makes another session the one that is shown. If it cannot be opened, nothing changes."""
        editor = ChatEditor(self.screen, self.console)
        self.runner, self._editor = open_runner(editor), editor
        self.drawing.print(
            [Text(inert(f"Session {self.runner.session.id} in {_from_home(self.runner.project.workspace)}"), "dim")]
        )
        editor.begin(self.runner)
        self.runner.warm_up()


def _from_home(folder: Path) -> str:
    return str("~" / folder.relative_to(Path.home()) if folder.is_relative_to(Path.home()) else folder)
