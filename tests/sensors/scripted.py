"""A language server that only pushes, as gopls does. Words in a text tell it what to find, or how to fail."""

import json
import socket
import sys
import time
from pathlib import Path


def send(**message):
    body = json.dumps({"jsonrpc": "2.0", **message}).encode()
    sys.stdout.buffer.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
    sys.stdout.flush()


def can(action):
    try:
        action()
    except OSError:
        return "no"
    return "yes"


def find(line):
    word, _, rest = line.removeprefix("// ").partition(" ")
    match word:
        case "error":
            return rest
        case "crash":
            sys.exit("out of memory")
        case "wait":
            while not Path(rest).exists():
                time.sleep(0.02)
        case "write":
            return f"write {can(Path(rest).touch)}"
        case "read":
            return f"read {Path(rest).read_text() if can(Path(rest).read_text) == 'yes' else ''}"
        case "connect":
            return f"connect {can(lambda: socket.create_connection(('127.0.0.1', int(rest)), 5).close())}"


def publish(document, text):
    found = [(number, find(line)) for number, line in enumerate(text.splitlines())]
    items = [{"range": {"start": {"line": number}}, "message": message} for number, message in found if message]
    params = {"uri": document["uri"], "version": document["version"], "diagnostics": items}
    send(method="textDocument/publishDiagnostics", params=params)


while header := sys.stdin.buffer.readline():
    while sys.stdin.buffer.readline().strip():
        pass
    message = json.loads(sys.stdin.buffer.read(int(header.split(b":")[1])))
    match message.get("method"), message.get("params"):
        case "initialize", _:
            send(id=message["id"], result={"capabilities": {}})
        case "textDocument/didOpen", {"textDocument": document}:
            publish(document, document["text"])
        case "textDocument/didChange", {"textDocument": document, "contentChanges": [change]}:
            publish(document, change["text"])
