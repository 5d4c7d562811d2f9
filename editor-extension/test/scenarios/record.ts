// Review stays true, and no way back loses work, while the user types, saves and edits elsewhere.
import assert from "node:assert/strict";
import fs from "node:fs";
import type { Editor } from "../support/editor";
import { call, edit, held, shell } from "../support/model";
import { inOneWindow } from "../support/scenario";
import { eventually } from "../support/waiting";

const LIST = "one\ntwo\nthree\nfour\nfive\nsix\n";
const RULES = '```toprope\nchecks = ["grep -q good state.txt"]\n```\n';
const scenario = inOneWindow();

/** Saves, or lets VS Code do so, and waits for the text to be on disk. */
type Save = (path: string, text: string) => Promise<void>;

const read = (path: string) => call("read", { path });
const row = (editor: Editor, path: string) => editor.panel.getByRole("region", { name: path, exact: true });
const review = (editor: Editor) => editor.button(/Review$/).click();
const onDisk = (editor: Editor, path: string, text: string) => eventually(() => assert.equal(editor.read(path), text));

function inEditor(editor: Editor, path: string, text: string): Promise<void> {
  const lines = editor.page.locator(`.monaco-editor[data-uri$="${path}"] .view-line`);
  return eventually(async () => {
    const placed = await lines.evaluateAll((all: HTMLElement[]) =>
      all.map((line) => ({ top: line.offsetTop, text: line.textContent })),
    );
    const shown = placed.sort((a, b) => a.top - b.top).map((line) => line.text);
    assert.equal(shown.join("\n").replaceAll("\u00a0", " "), text);
  });
}

async function typeAtTop(editor: Editor, path: string, text: string): Promise<void> {
  await editor.openFile(path);
  await editor.page.keyboard.insertText(text);
}

for (const autoSave of [false, true]) {
  const folder = autoSave ? "auto" : "manual";
  const typing = (name: string, body: (editor: Editor, save: Save) => Promise<void>) =>
    scenario(`${name} (auto-save ${autoSave ? "on" : "off"})`, async (editor) => {
      await editor.autoSave(autoSave);
      await body(editor, async (path, text) => {
        if (!autoSave) await editor.command("File: Save All");
        await onDisk(editor, path, text);
        await editor.page.locator(".tab.dirty").waitFor({ state: "hidden" });
      });
      await editor.autoSave(false);
    });

  typing("Revert all leaves what was kept and what was typed", async (editor, save) => {
    const path = `${folder}/kept.txt`;
    await editor.turn("Make a list", call("write", { path, content: LIST }));
    await review(editor);
    await editor.button("Keep all").click();
    await row(editor, path).getByText("Kept", { exact: true }).waitFor();
    await editor.button("Back to the chat").click();
    await typeAtTop(editor, path, "mine\n");
    await editor.turn("Add to it", read(path), edit(path, ["six\n", "six\nseven\n"]));
    await inEditor(editor, path, `mine\n${LIST}seven\n`);
    await review(editor);
    await editor.button("Revert all").click();
    await inEditor(editor, path, `mine\n${LIST}`);
    await save(path, `mine\n${LIST}`);
  });

  typing("a rewind leaves what was saved while a command ran, and is itself reversed", async (editor, save) => {
    const [mine, made, gate] = [`${folder}/mine.txt`, `${folder}/made.txt`, `${folder}/gate.txt`];
    editor.write(mine, LIST);
    await editor.send(
      "Build slowly",
      shell(`echo built > ${made}; until [ -e ${gate} ]; do sleep 0.1; done; rm ${gate}`),
    );
    await onDisk(editor, made, "built\n");
    await typeAtTop(editor, mine, "meanwhile\n");
    await save(mine, `meanwhile\n${LIST}`);
    editor.write(gate, "");
    await editor.idle();
    await editor.pick("Rewind or fork", "Rewind to here");
    await editor.transcript.getByText("Build slowly").waitFor({ state: "hidden" });
    assert.ok(!fs.existsSync(editor.path(made)));
    assert.equal(editor.read(mine), `meanwhile\n${LIST}`);
    await editor.button("Bring it back").click();
    await editor.transcript.getByText("Build slowly").waitFor();
    assert.equal(editor.read(made), "built\n");
  });

  typing("a pass goes stale as the user types", async (editor, save) => {
    const path = `${folder}/checked/state.txt`;
    editor.provide({ [`${folder}/checked/AGENTS.md`]: RULES, [path]: "new\n" });
    await editor.turn("Make it good", read(path), edit(path, ["new", "good"]));
    await editor.button(/Checks passed Review$/).waitFor();
    await typeAtTop(editor, path, "typed\n");
    await editor.button(/Checks stale Review$/).waitFor();
    await save(path, "typed\ngood\n");
    await review(editor);
    await editor.button(`Check stale grep -q good state.txt in ${folder}/checked`).waitFor();
    assert.equal(await editor.button(/^Check passed/).count(), 0);
  });

  typing("an edit to text just typed is reviewed, reverted by its lens and brought back", async (editor, save) => {
    const path = `${folder}/draft.txt`;
    editor.write(path, LIST);
    await typeAtTop(editor, path, "draft\n");
    await editor.turn("Shout one", read(path), edit(path, ["five", "FIVE"]));
    await editor.button(/^1 file 1 line added, 1 removed/).waitFor();
    await inEditor(editor, path, `draft\n${LIST.replace("five", "FIVE")}`);
    await typeAtTop(editor, path, "more\n");
    if (autoSave) await save(path, `more\ndraft\n${LIST.replace("five", "FIVE")}`);
    await review(editor);
    await row(editor, path).locator(".added .number", { hasText: "7" }).waitFor();
    await editor.revertByLens(editor.button("Bring it back"));
    await inEditor(editor, path, `more\ndraft\n${LIST}`);
    await editor.panel.getByText("No changes to review.").waitFor();
    await editor.button("Bring it back").click();
    await inEditor(editor, path, `more\ndraft\n${LIST.replace("five", "FIVE")}`);
    if (!autoSave) assert.equal(editor.read(path), LIST);
    await save(path, `more\ndraft\n${LIST.replace("five", "FIVE")}`);
  });

  typing("a line that both changed is left and named, and a repeated edit is not born kept", async (editor, save) => {
    const path = `${folder}/both.txt`;
    editor.write(path, LIST);
    await editor.turn("Shout the ends", edit(path, ["one", "ONE"], ["six", "SIX"]));
    await typeAtTop(editor, path, "my ");
    await review(editor);
    await row(editor, path).getByRole("img", { name: "1 line added, 1 removed" }).waitFor();
    await editor.button("Revert all").click();
    const notice = editor.panel.getByRole("alert");
    await notice
      .getByRole("listitem")
      .filter({ hasText: "the same lines" })
      .getByRole("button", { name: path })
      .waitFor();
    await inEditor(editor, path, LIST.replace("one", "my ONE"));
    await editor.button("Bring it back").click();
    await editor.button("Keep both.txt").click();
    await row(editor, path).getByText("Kept", { exact: true }).waitFor();
    await save(path, LIST.replace("one", "my ONE").replace("six", "SIX"));
    editor.write(path, LIST);
    await inEditor(editor, path, LIST);
    await editor.button("Back to the chat").click();
    await editor.turn("Shout again", read(path), edit(path, ["six", "SIX"]));
    await editor.button(/^1 file 1 line added, 1 removed/).waitFor();
  });
}

scenario("checks are told apart by folder and by turn, and follow edits made elsewhere", async (editor) => {
  const [api, web] = ["api/state.txt", "web/state.txt"];
  editor.provide({ "api/AGENTS.md": RULES, "web/AGENTS.md": RULES, [api]: "new\n", [web]: "new\n" });
  await editor.turn("Change both", read(api), read(web), edit(api, ["new", "good"]), edit(web, ["new", "bad"]));
  await editor.button(/Checks failed Review$/).click();
  await editor.button("Check passed grep -q good state.txt in api").waitFor();
  await editor.button("Check failed grep -q good state.txt in web").waitFor();
  await editor.button("Back to the chat").click();
  await editor.turn("Mend the other", edit(web, ["bad", "good"]));
  await review(editor);
  await editor.pick("Changes to show", /^Turn 1/);
  await editor.button("Check failed grep -q good state.txt in web").waitFor();
  await editor.pick("Changes to show", "Whole session");
  await editor.button("Check passed grep -q good state.txt in web").waitFor();
  editor.write(api, "new\n");
  await row(editor, api).waitFor({ state: "hidden" });
  await editor.button("Check stale grep -q good state.txt in web").waitFor();
  assert.equal(await editor.button(/^Check passed/).count(), 0);
});

scenario("a rename is one row whose diff opens, and a change of mode shows", async (editor) => {
  editor.provide({ "old.txt": LIST, "run.sh": "true\n" });
  fs.chmodSync(editor.path("run.sh"), 0o644);
  await editor.turn("Rearrange", shell("mv old.txt new.txt; echo seven >> new.txt; chmod 755 run.sh"));
  await editor.button(/^2 files/).click();
  await row(editor, "run.sh").getByText("Mode changed from 644 to 755").waitFor();
  await row(editor, "new.txt").getByText("Renamed from old.txt").waitFor();
  await editor.button("Open the diff of new.txt").click();
  await editor.page.locator(".tab", { hasText: "old.txt → new.txt" }).waitFor();
  await editor.page.locator(".monaco-diff-editor .modified .view-line", { hasText: /^seven$/ }).waitFor();
  await editor.button("Keep new.txt").click();
  await row(editor, "new.txt").getByText("Kept", { exact: true }).waitFor();
  await editor.button("Revert all").click();
  await row(editor, "run.sh").waitFor({ state: "hidden" });
  assert.equal(fs.statSync(editor.path("run.sh")).mode & 0o777, 0o644);
  assert.equal(editor.read("new.txt"), `${LIST}seven\n`);
});

scenario("what changed beside a running job is unsure, and only its own revert takes it", async (editor) => {
  const reply = held("Waiting.");
  await editor.send("Serve it", call("shell", { command: "sleep 600", background: true }), [
    reply.text,
    call("shell", { job: 1, stop: true }),
  ]);
  await editor.transcript.getByText("Waiting.").waitFor();
  editor.write("whose.txt", "anyone's\n");
  reply.release();
  await editor.idle();
  await review(editor);
  await row(editor, "whose.txt").getByText("Unsure who changed this.").waitFor();
  await editor.button("Revert all").click();
  await editor.panel.getByRole("alert").getByText("1 file left to look at: whose.txt").waitFor();
  await editor.button("Revert whose.txt").click();
  await editor.button("Bring it back").waitFor();
  assert.ok(!fs.existsSync(editor.path("whose.txt")));
});

scenario(
  "many files come a page at a time, and one beyond the page has its lenses and its way back",
  async (editor) => {
    await editor.turn("Generate", shell("mkdir many; for n in $(seq 100 349); do echo $n > many/$n.txt; done"));
    await editor.button(/^About 250 files/).click();
    await editor.button("Show more: about 150 files not listed").click();
    await editor.button("Show more: about 50 files not listed").waitFor();
    assert.equal(await editor.panel.locator("section.file").count(), 200);
    await editor.button(/^299.txt/).click();
    await row(editor, "many/299.txt").locator(".added", { hasText: "299" }).waitFor();

    await editor.openFile("many/349.txt");
    await editor.command("View: Close Primary Side Bar");
    const wayBack = editor.page.locator(".notification-toast").getByRole("button", { name: "Bring it back" });
    await editor.revertByLens(wayBack);
    assert.ok(!fs.existsSync(editor.path("many/349.txt")));
    await wayBack.click();
    await onDisk(editor, "many/349.txt", "349\n");
    await editor.page.locator(".activitybar").getByRole("tab", { name: "Toprope" }).click();

    await editor.button("Keep all").click();
    await eventually(async () => assert.equal(await editor.button("Keep all").isDisabled(), true));
    await editor.button("Back to the chat").click();
    await editor.button(/Review$/).waitFor({ state: "hidden" });
    await editor.reload();
    await editor.page.getByRole("button", { name: "Review Changes" }).click();
    await editor.button(/^Show more/).waitFor();
    assert.ok(await editor.button("Keep all").isDisabled());
    await editor.button("Back to the chat").click();
    assert.equal(await editor.button(/Review$/).count(), 0);
    await editor.turn("Change the last", shell("echo more >> many/349.txt"));
    await editor.button(/Review$/).waitFor();
  },
);
