// One task: what it asks and what it did, above the ways to tell, stop, land and drop it.
import { signal } from "@preact/signals";
import { useRef } from "preact/hooks";
import type { Task, TaskRefusal } from "../../shared/tasks";
import { ask, handingBack, host, summons } from "../bridge";
import { IconButton, ScreenHeader, useSummoned } from "../controls";
import { withCode } from "../text/Code";
import { NamesOwnFiles } from "../text/FileLink";
import { Markdown } from "../text/Markdown";
import { Questions } from "./Questions";
import { Steps } from "./Steps";
import { TaskStatus } from "./TaskStatus";
import { Work } from "./Work";

/** By task, so that looking at another loses no words. */
const unsent = signal<Partial<Record<string, string>>>({});

export function TaskPage({ task, onBack }: { task: Task; onBack: () => void }) {
  const page = useSummoned<HTMLDivElement>();
  const { id, title, state, reason, result, refusal, pending, updatedAt } = task;
  const isRunning = state === "running";
  // Its files are not read again in the middle of a landing or a drop, which may be deleting them.
  const restedAt = useRef<string>(undefined);
  if (!pending) restedAt.current = isRunning ? undefined : updatedAt;
  // Not `disabled`, which would take the keyboard away from the button that was pressed.
  const press = (action: () => void) => ({
    "aria-disabled": Boolean(pending),
    onClick: pending ? undefined : singly(action),
  });

  function onKeyDown(event: KeyboardEvent) {
    if (event.key !== "Escape" || event.isComposing) return;
    event.preventDefault();
    onBack();
  }

  return (
    <section class="screen tasks" aria-label="Task" onKeyDown={onKeyDown}>
      <ScreenHeader title="Task" back={{ label: "Back to the tasks", onClick: onBack }}>
        <small class="mono">{id}</small>
      </ScreenHeader>
      <div ref={page} class="scroll" tabIndex={0}>
        <div class="account">
          <h2>{title}</h2>
          <div role="status">
            <TaskStatus task={task} />
          </div>
          {reason && <p class="verbatim">{withCode(reason)}</p>}
          <Questions task={task} />
          <NamesOwnFiles.Provider value={false}>
            {result && <Markdown text={result} />}
            <Steps task={task} />
          </NamesOwnFiles.Provider>
        </div>
        {!isRunning && restedAt.current && <Work key={restedAt.current} id={id} />}
      </div>
      <footer>
        {refusal && <Refusal id={id} refusal={refusal} />}
        <Tell task={task} />
        <div class="row">
          <button class="secondary" {...press(() => host.dropTask(id, false))}>
            Drop
          </button>
          {isRunning && (
            <button class="secondary" {...press(() => void ask.stopTask(id).then(() => summons.value++))}>
              Stop
            </button>
          )}
          <span class="grow" />
          <button class="primary" disabled={isRunning} {...press(() => host.landTask(id, false))}>
            Land
          </button>
        </div>
      </footer>
    </section>
  );
}

/** The first click of two may have put this button under the pointer. */
function singly(action: () => void): (event: MouseEvent) => void {
  return ({ detail: clicks }) => {
    if (clicks < 2) action();
  };
}

function Refusal({ id, refusal: { text, forcible, remedy } }: { id: string; refusal: TaskRefusal }) {
  const way = (label: string, action: () => void) => (
    <button class="secondary" onClick={singly(handingBack(action))}>
      {label}
    </button>
  );
  return (
    <div class="approval" role="alert">
      <p class="why verbatim" tabIndex={0}>
        {withCode(text)}
      </p>
      {forcible === "land" && way("Land anyway", () => host.landTask(id, true))}
      {forcible === "drop" && way("Drop it, and lose its work", () => host.dropTask(id, true))}
      {remedy && way("Have the task mend it", () => host.tellTask(id, remedy))}
    </div>
  );
}

function Tell({ task: { id, state, pending } }: { task: Task }) {
  const text = unsent.value[id] ?? "";
  const write = (words: string) => (unsent.value = { ...unsent.value, [id]: words });

  async function send() {
    if (pending || !text.trim()) return;
    if ((await ask.tellTask(id, text)) && unsent.value[id] === text) write("");
  }

  return (
    <div class="row">
      <input
        class="grow"
        aria-label="Tell the task"
        placeholder={state === "running" ? "Steer it while it works" : "Tell it what to do next"}
        value={text}
        onInput={(event) => write(event.currentTarget.value)}
        onKeyDown={(event) => event.key === "Enter" && !event.isComposing && void send()}
      />
      <IconButton icon="arrow-up" label="Tell" disabled={!text.trim()} onClick={() => void send()} />
    </div>
  );
}
