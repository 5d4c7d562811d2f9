"""The editor's part, played by the chat: it draws what a session shows, and asks what the session asks."""

from pathlib import Path

from rich.console import Console
from rich.text import Text

from toprope.chat.composer import Order
from toprope.chat.dialogs import Approval
from toprope.chat.screen import Screen
from toprope.display.answers import read_answer
from toprope.display.drawing import Drawing
from toprope.display.plain import inert
from toprope.events.session import TurnEnded
from toprope.execution.editor import AbsentEditor, Answer, Question, Reconfigured, Shown
from toprope.server.transcript import Transcript
from toprope.text import counted
from toprope.turns.runner import Runner
from toprope_protocol.updates import MessageChunk

_MESSAGES_REPLAYED = 3


class ChatEditor(AbsentEditor):
    def __init__(self, screen: Screen, console: Console) -> None:
        self._screen, self._console = screen, console
        self._transcript = Transcript(echo=False)
        self._has_begun = False  # until then, whatever is shown is left to the replay
        self.drawing = Drawing(console, Path.cwd())

    def begin(self, runner: Runner) -> None:
        """Draws the end of the conversation so far."""
        self._has_begun, self.drawing = True, Drawing(self._console, runner.project.workspace)
        updates = list(self._transcript.replay(runner.session.read_events(), is_in_turn=False))
        starts = [
            index
            for index, update in enumerate(updates)
            if isinstance(update, MessageChunk) and update.session_update == "user_message_chunk"
        ]
        if (skipped := len(starts) - _MESSAGES_REPLAYED) > 0:
            self.drawing.print([Text(f"... {counted(skipped, 'earlier message')}; `toprope log` shows all", "dim")])
            del updates[: starts[skipped]]
        for update in updates:
            self.drawing.show(update)
        self.drawing.end_turn()

    def show(self, item: Shown) -> None:
        if not self._has_begun:
            return
        for update in self._transcript.updates(item):
            self.drawing.show(update)
        if isinstance(item, TurnEnded):
            self.drawing.end_turn()
        if isinstance(item, Reconfigured):
            self._screen.redraw()

    async def ask(self, question: Question) -> Answer:
        self.drawing.show_question(question)
        self._screen.ring()
        order = self._screen.composer.typed.put_nowait
        approval = Approval(offers_always=bool(question.grants), next_mode=lambda: order(Order.NEXT_MODE))
        if (reply := await self._screen.ask(approval)) is None:
            order(Order.STOP)
            return Answer("withdrawn")
        answer = read_answer(question, reply)
        said = {"once": "Allowed.", "always": "Allowed, from now on."}.get(answer.choice, "Refused.")
        self.drawing.print([Text(f"  {said} {inert(answer.remark)}".rstrip(), "bold")], apart=False)
        return answer
