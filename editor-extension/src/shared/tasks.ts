// What the panel knows of tasks, and what it can ask for.
import type { Draft } from "./draft";
import type { Receipt } from "./entries";
import type { ReviewedFile, ReviewedHunk } from "./panel";
import type { TaskInfo, TaskStepsResponse } from "./protocol";

export type TaskVerb = "tell" | "answer" | "stop" | "land" | "drop";

/** Why a task was not landed or dropped. */
export interface TaskRefusal {
  /** Plain text. */
  text: string;
  /** What the user may insist on. */
  forcible?: "land" | "drop";
  /** What to tell the task, to have it mended. */
  remedy?: string;
}

export interface Task extends TaskInfo {
  /** Asked for, and not yet answered by the backend. */
  pending?: TaskVerb;
  refusal?: TaskRefusal;
}

export interface TaskList {
  /** Those that wait for the user come first. Null until the backend has answered. */
  tasks: Task[] | null;
  problems: string[];
  /** What became of the last one to leave the list, as plain text. */
  farewell?: string;
}

export type TaskFile = ReviewedFile & { hunks: ReviewedHunk[] };

export interface TaskFiles {
  files: TaskFile[];
  /** About how many come after these. */
  rest: number;
}

export interface TaskActions {
  watchTasks(isWatching: boolean): void;
  startTask(draft: Draft): Promise<void>;
  /** True once the task has the words. */
  tellTask(id: string, text: string): Promise<boolean>;
  answerTask(id: string, question: number, allow: boolean): Promise<void>;
  stopTask(id: string): Promise<void>;
  landTask(id: string, force: boolean): Promise<void>;
  dropTask(id: string, force: boolean): Promise<void>;
  /** Nothing if the task cannot be read. The list says why, once. */
  taskSteps(id: string, after: number): Promise<TaskStepsResponse | undefined>;
  taskReceipt(id: string): Promise<Receipt>;
  /** Those whose paths come after `after`. */
  taskFiles(id: string, after: string): Promise<TaskFiles>;
  openTaskDiff(id: string, path: string): Promise<void>;
}

export const UNLISTED: TaskList = { tasks: null, problems: [] };
export const POLL_MS = 1500;

/** A call that was open comes again, with its outcome. */
export function withLaterSteps(known: TaskStepsResponse, later: TaskStepsResponse): TaskStepsResponse {
  return { ...later, steps: [...known.steps.filter(({ seq }) => seq <= known.settled), ...later.steps] };
}

export function firstLine(text: string): string {
  return text.split("\n", 1).join();
}
