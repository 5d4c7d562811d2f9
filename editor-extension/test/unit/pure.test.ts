// The parts of the panel's state that need no backend: the transcript, the desk, typed mentions and marked code.
import assert from "node:assert/strict";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { after, test } from "node:test";
import { Desk } from "../../src/host/chat/desk";
import { outcomeOf, unanswered } from "../../src/host/chat/last-turn";
import { withCall, withChunk } from "../../src/host/chat/transcript";
import { typedMentions } from "../../src/host/editor/typed";
import { commandOf, EMPTY_DRAFT, saying } from "../../src/shared/draft";
import type { Entry } from "../../src/shared/entries";
import type { MessageChunk, UpdateMeta } from "../../src/shared/protocol";
import { spansOf } from "../../src/webview/text/spans";

const storage = fs.mkdtempSync(path.join(os.tmpdir(), "toprope-"));
after(() => fs.rmSync(storage, { recursive: true }));

function chunk(who: "user" | "agent", text: string, _meta?: UpdateMeta): MessageChunk {
  return { sessionUpdate: `${who}_message_chunk`, content: { type: "text", text }, _meta };
}

const fold = (...chunks: MessageChunk[]) => chunks.reduce<readonly Entry[]>(withChunk, []);
const [ASKED, REPLY] = [chunk("user", "Do it", { turn: 1 }), chunk("agent", "Half")];
const [FAILED, CUT] = [chunk("agent", "No.", { ending: "failed" }), chunk("agent", "", { ending: "cut" })];

test("retries in a row are one note", () => {
  const retry = (text: string) => chunk("agent", text, { mark: "retry" });
  const texts = fold(retry("2 of 8"), retry("3 of 8"), REPLY, retry("2 of 8")).map((it) => "text" in it && it.text);
  assert.deepEqual(texts, ["3 of 8", "Half", "2 of 8"]);
});

test("an interrupted call keeps its output and its parent, and not the advice for the model", () => {
  const output = (text: string) => [{ type: "content", content: { type: "text", text } } as const];
  const call = { sessionUpdate: "tool_call", toolCallId: "1", title: "make" } as const;
  const running = withCall([], { ...call, content: output("42"), _meta: { parent: "0" } });
  const ended = withCall(running, { ...call, content: output("Look first."), _meta: { interrupted: true } });
  const expected = { ...call, content: output("42"), _meta: { parent: "0", interrupted: true } };
  assert.deepEqual(ended, [{ kind: "call", call: expected }]);
});

test("only the last turn says what comes next, and only a fruitless one may be sent again", () => {
  const [steer, command] = [chunk("user", "And", { turn: 1, steering: true }), chunk("user", "/diff")];
  const cases: [MessageChunk[], string | undefined, boolean][] = [
    [[], undefined, false],
    [[ASKED, REPLY], "answered", false],
    [[ASKED, FAILED], "failed", true],
    [[ASKED, REPLY, FAILED], "failed", false],
    [[ASKED, steer, FAILED], "failed", false],
    [[ASKED, REPLY, steer, CUT], "unfinished", false],
    [[ASKED, chunk("agent", "Too many steps.", { mark: "limit" })], "unfinished", false],
    [[ASKED, FAILED, command, CUT], undefined, false],
  ];
  for (const [chunks, outcome, isUnanswered] of cases) {
    assert.deepEqual([outcomeOf(fold(...chunks)), !!unanswered(fold(...chunks))], [outcome, isUnanswered]);
  }
});

test("each session has its own draft, across a reload, and a blank one's waits for the next", () => {
  let desk = new Desk(storage, "/drafts", console);
  const turnTo = (id: string, left: boolean, next: boolean) => desk.turnTo({ id, folder: "/drafts" }, { left, next });
  turnTo("used", true, false);
  desk.write("used", saying("Old thought"));
  turnTo("blank", false, true);
  assert.deepEqual(desk.draft, EMPTY_DRAFT);
  desk.write("blank", saying("New thought"));
  desk.offer(saying("Unsent"), "used");
  desk = new Desk(storage, "/drafts", console);
  turnTo("used", true, false);
  assert.equal(desk.draft.text, "Old thought\n\nUnsent");
  turnTo("another", false, true);
  assert.equal(desk.draft.text, "New thought");
});

test("a desk from the first release opens, with what was being sent back in the draft", () => {
  const folder = path.join(storage, "old");
  new Desk(folder, "/shop", console).hold(undefined);
  const file = path.join(folder, "desks", ...fs.readdirSync(path.join(folder, "desks")));
  fs.writeFileSync(file, JSON.stringify({ sessionId: "abc", draft: saying("Two"), queued: [saying("One")] }));
  const desk = new Desk(folder, "/shop", console);
  assert.deepEqual([desk.session, desk.draft.text], [{ id: "abc", folder: "/shop" }, "One\n\nTwo"]);
});

test("typed mentions are words that begin with @, outside fences", () => {
  const text = 'See @a.py, (@src/b.ts) and "@c". Mail me@d.org @ home: @a.py?\n```\n@decorator\n```';
  assert.deepEqual(typedMentions(text), ["a.py", "src/b.ts", "c"]);
  assert.deepEqual(typedMentions('Match @"design/new cart.png".'), ["design/new cart.png"]);
});

test("a command may have a prefix, and a path is none", () => {
  assert.deepEqual(["/git:commit now", "/skill:Undo", "/etc/hosts"].map(commandOf), [
    "git:commit",
    "skill:undo",
    undefined,
  ]);
});

test("the backend's backticks and fences mark code, and nothing else is markup", () => {
  const spans = spansOf("Mend `a` or ``b`c``: *now*\n````\n```\n<x>\n````\nA lone ` stays.");
  assert.deepEqual(
    spans.map(({ kind, text }) => `${kind}:${text}`),
    ["words:Mend ", "code:a", "words: or ", "code:b`c", "words:: *now*\n", "block:```\n<x>", "words:A lone ` stays."],
  );
});
