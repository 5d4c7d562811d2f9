// The tasks of the shown session's repository: their list, kept current by asking, and all that can be done to one.
import { computed, effect, type ReadonlySignal, signal } from "@preact/signals-core";
import { EventEmitter } from "node:events";
import { isDeepStrictEqual } from "node:util";
import { type Draft, saying, toBlocks } from "../../shared/draft";
import type { Receipt } from "../../shared/entries";
import type * as wire from "../../shared/protocol";
import {
  firstLine,
  POLL_MS,
  type TaskFiles,
  type TaskList,
  type TaskRefusal,
  type TaskVerb,
  UNLISTED,
} from "../../shared/tasks";
import { messageOf } from "../backend/errors";
import type { Desk } from "../chat/desk";
import type { Sessions } from "../chat/sessions";
import type { Notices } from "../notices";
import { hunksForPanel } from "../review/rows";
import { taskChoices } from "./choices";

const FILES_AT_A_TIME = 20;

export class Tasks {
  /** The Tasks screen is the one that the panel has up. */
  readonly isWatched = signal(false);
  /** How many have ended since the panel was last on the screen. */
  readonly missed = signal(0);
  readonly events = new EventEmitter<{ missed: [wire.TaskInfo["state"]] }>();
  private readonly listed = signal(UNLISTED);
  private readonly farewell = signal<string | undefined>(undefined);
  private readonly pending = signal<Partial<Record<string, TaskVerb>>>({});
  /** Each holds only for the task as it was then, so that force is not offered for later work. */
  private readonly refusals = signal<Partial<Record<string, TaskRefusal & { stage?: string }>>>({});
  private listings = 0;
  private newestShown = 0;

  readonly list = computed((): TaskList => {
    const tasks = this.listed.value.tasks?.map((task) => {
      const refusal = this.refusals.value[task.id];
      const holds = refusal?.stage === stageOf(task);
      return { ...task, pending: this.pending.value[task.id], refusal: holds ? refusal : undefined };
    });
    return { tasks: tasks ?? null, problems: this.listed.value.problems, farewell: this.farewell.value };
  });

  readonly isPolling = computed(() => {
    const isAnyRunning = this.listed.value.tasks?.some(({ state }) => state === "running") ?? false;
    return Boolean(this.sessions.root.value) && (isAnyRunning || (this.isWatched.value && this.visible.value));
  });

  constructor(
    private readonly sessions: Sessions,
    private readonly visible: ReadonlySignal<boolean>,
    private readonly desk: Desk,
    private readonly notices: Notices,
  ) {
    sessions.root.subscribe(() => (this.listed.value = UNLISTED));
    effect(() => {
      if (sessions.root.value && visible.value) void this.refresh();
    });
    effect(() => (this.isPolling.value ? this.poll() : undefined));
    visible.subscribe((isVisible) => {
      if (isVisible) this.missed.value = 0;
    });
    this.isWatched.subscribe((isWatched) => {
      if (!isWatched) this.farewell.value = undefined;
    });
  }

  /** With the choices of the session that is shown. What cannot start goes back to the composer. */
  async start(draft: Draft): Promise<void> {
    const { id, folder, chat, connection } = this.sessions.current;
    try {
      const asked = { cwd: folder, prompt: toBlocks(draft), ...taskChoices(chat.value.options) };
      const { warnings } = await connection.request("_toprope/task/start", asked);
      this.notices.show({ tone: "info", text: ["The task has started.", ...warnings].join(" ") });
    } catch (error) {
      // As a command, or the next Enter would set the chat to work on the user's own files.
      this.desk.offer({ ...draft, text: `/task ${draft.text}` }, id);
      throw error;
    }
    await this.refresh();
  }

  tell(id: string, text: string): Promise<void> {
    return this.act(id, "tell", async () => {
      await this.sessions.live.request("_toprope/task/tell", { id, prompt: toBlocks(saying(text)) });
    });
  }

  answer(id: string, number: number, allow: boolean): Promise<void> {
    return this.act(id, "answer", async () => {
      await this.sessions.live.request("_toprope/task/answer", { id, number, allow });
    });
  }

  stop(id: string): Promise<void> {
    return this.act(id, "stop", async () => {
      await this.sessions.live.request("_toprope/task/stop", { id });
    });
  }

  land(id: string, force: boolean): Promise<void> {
    return this.act(id, "land", async (refuse) => {
      const { outcome, text, remedy } = await this.sessions.live.request("_toprope/task/land", { id, force });
      if (outcome === "landed") this.bidFarewell(text);
      else refuse({ text, remedy: remedy ?? undefined, forcible: outcome === "needs_force" ? "land" : undefined });
    });
  }

  drop(id: string, force: boolean): Promise<void> {
    return this.act(id, "drop", async (refuse) => {
      const { dropped, text } = await this.sessions.live.request("_toprope/task/drop", { id, force });
      if (dropped) this.bidFarewell(text);
      else refuse({ text, forcible: "drop" });
    });
  }

  steps(id: string, after: number): Promise<wire.TaskStepsResponse> {
    return this.sessions.live.request("_toprope/task/steps", { id, after });
  }

  receipt(id: string): Promise<Receipt> {
    return this.sessions.live.request("_toprope/task/receipt", { id });
  }

  async files(id: string, after: string): Promise<TaskFiles> {
    const asked = { id, after, limit: FILES_AT_A_TIME };
    const { files, rest = 0 } = await this.sessions.live.request("_toprope/task/changes", asked);
    return { files: files.map((file) => ({ ...file, before: null, after: null, hunks: hunksForPanel(file) })), rest };
  }

  async file(id: string, path: string): Promise<wire.ChangedFile | undefined> {
    const { files } = await this.sessions.live.request("_toprope/task/changes", { id, path });
    return files.find((file) => file.path === path);
  }

  private async act(id: string, verb: TaskVerb, work: (refuse: (why: TaskRefusal) => void) => Promise<void>) {
    if (this.pending.value[id]) throw new Error("That task is busy with your last request. Try again in a moment.");
    let refusal: TaskRefusal | undefined;
    this.notices.dismiss();
    this.pending.value = { ...this.pending.value, [id]: verb };
    this.refusals.value = { ...this.refusals.value, [id]: undefined };
    try {
      await work((why) => (refusal = why));
    } finally {
      const task = (await this.refresh()).tasks?.find((each) => each.id === id);
      this.refusals.value = { ...this.refusals.value, [id]: refusal && { ...refusal, stage: task && stageOf(task) } };
      this.pending.value = { ...this.pending.value, [id]: undefined };
    }
    if (refusal && !this.isWatched.value) this.notices.show({ tone: "error", text: firstLine(refusal.text) });
  }

  /** A landing takes as long as the checks, so the user may be back in the chat by its end. */
  private bidFarewell(text: string): void {
    if (this.isWatched.value) this.farewell.value = text;
    else this.notices.show({ tone: "info", text });
  }

  /** Says what has happened to a task without the user asking for it here. */
  private follow(before: wire.TaskInfo, now: wire.TaskInfo | undefined): void {
    if (this.pending.peek()[before.id]) return;
    if (!now) {
      if (this.isWatched.peek()) void this.notices.guard(() => this.explainAbsence(before));
    } else if (before.state === "running" && now.state !== "running" && !this.visible.peek()) {
      this.missed.value++;
      this.events.emit("missed", now.state);
    }
  }

  private async explainAbsence({ id, title, repository }: wire.TaskInfo): Promise<void> {
    const { tasks } = await this.sessions.live.request("_toprope/task/list", { cwd: repository, all: true });
    const commit = tasks.find((task) => task.id === id)?.commit;
    this.bidFarewell(commit ? `Landed elsewhere, as ${commit.slice(0, 12)}: ${title}` : `Removed elsewhere: ${title}`);
  }

  /** The pause begins with each answer, so a slow backend gets no queue. Returns what ends the polling. */
  private poll(): () => void {
    let isWanted = true;
    const next = async () => {
      if (!isWanted) return;
      await this.refresh();
      setTimeout(() => void next(), POLL_MS).unref();
    };
    void next();
    return () => (isWanted = false);
  }

  /** A failure is one of the list's problems, since as a notice it would come back with each poll. */
  private async refresh(): Promise<TaskList> {
    const [cwd, listing] = [this.sessions.root.peek(), ++this.listings];
    let found: TaskList;
    try {
      found = await this.sessions.live.request("_toprope/task/list", { cwd });
    } catch (error) {
      found = { tasks: this.listed.peek().tasks, problems: [messageOf(error)] };
    }
    const isLatest = listing > this.newestShown && cwd === this.sessions.root.peek();
    if (isLatest) this.newestShown = listing;
    const known = this.listed.peek();
    if (isLatest && !isDeepStrictEqual(found, known)) {
      this.listed.value = found;
      const now = new Map(found.tasks?.map((task) => [task.id, task]));
      // A task that cannot be read is missing too, and is among the problems.
      const followed = (known.tasks ?? []).filter(({ id }) => now.has(id) || !found.problems.length);
      for (const task of followed) this.follow(task, now.get(task.id));
    }
    return this.listed.peek();
  }
}

/** The time of a running task changes with each of its steps. */
function stageOf({ state, updatedAt }: wire.TaskInfo): string {
  return state === "running" ? state : updatedAt;
}
