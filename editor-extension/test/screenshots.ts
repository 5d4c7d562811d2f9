// Walks through the panel's states and saves each, in three themes at 300 px, under dist/screenshots.
// It prints what axe-core finds in each.
import { setTimeout as sleep } from "node:timers/promises";
import { violations } from "./support/axe";
import { Editor } from "./support/editor";
import { makeRepository } from "./support/git";
import { call, edit, held, KEY, shell } from "./support/model";

const THEMES = { light: "Light Modern", contrast: "Default High Contrast", dark: "Dark Modern" };
const CART = `"""The shopping cart."""

TAX = 0.2


def subtotal(items):
    return sum(i.price for i in items)


def shipping(amount):
    return 0 if amount > 50 else 5


def total(items):
    net = subtotal(items)
    return net * (1 + TAX)
`;
const TEST = `from types import SimpleNamespace as Item

from cart import subtotal

pens = Item(price=2, count=3)
assert subtotal([pens]) == 6
print("1 passed")
`;
const plan = (...statuses: string[]) =>
  call("plan", {
    entries: ["Find the fault", "Fix the total", "Add a test"].map((content, i) => ({ content, status: statuses[i] })),
  });

const files = {
  "cart.py": CART,
  ".toprope/config.toml": '[network]\nallow = ["rates.example"]\n',
  "AGENTS.md": '```toprope\nchecks = ["python3 -B test_cart.py"]\n```\n',
};
const editor = await Editor.open({ files, firstRun: true });
const { page, panel } = editor;

/** A theme is its variables and its class, so each is recorded once and put on for a picture, menus left open. */
async function wear(look: { style: string; classes: string }) {
  await panel.locator("body").evaluate((body, { style, classes }) => {
    document.documentElement.style.cssText = style;
    body.setAttribute("class", classes);
  }, look);
}

async function record(theme: string) {
  editor.configure({ "workbench.colorTheme": theme });
  await panel.locator(`body[data-vscode-theme-id$="${theme}"]`).waitFor();
  return panel
    .locator("body")
    .evaluate((body) => ({ style: document.documentElement.style.cssText, classes: body.getAttribute("class") ?? "" }));
}

try {
  await editor.button("Manage workspace trust").waitFor();
  await page.mouse.move(900, 600);
  const looks = new Map<string, Parameters<typeof wear>[0]>();
  for (const [name, theme] of Object.entries(THEMES)) looks.set(name, await record(theme));
  let count = 10;
  async function shoot(state: string) {
    count++;
    await sleep(400);
    for (const [name, look] of looks) {
      await wear(look);
      await page.locator("iframe.webview").screenshot({ path: `dist/screenshots/${count}-${state}-${name}.png` });
      for (const violation of await violations(editor)) console.log(`${state}, ${name}: ${violation}`);
    }
  }

  await shoot("restricted");
  await editor.button("Manage workspace trust").click();
  await editor.trust();
  await shoot("installing");
  await editor.button("Set API key").waitFor({ timeout: 600_000 });
  await shoot("welcome");
  await editor.send("Hello");
  await panel.getByRole("alert").waitFor();
  await shoot("no-key");
  await editor.button("Set API key").last().click();
  await editor.enter("Anthropic API key", KEY);
  await panel.getByRole("alert").waitFor({ state: "hidden" });
  await editor.newSession();
  await editor.composer.pressSequentially("Look at @car");
  await panel.getByRole("option").first().waitFor();
  await shoot("mention");
  await editor.composer.press("Enter");
  await editor.turn(
    "The cart's total ignores quantities and shipping. Fix it.",
    [
      { thinking: "The sum is the place to look." },
      call("read", { path: "cart.py" }),
      plan("in_progress", "pending", "pending"),
    ],
    edit("cart.py", ["i.price for", "i.price * i.count for"], ["(1 + TAX)", "(1 + TAX) + shipping(net)"]),
    [call("write", { path: "test_cart.py", content: TEST }), plan("completed", "completed", "completed")],
    "Fixed both in `cart.py`: each price is now **multiplied by its count**, and shipping is added.",
  );
  await editor.button(/Review$/).waitFor();
  await shoot("turn");
  await editor.button(/^Receipt/).click();
  await shoot("receipt");
  await editor.button(/^Receipt/).click();
  await editor.openFile("cart.py");
  await page.locator(".codelens-decoration").nth(1).waitFor();
  await page.setViewportSize({ width: 1100, height: 900 });
  await page.mouse.move(900, 600);
  await sleep(1500);
  await page.screenshot({ path: "dist/screenshots/window.png" });
  await page.setViewportSize({ width: 1200, height: 800 });

  await editor.button(/Review$/).click();
  await shoot("review");
  await editor.button("Keep the change at line 7").click();
  await editor.button("Revert the change at line 16").click();
  await editor.button("Bring it back").waitFor();
  await shoot("reverted");
  await editor.button("Back to the chat").click();

  await panel.getByRole("combobox", { name: "Mode", exact: true }).click();
  await shoot("modes");
  await panel.getByRole("option", { name: /^Ask/ }).click();
  const reply = held(
    "## Rounding\n\n| Case | Total |\n|---|--:|\n| pens | 7.20 |\n\n- [x] tax\n- [ ] cents\n\n```python\ndef cents(x):\n    return round(x, 2)  # half to even\n```",
  );
  const begin = [plan("completed", "in_progress", "pending"), edit("cart.py", ["0.2", "0.21"])];
  await editor.send("Raise the tax", begin, shell("rm cart.py"), shell("seq 20; ls missing"), reply.text);
  await editor.question("Make this change?");
  await shoot("approve-edit");
  await editor.button("Allow once").click();
  await editor.question("rm cart.py");
  await editor.send("No, keep it");
  await editor.question("seq 20");
  await shoot("approve-command");
  await editor.button("Allow once").click();
  await panel.getByText("Rounding").waitFor();
  await editor.send("Use Decimal, please");
  await editor.button(/^Plan/).click();
  await shoot("streaming");
  await editor.composer.press("Escape");
  await editor.idle();
  await shoot("stopped");
  await editor.pick("Mode", /^Plan/);
  await editor.turn("How would you round?", edit("cart.py", ["0.21", "0.2"]), "I would round once, at the end.");
  await shoot("planned");
  await editor.turn("And in yen?", { status: 529 }, { status: 529 }, { status: 401 });
  await shoot("retry");
  await editor.send("/help");
  await shoot("help");
  await editor.button("Back to the chat").click();
  await editor.pick("Mode", /^Auto/);
  await editor.turn("Drop the counts", edit("cart.py", [" * i.count", ""]));
  await shoot("limit");
  await editor.button(/Review$/).click();
  await shoot("failed-check");
  await editor.button("Back to the chat").click();
  await editor.turn("/compact");
  await shoot("compacted");
  await editor.composer.fill("/r");
  await shoot("commands");
  await editor.composer.fill("");
  await panel.getByRole("combobox", { name: "Rewind or fork" }).last().click();
  await shoot("rewind");
  await editor.newSession();
  const pause = held("Serving.");
  editor.provide({ "web/AGENTS.md": '```toprope\nchecks = ["test -e page.html"]\n```\n', "web/index.html": "<p>\n" });
  await editor.send(
    "Rearrange",
    shell("mv web/index.html web/page.html; chmod 755 test_cart.py; sed -i 's/price for/price * i.count for/' cart.py"),
    shell("mkdir words; touch words/{1..150}.txt; echo hello > greeting.txt"),
    call("shell", { command: "sleep 600", background: true }),
    [pause.text, call("shell", { job: 1, stop: true })],
  );
  await panel.getByText("Serving.").waitFor();
  editor.write("server.log", "listening\n");
  pause.release();
  await editor.idle();
  editor.write("greeting.txt", "hello, you\n");
  await editor.button(/Checks stale Review$/).waitFor();
  await shoot("many-files");
  await editor.button(/Review$/).click();
  await shoot("stale-unsure-renamed");
  await editor.button(/^Show more/).scrollIntoViewIfNeeded();
  await shoot("more-files");
  await editor.button("Revert all").click();
  await editor.button("Bring it back").waitFor();
  await shoot("collision");
  await editor.history();
  await panel.getByRole("textbox", { name: "Search sessions" }).fill("ing");
  await panel.getByText("Just now").or(panel.getByText("ago")).first().hover();
  await shoot("history");
  editor.write("two.code-workspace", JSON.stringify({ folders: [{ path: "web" }, { path: "shed" }] }));
  editor.provide({ "web/note.txt": "Open late.\n", "shed/spade.txt": "" });
  await editor.visit("two.code-workspace");
  await panel.getByText("The sandbox works").waitFor();
  await editor.openFile("note.txt", "web");
  await editor.turn("What is this?", "A note of the hours.");
  await shoot("two-folders");
  makeRepository(editor.path("web"));
  const question = call("shell", { command: "git push", outside: "It needs your keys." });
  const thought = held("Now the push.");
  editor.model.play(
    ["The hours are in `note.txt`.", shell("echo Open all night. > note.txt")],
    [thought.text, question],
    "I need your answer.",
  );
  await editor.send("/task Stay open all night, and push it");
  await editor.button("1 running Tasks").click();
  await editor.button(/^Stay open/).click();
  await panel.getByRole("img", { name: "Done" }).waitFor();
  await shoot("task-running");
  thought.release();
  await panel.getByText("Waiting for you").waitFor();
  await editor.button("Land").click();
  await editor.button("Land anyway").waitFor();
  await shoot("task-waiting");
  await editor.button("Back to the tasks").click();
  await shoot("tasks");
  editor.configure({ "toprope.executable": "toprope", "workbench.colorTheme": THEMES.dark });
  await editor.button("Try again").waitFor();
  await shoot("failed");
} catch (error) {
  await editor.keepEvidence("screenshots");
  throw error;
} finally {
  await editor.close();
}
