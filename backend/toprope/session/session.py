"""One session: its log, and what is derived from it."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property

from toprope.events.conversation import Called, ConversationEvent, News, Result
from toprope.events.format import Event
from toprope.events.messages import Text
from toprope.events.permissions import Answered, Asked, Decision, Refusal
from toprope.events.session import Mark, Notice, RewindUndone, Rewound
from toprope.session.conversation import Conversation
from toprope.session.facts import Facts
from toprope.session.log import Entry, read_entries
from toprope.session.rewinds import after_rewinds, is_refused_reply, without_refused_turns
from toprope.session.store import OpenLog


class Session:
    """`redact` gives text as the log and the model may have it."""

    def __init__(self, opened: OpenLog, show: Callable[[Event], None], redact: Callable[[str], str]) -> None:
        self.id, self.is_copy, self.redact, self._show = opened.id, opened.is_copy, redact, show
        self.length = len(opened.events)  # only what is derived from the events stays in memory
        self.facts = Facts()
        self.output_so_far: dict[str, str] = {}  # of each running call, for its result if it is interrupted
        self._opened, self._told = replace(opened, events=[]), set[str]()
        for event in opened.events:
            self.facts.apply(event)
        self._derive_conversations(opened.events)

    @cached_property
    def began(self) -> float:
        """The time of the first event."""
        return next(self.entries_after(0)).time

    def record(self, *events: Event, flush: bool = False, shown: bool = True) -> None:
        """The only way that anything happens: first the log, then the state, then the editor."""
        self._opened.log.append(*events, flush=flush)
        for event in events:
            self.length += 1
            self.facts.apply(event)
            self._converse(event)
            if isinstance(event, Result):
                self.output_so_far.pop(event.call_id, None)
            elif isinstance(event, Rewound | RewindUndone) or is_refused_reply(event):
                self._derive_conversations(self.read_events()[: self.length])
            if shown:
                self._show(event)

    def say(self, text: str, mark: Mark = "info") -> None:
        """To the user."""
        self.record(Notice(text=self.redact(text), mark=mark))

    def warn_once(self, text: str) -> None:
        if text not in self._told:
            self._told.add(text)
            self.say(text, "warning")

    def tell(self, text: str, agent: str = "") -> None:
        """To the model."""
        self.record(News(agent=agent, text=self.redact(text)))

    def deliver_steering(self) -> None:
        """For a turn that has ended. In one that runs, `Hooks.admit_steering` does it."""
        if waiting := list(self.facts.steering):
            self.record(*waiting)
        if any(prompt.local for prompt in waiting):
            self.say("The turn ended before the hooks had passed your message. Send it again.", "warning")

    def interrupt_calls(self, why: str) -> None:
        """Answers every call that a cancel or a kill left with no result. None of them is ever run again."""
        refusal = Refusal(by="session", cause="interrupted")
        for agent, conversation in list(self.conversations.items()):
            for call in list(conversation.unanswered.values()):
                text = "It may have had part of its effect: look before you repeat it."
                if call.id not in conversation.announced:
                    self.record(Called.of(agent, call))
                if call.id not in conversation.decided:
                    text = "It was not run."
                    self.record(
                        Decision(
                            agent=agent, call_id=call.id, allowed=False, rule=why, source="the session", refusal=refusal
                        )
                    )
                if output := self.output_so_far.get(call.id, "").strip():
                    text += f" Its output so far:\n{self.redact(output)}"
                content = (Text(text=f"Interrupted: {why}. {text}"),)
                self.record(Result(agent=agent, call_id=call.id, content=content, is_error=True, interrupted=True))

    def conversation(self, agent: str = "") -> Conversation:
        if agent not in self.conversations:
            self.conversations[agent] = Conversation()
        return self.conversations[agent]

    def read_events(self) -> list[Event]:
        """Every event, from the disk."""
        return [entry.event for entry in self.entries_after(0)]

    def entries_after(self, count: int) -> Iterator[Entry]:
        """The events with their times, from the disk."""
        return read_entries(self._opened.log.path, after=count)

    def close(self) -> None:
        self._opened.release()

    def _derive_conversations(self, events: list[Event]) -> None:
        self.conversations: dict[str, Conversation] = {}
        for event in without_refused_turns(after_rewinds(events)):
            self._converse(event)

    def _converse(self, event: Event) -> None:
        if isinstance(event, ConversationEvent):
            self.conversation(event.agent).apply(event)
        elif isinstance(event, Asked | Answered):  # what the user says to a subagent holds for the main one too
            for agent, conversation in self.conversations.items():
                if not agent or event.call_id in conversation.unanswered:
                    conversation.apply(event)
