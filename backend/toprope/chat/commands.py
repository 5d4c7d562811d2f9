"""The chat's own slash commands. Any other goes to the session, as it would from an editor."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from itertools import chain
from pathlib import Path

from rich.text import Text

from toprope.chat import welcome
from toprope.chat.client import ChatClient
from toprope.chat.composer import KEYS, Order
from toprope.chat.dialogs import KeyChoice, Picker
from toprope.chat.review import review_changes
from toprope.chat.tasks import run_task_command
from toprope.display.plain import inert
from toprope.errors import NotFoundError
from toprope.events.messages import text_of
from toprope.server import options
from toprope.turns.menu import MenuItem, describe_unknown, is_command, likely_meant, menu


@dataclass(frozen=True)
class ChatCommand:
    description: str
    run: Callable[[ChatClient, str], Awaitable[None]]  # it gets the text after the command's name


def whole_menu(client: ChatClient) -> list[MenuItem]:
    own = [MenuItem(name[1:], command.description) for name, command in COMMANDS.items()]
    others = menu(client.runner.project, client.runner.settings.agent)
    return [*own, *(item for item in others if f"/{item.name}" not in COMMANDS)]


def refuse_if_unknown(client: ChatClient, text: str) -> None:
    """A lone `/word` was meant as a command, and is not worth a turn."""
    if re.fullmatch(r"/[\w:-]*", text) and not is_command(client.runner.project, name := text[1:].lower()):
        raise NotFoundError(describe_unknown(name, likely_meant(name, whole_menu(client))))


async def _help(client: ChatClient, _: str) -> None:
    for meanings in (KEYS, {f"/{item.name}": item.description for item in whole_menu(client)}):
        width = max(map(len, meanings))
        rows = [(inert(name).ljust(width), " ".join(inert(meaning).split())) for name, meaning in meanings.items()]
        lines = (client.drawing.wrapped(Text(meaning), Text(f"  {name}  ", "cyan")) for name, meaning in rows)
        client.drawing.print(list(chain.from_iterable(lines)))


async def _choose(option_id: str, client: ChatClient, value: str) -> None:
    option = next(each for each in options.config_options(client.runner) if each.id == option_id)
    labels = {choice.value: choice.value for choice in option.options}
    for choice in option.options:
        if (about := choice.description or choice.name).lower() != choice.value.lower():
            labels[choice.value] += f"  {about}"
    if chosen := value or await client.screen.ask(Picker(f"{option.name}:", labels, option.current_value)):
        options.choose(client.runner, option_id, chosen)
        client.drawing.print([Text(f"The {option_id} is now {inert(chosen)}.")])


async def _agent(client: ChatClient, name: str) -> None:
    if client.runner.is_agent_fixed:
        client.say(f"This session's agent is {client.runner.settings.agent}. After `/new` you can choose another.")
    else:
        await _choose("agent", client, name)


async def _new(client: ChatClient, _: str) -> None:
    chosen = client.runner.session.facts.chosen
    await client.switch(None)
    client.runner.choose(chosen)


async def _resume(client: ChatClient, session_id: str) -> None:
    labels = {
        summary.id: f"{datetime.fromtimestamp(summary.updated):%Y-%m-%d %H:%M}  {summary.title}"
        for summary in client.host.store.started_in(Path.cwd())[0]
        if summary.title
        and summary.id != client.runner.session.id
        and not client.host.folders.task_root(Path(summary.workspace))
    }
    if not session_id and not labels:
        client.say("There is no other session in this folder.")
    elif chosen := session_id or await client.screen.ask(Picker("Resume:", labels)):
        await client.switch(chosen)


async def _rewind(client: ChatClient, _: str) -> None:
    runner = client.runner
    prompts = (prompt for prompt in reversed(runner.session.conversation().prompts) if not prompt.steering)
    if not (texts := {prompt.turn: text_of(prompt.content[:1]) for prompt in prompts}):
        client.say("There is nothing to rewind yet.")
        return
    labels = {turn: f"{turn}. {text[:70]}" for turn, text in texts.items()}
    if not (turn := await client.screen.ask(Picker("Go back to before:", labels))):
        return
    scopes = {"f": "files"} if runner.session.facts.guest.name else {"b": "both", "f": "files", "c": "conversation"}
    if not (what := await client.screen.ask(KeyChoice("Take back?", scopes))):
        return
    work = (await runner.ready()).changes.rewind(turn, files=what != "c", conversation=what != "f")
    report = await runner.alone(work)
    client.say(report.text)
    if report.conversation:
        client.say(f"The conversation goes on from before turn {turn}. `/redo` reverses this.")
        client.screen.composer.put_back(texts[turn])


async def _exit(client: ChatClient, _: str) -> None:
    client.screen.composer.typed.put_nowait(Order.LEAVE)


COMMANDS = {
    "/help": ChatCommand("List the keys and the commands", _help),
    "/new": ChatCommand("Start a new session", _new),
    "/resume": ChatCommand("Go on with an earlier session", _resume),
    "/rewind": ChatCommand("Go back to before an earlier message", _rewind),
    "/changes": ChatCommand("Keep or revert the agent's changes, hunk by hunk", review_changes),
    "/task": ChatCommand("Start a task that goes on without you, or list and land them", run_task_command),
    "/model": ChatCommand("Choose the model", partial(_choose, "model")),
    "/mode": ChatCommand("Choose what the agent may do unasked", partial(_choose, "mode")),
    "/effort": ChatCommand("Choose how hard the model thinks", partial(_choose, "effort")),
    "/agent": ChatCommand("Choose the agent, before the first message", _agent),
    "/login": ChatCommand("Store a key, use a local model, or watch the demo", welcome.offer_ways_in),
    "/exit": ChatCommand("Leave", _exit),
}
