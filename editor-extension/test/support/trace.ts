// How long the browser's main threads were held, from Chromium's own trace.
import assert from "node:assert/strict";
import type { Page } from "playwright-core";

interface TraceEvent {
  name: string;
  pid: number;
  tid: number;
  /** Microseconds by the clock, and of the thread's CPU time. */
  dur?: number;
  tdur?: number;
  args?: { name?: string };
}

export interface Tasks {
  count: number;
  longestCpu: number;
  longestClock: number;
}

/** Covers VS Code's own window as well as the panel: they can share a thread. */
export async function traceTasks(page: Page, work: () => Promise<void>): Promise<Tasks> {
  const browser = page.context().browser();
  assert.ok(browser);
  await browser.startTracing(page, { categories: ["-*", "disabled-by-default-devtools.timeline"] });
  await work();
  const { traceEvents } = JSON.parse((await browser.stopTracing()).toString()) as { traceEvents: TraceEvent[] };
  const thread = ({ pid, tid }: TraceEvent) => `${pid}/${tid}`;
  const main = new Set(traceEvents.filter(({ args }) => args?.name === "CrRendererMain").map(thread));
  const tasks = traceEvents.filter((event) => event.name === "RunTask" && event.tdur && main.has(thread(event)));
  assert.ok(tasks.length, "The trace holds no task of a main thread.");
  const longest = (field: "dur" | "tdur") =>
    Math.round(tasks.reduce((most, task) => Math.max(most, task[field] ?? 0), 0) / 1000);
  return { count: tasks.length, longestCpu: longest("tdur"), longestClock: longest("dur") };
}
