"""`toprope log`: the audit trail."""

import argparse
import json
import os
from datetime import UTC, datetime
from pathlib import Path

from toprope.config.folders import Folders
from toprope.display.plain import literal
from toprope.events.conversation import Called, ConversationEvent, Epoch, Prompt, Replied, Result
from toprope.events.files import FilesChanged, Redone, TakenBack
from toprope.events.format import Event
from toprope.events.git_history import HistoryChanged
from toprope.events.messages import Text
from toprope.events.permissions import Access, Approved, Asked, Decision
from toprope.events.receipt import Mixed, Receipted
from toprope.session.log import Entry, read_entries
from toprope.session.store import Store


def main(args: argparse.Namespace) -> int:
    store = Store(Folders.find(os.environ))
    entries = read_entries(store.find(args.id or store.latest(Path.cwd())))
    if args.verify and not args.json:
        print(f"The hash chain of {sum(1 for _ in entries)} events is whole.")
        return 0
    for entry in entries:
        print(_as_json(entry) if args.json else _as_line(entry))
    return 0


def _as_json(entry: Entry) -> str:
    when = datetime.fromtimestamp(entry.time, UTC).isoformat(timespec="milliseconds")
    return json.dumps({"seq": entry.seq, "time": when, **entry.event.model_dump(mode="json")})


def _as_line(entry: Entry) -> str:
    event = entry.event
    who = f"[{event.agent}] " if isinstance(event, ConversationEvent) and event.agent else ""
    detail = literal(" ".join(_detail(event).split()))
    return f"{entry.seq:>5} {datetime.fromtimestamp(entry.time):%Y-%m-%d %H:%M:%S} {event.type:<13} {who}{detail}"


def _detail(event: Event) -> str:
    match event:
        case Epoch():
            return f"{event.reason}; rules: {', '.join(event.rules) or 'none'}; tools: {len(event.tools)}"
        case Prompt():
            return _words(event.content)
        case Replied():
            usage = event.usage
            tokens = f"{usage.total - usage.output} in ({usage.cache_read} cached), {usage.output} out"
            return f"{event.stop}, {tokens}, ${event.cost_usd:.4f} {_words(event.blocks)}"
        case Called():
            return event.title
        case Decision() | Access():
            what = f"{event.effect}: " if isinstance(event, Access) else ""
            verdict = "allowed" if event.allowed else "REFUSED"
            if event.asked:
                verdict += " by the user"
            return f"{what}{verdict}: {event.rule} ({event.source})"
        case Asked():
            return f"{event.title} ({', '.join(event.causes)})"
        case Approved():
            return event.grant
        case Result():
            return f"FAILED {_words(event.content)}" if event.is_error else _words(event.content)
        case Receipted():
            return event.receipt.standing_verdict
        case Mixed():
            result = event.obstacle or ("passed" if event.passed else "failed")
            return f"{event.command} with the {event.kind.replace('_', ' ')}: {result}"
        case FilesChanged():
            return f"{', '.join(event.paths):.300}"
        case HistoryChanged():
            return f"{', '.join(delta.name for delta in event.change.deltas) or 'objects':.300}"
        case TakenBack(deltas=files) | Redone(files=files):
            names = [*(file.name for file in files), *(change.start.folder for change in event.git)]
            return f"{', '.join(names):.300}"
    return " ".join(f"{name}={value!s:.160}" for name, value in event if value and name not in ("type", "agent"))


def _words(blocks: tuple[object, ...]) -> str:
    return " ".join(block.text for block in blocks if isinstance(block, Text))[:160]
