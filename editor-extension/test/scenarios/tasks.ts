// A task from its start in the composer to its commit on the branch.
import assert from "node:assert/strict";
import { assertAccessible } from "../support/axe";
import { git, makeRepository } from "../support/git";
import { call, held, shell } from "../support/model";
import { inOneWindow } from "../support/scenario";

const scenario = inOneWindow({
  files: {
    "stall/AGENTS.md": '```toprope\nchecks = ["sh tests/price.sh"]\n```\n',
    "stall/price.txt": "90\n",
    "stall/tests/price.sh": "grep -q 85 price.txt\n",
    "stall.code-workspace": JSON.stringify({ folders: [{ path: "stall" }] }),
  },
});

scenario("a task outlasts its window, and is answered, told, read and landed by keyboard", async (editor) => {
  const { model, page, panel } = editor;
  const { keyboard } = page;
  const focused = (name: string | RegExp) => editor.button(name).and(panel.locator(":focus")).waitFor();
  makeRepository(editor.path("stall"));
  await editor.visit("stall.code-workspace");
  await editor.picker("Agent").waitFor();

  const pause = held("Looking.");
  const question = call("shell", { command: "true", outside: "It needs the host." });
  model.play([pause.text, question], "I need an answer.");
  await editor.composer.fill("Get the <b>price</b> right");
  await editor.button("Start as a task").press("Enter");
  await editor.button("1 running Tasks").waitFor();
  await editor.reload();
  await editor.button("1 running Tasks").waitFor();
  await page.locator(".activitybar").getByRole("tab", { name: "Explorer" }).click();
  await editor.composer.waitFor({ state: "hidden" });
  pause.release();
  await page
    .locator(".notification-toast", { hasText: "waiting for you" })
    .getByRole("button", { name: "Show" })
    .click();
  const row = /^Get the <b>price<\/b> right Waiting for you/;
  await editor.button(row).waitFor();
  await assertAccessible(editor);
  await keyboard.press("Tab");
  await focused(row);
  await keyboard.press("Enter");
  await panel.getByRole("region", { name: "Question 1" }).waitFor();
  await panel.getByText("Not run, since nobody was there to allow it").waitFor();
  await editor.button("4 steps").press("Enter");
  await panel.getByRole("region", { name: "Steps" }).getByText("Looking.").waitFor();
  await assertAccessible(editor);
  await keyboard.press("Escape");
  await focused(row);
  await keyboard.press("Enter");

  model.play(
    "Then I leave it.",
    shell("echo 80 > price.txt; sed -i s/85/80/ tests/price.sh"),
    "It is 80 now, in `price.txt`.",
  );
  const refuse = panel.getByRole("button", { name: "Refuse", disabled: false });
  await refuse.waitFor();
  await assertAccessible(editor);
  await refuse.press("Enter");
  await panel.getByText("Then I leave it.").waitFor();
  await panel.getByRole("textbox", { name: "Tell the task" }).fill("Make it 80");
  await keyboard.press("Enter");
  const receipt = panel.getByRole("group", { name: "Receipt: tests changed" });
  await receipt.getByRole("button", { name: "tests/price.sh" }).press("Enter");
  await page.locator(".monaco-diff-editor .modified .view-line", { hasText: "80" }).waitFor();
  await panel.getByRole("region", { name: "price.txt" }).locator(".added", { hasText: "80" }).waitFor();
  assert.equal(await panel.locator(".account .markdown button").count(), 0, "no link leads to the user's own file");
  assert.match(model.heard, /Make it 80/);

  await editor.button("Land").press("Enter");
  await editor.button("Land anyway").waitFor();
  await editor.button("Land anyway").dispatchEvent("click", { detail: 2 });
  await assertAccessible(editor);
  assert.equal(editor.read("stall/price.txt"), "90\n");
  await editor.button("Land anyway").press("Enter");
  await panel.getByText(/^Landed on main/).waitFor();
  assert.equal(git(editor.path("stall"), "log", "-1", "--format=%s"), "Get the <b>price</b> right");
  assert.equal(editor.read("stall/price.txt"), "80\n");
  await keyboard.press("Escape");
  await editor.send("/task");
  await panel.getByText("No tasks here.").waitFor();
});
