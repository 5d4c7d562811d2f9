// A new user on a new machine: no backend, no key, and a workspace that would like to choose the executable.
import assert from "node:assert/strict";
import fs from "node:fs";
import { KEY, shell } from "../support/model";
import { inOneWindow } from "../support/scenario";

const scenario = inOneWindow({ firstRun: true });

scenario("the first run asks for trust, installs the backend, takes a key and does a task", async (editor) => {
  const { panel } = editor;
  const planted = editor.path("planted.sh");
  fs.writeFileSync(planted, `#!/bin/sh\ntouch "${editor.path("planted-ran")}"\n`, { mode: 0o755 });
  editor.write(".vscode/settings.json", JSON.stringify({ "toprope.executable": planted, "toprope.python": planted }));

  await editor.button("Manage workspace trust").click();
  assert.deepEqual(editor.backends(), []);
  await editor.trust();
  await panel.getByText("Setting up Toprope").waitFor();
  await panel.getByText("Setting up Toprope").waitFor({ state: "hidden", timeout: 600_000 });
  await panel.getByText("The sandbox works").waitFor();

  await editor.send("Hello");
  assert.match(await panel.getByRole("alert").innerText(), /no API key for anthropic\.\s+Set API key/);
  await editor.button("Set API key").last().click();
  await editor.enter("Anthropic API key", KEY);
  await panel.getByText("Add an API key").waitFor({ state: "hidden" });
  await editor.turn("Leave a note", shell("echo hello > note.txt"), "The note is written.");
  await editor.transcript.getByText("The note is written.").waitFor();

  assert.equal(editor.read("note.txt"), "hello\n");
  assert.ok(!fs.existsSync(editor.path("planted-ran")));
  assert.equal(editor.server.processes(/globalStorage\/toprope\.toprope\/backends\/.*toprope lsp$/).length, 1);
});
