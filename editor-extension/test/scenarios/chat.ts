// Talking to the agent: approvals, steering, the composer, hostile text, and surviving a reload or a crash.
import assert from "node:assert/strict";
import { eventually } from "../support/editor";
import { call, edit, held, shell } from "../support/model";
import { inOneWindow } from "../support/scenario";
import { kill } from "../support/server";

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
const scenario = inOneWindow({ files: { "price.py": "TAX = 0.2\n", "docs/guide.md": "One.\nTwo.\n" } });

scenario("a fix shows its diff and waits for approval; a refusal carries a remark", async (editor) => {
  const approval = editor.panel.getByRole("region", { name: "Approval" });
  await editor.pick("Mode", /^Ask/);
  await editor.send("Raise the tax", edit("price.py", ["0.2", "0.25"]), shell("rm price.py"), "Raised.");
  await approval.getByText("TAX = 0.25").waitFor();
  assert.match(await approval.innerText(), /Why: ask mode asks before each edit\s+Set by: the mode/);
  assert.deepEqual(await approval.locator(".stressed").allInnerTexts(), ["2", "25"]);
  assert.equal(editor.read("price.py"), "TAX = 0.2\n");
  await editor.composer.press("Control+Enter");

  await approval.getByText("rm price.py", { exact: true }).waitFor();
  await approval.getByRole("textbox").fill("Keep that file");
  await approval.getByRole("textbox").press("Control+Shift+Enter");
  await approval.getByRole("textbox").press("Enter");
  await editor.transcript.getByText("Raised.").waitFor();
  await editor.idle();
  assert.equal(editor.read("price.py"), "TAX = 0.25\n");
  assert.match(editor.model.heard, /Keep that file/);
});

scenario("typing steers a turn, a command's output is live, and Esc stops it", async (editor) => {
  const reply = held("Looking around.");
  const endless = shell("echo $((6 * 7)) is up; sleep 6001");
  await editor.send("Start the server", [reply.text, call("read", { path: "price.py" })], endless);
  await editor.transcript.getByText("Looking around.").waitFor();
  await editor.send("Use port 8080");
  await editor.transcript.getByText("Use port 8080").waitFor();
  reply.release();
  await editor.transcript.getByText("42 is up").waitFor();
  assert.match(editor.model.heard, /Use port 8080/);
  await eventually(() => assert.equal(editor.server.processes(/^sleep 6001$/).length, 1));

  await editor.composer.press("Escape");
  await editor.transcript.getByText("Stopped.", { exact: true }).waitFor();
  await eventually(() => assert.deepEqual(editor.server.processes(/^sleep 6001$/), []));
});

scenario("the composer attaches files and images, picks the model, and completes commands", async (editor) => {
  const { composer, panel } = editor;
  await composer.pressSequentially("Read @guid");
  await panel.getByRole("option", { name: "guide.md" }).waitFor();
  await composer.press("Enter");
  await composer.evaluate((box, data) => {
    const clipboardData = new DataTransfer();
    const bytes = Uint8Array.from(atob(data), (character) => character.charCodeAt(0));
    clipboardData.items.add(new File([bytes], "shot.png", { type: "image/png" }));
    box.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
  }, PIXEL);
  await panel.getByRole("img", { name: "Attached image" }).waitFor();
  await editor.pick("Model", "Another model");
  await editor.enter("Model", "claude-other");
  await panel.getByRole("combobox", { name: "Model" }).getByText("claude-other").waitFor();
  editor.model.play("See `docs/guide.md:2`, price.py, missing.py and [`README.md`](README.md).");
  await composer.press("Enter");
  const links = editor.transcript.locator(".reply").getByRole("button");
  await eventually(async () =>
    assert.deepEqual(await links.allInnerTexts(), ["docs/guide.md:2", "price.py", "README.md"]),
  );
  await links.first().click();
  await editor.page.getByText("Ln 2, Col 1").waitFor();
  assert.match(editor.model.heard, /docs\/guide\.md.*"media_type":"image\/png"/);
  assert.equal(editor.model.last?.model, "claude-other");
  await panel.getByText(/^\d+K of \d+[KM] tokens$/).waitFor();

  await editor.idle();
  await composer.pressSequentially("/comp");
  await composer.press("Tab");
  assert.equal(await composer.inputValue(), "/compact ");
  await composer.press("Enter");
  await editor.transcript.getByRole("img", { name: "Compaction" }).waitFor();
});

scenario("hostile Markdown stays text", async (editor) => {
  const bait = `${editor.model.url}/bait`;
  const hostile = [
    `<script>document.title = "taken"</script>`,
    `Inline <img src="${bait}" onerror="document.title = 'taken'"> and <iframe src="${bait}"></iframe>`,
    `![secret](${bait}) [run](command:workbench.action.terminal.new) [js](javascript:alert(1))`,
    `[file](file:///etc/hostname) <vscode://settings> [up](../../data/User/settings.json)`,
    "```html\n<style>* { display: none }</style>\u202e\n```",
  ].join("\n\n");
  await editor.turn("<b>Show</b> it", [hostile, shell(`printf '%s\\n' '\`\`\`' '![x](${bait})' '<h1>Big</h1>'`)]);

  const text = await editor.transcript.innerText();
  for (const literal of ["<b>Show</b>", "<script>document", "<img src=", "</style>U+202E", "```\n![x]("]) {
    assert.ok(text.includes(literal), literal);
  }
  assert.equal(await editor.transcript.locator("script, img, iframe, style, b, h1, button.link").count(), 0);
  const links = await editor.transcript.locator("a").evaluateAll((all) => all.map((a) => a.getAttribute("href")));
  assert.deepEqual(links, [bait]);

  const violated = await editor.transcript.evaluate(
    (_, address) =>
      new Promise((resolve) => {
        document.addEventListener("securitypolicyviolation", (event) => resolve(event.effectiveDirective));
        new Image().src = address;
      }),
    bait,
  );
  assert.equal(violated, "img-src");
  assert.ok(!editor.model.paths.includes("/bait"));
});

scenario("history searches, renames, resumes and deletes", async (editor) => {
  const { page, panel } = editor;
  const history = () => page.getByRole("button", { name: "Session History" }).click();
  await editor.turn("Count the apples", "Seven apples.");
  await editor.newSession();
  await editor.turn("Count the pears", "Two pears.");
  await history();
  await editor.button(/^Count the pears/).waitFor();
  await panel.getByRole("textbox", { name: "Search sessions" }).fill("APPLES");
  await editor.button(/^Count the pears/).waitFor({ state: "hidden" });
  await editor.button("Rename Count the apples").click();
  await panel.getByRole("textbox", { name: "New title" }).fill("Stock of apples");
  await page.keyboard.press("Enter");
  await editor.button(/^Stock of apples/).click();
  await editor.transcript.getByText("Seven apples.").waitFor();

  await history();
  await editor.button("Delete Count the pears").click();
  await page.getByRole("dialog").getByRole("button", { name: "Delete" }).click();
  await editor.button(/^Count the pears/).waitFor({ state: "hidden" });
  assert.equal(await editor.button(/^Stock of apples/).count(), 1);
});

scenario("a crash of the backend loses neither the session nor the draft", async (editor) => {
  await editor.send("Think it over", ["First step.", call("read", { path: "price.py" })], held("Second st").text);
  await editor.transcript.getByText("Second st").waitFor();
  await editor.composer.fill("Go on");
  editor.backends().forEach(kill);

  await editor.panel.getByText("The backend stopped and was restarted.").waitFor();
  await editor.transcript.getByText("First step.").waitFor();
  assert.equal(await editor.composer.inputValue(), "Go on");
  await editor.turn("Go on", "All finished.");
  assert.match(editor.model.heard, /Think it over.*First step.*Go on/);
});

scenario("a reload of the window resumes the session, its changes and the draft", async (editor) => {
  await editor.send("Write it down", call("write", { path: "memo.txt", content: "Milk\n" }), held("Written").text);
  await editor.transcript.getByText("Written").waitFor();
  await editor.composer.fill("And the eggs");
  await eventually(() => assert.match(editor.desk(), /And the eggs/));
  await editor.page.reload();
  await editor.showPanel();

  await editor.transcript.getByText("Milk").waitFor();
  await editor.button(/^1 file.*Review$/).waitFor();
  assert.equal(await editor.composer.inputValue(), "And the eggs");
  await editor.turn("And the eggs", "Added.");
  assert.match(editor.model.heard, /Write it down.*memo\.txt.*And the eggs/);
  await eventually(() => assert.equal(editor.backends().length, 1));
});
