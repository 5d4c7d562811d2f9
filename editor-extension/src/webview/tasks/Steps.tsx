// The course of a task: what it was told, said and called. It follows the task while that runs.
import { useEffect, useRef, useState } from "preact/hooks";
import type { TaskStep, TaskStepsResponse } from "../../shared/protocol";
import { POLL_MS, type Task, withLaterSteps } from "../../shared/tasks";
import { ask, visible } from "../bridge";
import { counted, Fold, Icon } from "../controls";
import { revealed } from "../text/Code";
import { Markdown } from "../text/Markdown";

const LATEST = 6;
const MORE_AT_A_TIME = 50;
const CALLS = {
  done: { name: "check", label: "Done" },
  failed: { name: "error", label: "Failed or not run" },
  open: { name: "loading", label: "Running" },
  cut: { name: "stop-circle", label: "Cut off" },
};

export function Steps({ task }: { task: Task }) {
  const { steps, unread } = useSteps(task);
  const [chosen, setChosen] = useState<boolean>();
  const [limit, setLimit] = useState(LATEST);
  const isRunning = task.state === "running";
  const [open, earlier] = [chosen ?? isRunning, steps.length - limit];
  if (!steps.length && !unread.length) return null;
  return (
    <section class="steps" aria-label="Steps">
      {steps.length > 0 && (
        <Fold open={open} onToggle={setChosen}>
          {counted(steps.length, "step")}
        </Fold>
      )}
      {open && earlier > 0 && (
        <button class="link" onClick={() => setLimit(limit + MORE_AT_A_TIME)}>
          Show earlier steps
        </button>
      )}
      {open && steps.slice(-limit).map((step) => <Step key={step.seq} step={step} isRunning={isRunning} />)}
      {unread.map((text) => (
        <Told text={text} note="Not taken up yet" />
      ))}
    </section>
  );
}

function Step({ step: { kind, text, status }, isRunning }: { step: TaskStep; isRunning: boolean }) {
  if (kind === "user") return <Told text={text} />;
  if (!status) return <Markdown text={text} />;
  return (
    <p class="call">
      <Icon {...CALLS[status === "open" && !isRunning ? "cut" : status]} />
      <span class="mono" title={text}>
        {revealed(text)}
      </span>
    </p>
  );
}

function Told({ text, note }: { text: string; note?: string }) {
  return (
    <p class="told verbatim" role="group" aria-label="Your message">
      {revealed(text)}
      {note && <small>{note}</small>}
    </p>
  );
}

function useSteps({ id, state, updatedAt, pending }: Task): TaskStepsResponse {
  const [course, setCourse] = useState<TaskStepsResponse>({ steps: [], unread: [], settled: 0 });
  const settled = useRef(0);
  const isFollowed = state === "running" && visible.value;
  useEffect(() => {
    let [isWanted, timer] = [true, 0];
    async function follow() {
      const later = await ask.taskSteps(id, settled.current);
      if (!isWanted) return;
      if (later) {
        settled.current = later.settled;
        setCourse((known) => withLaterSteps(known, later));
      }
      if (isFollowed) timer = window.setTimeout(() => void follow(), POLL_MS);
    }
    void follow();
    return () => {
      isWanted = false;
      clearTimeout(timer);
    };
  }, [isFollowed, pending, isFollowed || updatedAt]);
  return course;
}
