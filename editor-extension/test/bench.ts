// Does the panel stay responsive in a long session? Traces the browser's main thread while a reply streams.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { Editor } from "./support/editor";
import { call, edit, type Reply, shell } from "./support/model";
import { type Tasks, traceTasks } from "./support/trace";

const BUDGET_MS = 100;
const ENTRIES = 2000;
const TURNS = 10;
const STEPS = 25;
const TYPED = "Then round each line to cents, and say in the summary which totals changed. ".repeat(2);
const CODE = "def total(items):\n    net = sum(i.price * i.count for i in items)\n    return round(net * 1.2, 2)\n";
const PROSE = `The **total** in \`cart.py\` is rounded once:\n\n- tax first\n- then shipping\n\n\`\`\`python\n${CODE}\`\`\`\n\n`;

/** Eight entries: a thought, a reply with code, four reads, an edit with its diff, and a search or a command. */
function step(count: number): Reply {
  return [
    { thinking: `Step ${count} needs another look at the cart.` },
    PROSE,
    ...[1, 2, 3, 4].map((offset) => call("read", { path: "cart.py", offset })),
    edit("cart.py", [`STEP = ${count}\n`, `STEP = ${count + 1}\n`]),
    count % 5 ? call("search", { pattern: "total" }) : shell("seq 40"),
  ];
}

let streaming = true;
/** Eight characters every 20 ms: about 100 tokens a second. */
async function* stream() {
  while (streaming) {
    for (let at = 0; at < PROSE.length; at += 8) yield sleep(20, PROSE.slice(at, at + 8));
  }
}

const editor = await Editor.open({ files: { "cart.py": `STEP = 0\n${CODE}` }, reducedMotion: "no-preference" });
const { page, panel } = editor;
// Selectors by role would walk the whole page on the thread that is being measured.
const built = () => panel.locator("body").evaluate((body) => body.getElementsByClassName("entry").length);
const scroller = panel.locator(".transcript");

async function wheel(pixels: number, times: number) {
  for (let turn = 0; turn < times; turn++) {
    await page.mouse.wheel(0, pixels);
    await sleep(30);
  }
}

try {
  for (let turn = 0; turn < TURNS; turn++) {
    const steps = Array.from({ length: STEPS }, (_, index) => step(turn * STEPS + index));
    await editor.turn(`Part ${turn} of the work`, ...steps);
  }
  await page.reload();
  await editor.showPanel();
  await editor.send("Sum it up", ["Summing up.\n\n", stream()]);
  await panel.getByText("Summing up.").waitFor();
  await scroller.hover();

  const results = new Map<string, Tasks>();
  const measure = async (name: string, work: () => Promise<void>) => results.set(name, await traceTasks(page, work));
  await measure("Scrolling back to the start", async () => {
    while ((await built()) < ENTRIES) await wheel(-1500, 10);
  });
  await measure("Scrolling with all entries built", () => wheel(600, 150));
  await scroller.evaluate((element) => element.scrollTo({ top: 0 }));
  await measure("Typing with all entries built", () => page.keyboard.type(TYPED, { delay: 50 }));
  assert.equal(await panel.locator("textarea").inputValue(), TYPED);
  await measure("Ending the turn", async () => {
    streaming = false;
    await panel.locator(".entries[aria-busy=false]").waitFor();
    await sleep(500);
  });

  console.log(`The panel, with ${await built()} entries and a streaming reply. Main-thread tasks, in ms:`);
  console.table(Object.fromEntries(results));
  // By the clock, a task also counts the time that other programs held the core.
  if ([...results.values()].some((tasks) => tasks.longestCpu > BUDGET_MS)) {
    console.error(`A task took more than ${BUDGET_MS} ms of CPU.`);
    process.exitCode = 1;
  }
} catch (error) {
  await editor.keepEvidence("bench");
  throw error;
} finally {
  streaming = false;
  await editor.close();
}
