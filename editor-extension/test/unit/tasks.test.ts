// The state of the Tasks view, driven with no editor: the real backend and git, and the scripted model.
import { signal } from "@preact/signals-core";
import assert from "node:assert/strict";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { Desk } from "../../src/host/chat/desk";
import { Sessions } from "../../src/host/chat/sessions";
import { Notices } from "../../src/host/notices";
import { taskChoices } from "../../src/host/tasks/choices";
import { Tasks } from "../../src/host/tasks/tasks";
import { EMPTY_DRAFT, saying } from "../../src/shared/draft";
import { withLaterSteps } from "../../src/shared/tasks";
import { startAcp } from "../support/acp";
import { git, makeRepository } from "../support/git";
import { held, Model, shell } from "../support/model";
import { eventually } from "../support/waiting";

const scratch = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "toprope-")));
const [home, till] = [path.join(scratch, "home"), path.join(scratch, "till")];
for (const folder of [home, till]) fs.mkdirSync(folder);
fs.writeFileSync(path.join(till, "price.txt"), "90\n");
makeRepository(till);
const [model, notices, visible] = [new Model(), new Notices(console), signal(true)];
const desk = new Desk(scratch, till, console);
const sessions = new Sessions({ all: signal([till]), active: () => undefined }, desk, notices);
const tasks = new Tasks(sessions, visible, desk, notices);
await model.listen();
const backend = await startAcp(home, model, sessions);
await sessions.attach(backend.line);

after(async () => {
  for (const { id } of tasks.list.value.tasks ?? []) await tasks.drop(id, true);
  await backend.stop();
  model.close();
  fs.rmSync(scratch, { recursive: true, force: true });
});

const only = () => tasks.list.value.tasks?.[0] ?? assert.fail("No task is listed.");

test("with no task running, the list is asked for only while it is in sight", () => {
  const polls = (isWatched: boolean, isVisible: boolean) => {
    [tasks.isWatched.value, visible.value] = [isWatched, isVisible];
    return tasks.isPolling.value;
  };
  assert.deepEqual([polls(true, true), polls(true, false), polls(false, true)], [true, false, false]);
});

test("a task gets the chosen agent, and one that cannot start gives its words back", async () => {
  await sessions.current.choose("agent", "codex");
  await assert.rejects(tasks.start(saying("Count the plums")), /codex/i);
  assert.equal(desk.draft.text, "/task Count the plums");
  desk.write(sessions.current.id, EMPTY_DRAFT);
  await sessions.current.choose("agent", "toprope");
  assert.equal(taskChoices([]).agent, "toprope");
});

test("a stopped task needs force to be dropped or landed, and a conflict offers its remedy", async () => {
  await sessions.current.choose("effort", "low");
  model.play(shell("echo 85 > price.txt"), held("Half done.").text);
  await tasks.start(saying("Lower the price"));
  const { id } = only();
  assert.ok(tasks.isPolling.value);
  await tasks.drop(id, false);
  await eventually(() => assert.match(model.heard, /tool_result/));
  assert.match(only().refusal?.text ?? "", /is running/);
  assert.equal(model.last?.output_config?.effort, "low");
  await tasks.stop(id);
  assert.deepEqual([only().state, tasks.isPolling.value], ["stopped", false]);
  const { files } = await tasks.files(id, "");
  const rows = files.flatMap(({ hunks }) => hunks.flatMap((hunk) => hunk.rows));
  assert.deepEqual(
    rows.map(({ change, text }) => `${change} ${text}`),
    ["removed 90", "added 85"],
  );

  await tasks.drop(id, false);
  assert.equal(only().refusal?.forcible, "drop");
  const landing = tasks.land(id, false);
  assert.deepEqual([only().pending, only().refusal], ["land", undefined]);
  await assert.rejects(tasks.drop(id, true), /busy/);
  await landing;
  assert.equal(only().refusal?.forcible, "land");
  assert.match(notices.current.value?.text ?? "", /^Not landed/, "the user is in the chat, and is told there");

  fs.writeFileSync(path.join(till, "price.txt"), "70\n");
  git(till, "commit", "--all", "--message", "A sale");
  await tasks.land(id, true);
  assert.equal(only().refusal?.forcible, undefined);
  assert.match(only().refusal?.remedy ?? "", /conflicts/);
  tasks.isWatched.value = true;
  await tasks.drop(id, true);
  assert.deepEqual(tasks.list.value, { tasks: [], problems: [], farewell: `Dropped task ${id}.` });
});

test("a task's steps follow it, its end calls a user who looks away, and a landing elsewhere is explained", async () => {
  const gate = "until [ -e go ]; do sleep 0.05; done; rm go; echo 60 > price.txt";
  model.play(shell("false"), shell(gate), "It is 60.");
  const uri = pathToFileURL(path.join(till, "price.txt")).href;
  await tasks.start({
    text: "Make it 60",
    attachments: [{ type: "resource_link", name: "price.txt", uri, _meta: { chip: "open" } }],
  });
  const { id } = only();
  let course = await tasks.steps(id, 0);
  async function follow() {
    course = withLaterSteps(course, await tasks.steps(id, course.settled));
    return course.steps.map(({ kind, status, text }) => `${status ?? kind}: ${text}`);
  }
  const start = ["user: Make it 60", "failed: false"];
  assert.ok(course.unread.includes("Make it 60") || course.steps.length > 0);
  await eventually(async () => assert.deepEqual(await follow(), [...start, `open: ${gate}`]));
  assert.match(model.heard, /The user has price\.txt open/);
  await tasks.tell(id, "Be brief");
  await eventually(async () => assert.equal((await follow()).at(-1), "user: Be brief"));

  visible.value = false;
  const news: string[] = [];
  tasks.events.on("missed", (state) => news.push(state));
  const [clone = ""] = /(?<=Workspace: )\S+/.exec(JSON.stringify(model.last)) ?? [];
  fs.writeFileSync(path.join(clone, "go"), "");
  await eventually(() => assert.deepEqual([news, tasks.missed.value], [["done"], 1]));
  assert.deepEqual(await follow(), [...start, `done: ${gate}`, "user: Be brief", "agent: It is 60."]);
  assert.deepEqual(course.unread, []);
  visible.value = true;
  assert.equal(tasks.missed.value, 0);

  await sessions.live.request("_toprope/task/land", { id, force: true });
  const farewell = `Landed elsewhere, as ${git(till, "rev-parse", "--short=12", "HEAD")}: Make it 60`;
  await eventually(() => assert.deepEqual(tasks.list.value, { tasks: [], problems: [], farewell }));
});

test("a task that cannot be read is not said to be removed", async () => {
  model.play("There is nothing to do.");
  await tasks.start(saying("Rest"));
  await eventually(() => assert.equal(only().state, "done"));
  const [{ id }, { farewell }] = [only(), tasks.list.value];
  const files = fs.readdirSync(home, { recursive: true, encoding: "utf8" });
  for (const file of files.filter((name) => name.includes(`${id}/log.sqlite`))) fs.truncateSync(path.join(home, file));
  await eventually(() => assert.equal(tasks.list.value.problems.length, 1));
  await sessions.live.request("_toprope/task/list", { cwd: till, all: true });
  assert.equal(tasks.list.value.farewell, farewell);
});
