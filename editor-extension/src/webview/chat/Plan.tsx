// The agent's plan, folded to its present step.
import { useState } from "preact/hooks";
import type { PlanEntry } from "../../shared/protocol";
import { Fold, Icon } from "../controls";

const STATUSES = {
  pending: { name: "circle-large", label: "To do" },
  in_progress: { name: "arrow-circle-right", label: "In progress" },
  completed: { name: "pass", label: "Done" },
};

export function Plan({ entries }: { entries: PlanEntry[] }) {
  const [open, setOpen] = useState(false);
  if (!entries.length) return null;
  const done = entries.filter(({ status }) => status === "completed").length;
  const present = entries.find(({ status }) => status === "in_progress");
  return (
    <section class="plan" aria-label="Plan">
      <Fold open={open} onToggle={setOpen}>
        <Icon name="checklist" />
        <span>
          Plan {done}/{entries.length}
        </span>
        <span class="clip faint">{!open && present?.content}</span>
      </Fold>
      {open && (
        <ol>
          {entries.map(({ content, status }) => (
            <li class={status}>
              <Icon {...STATUSES[status]} />
              {content}
            </li>
          ))}
        </ol>
      )}
    </section>
  );
}
