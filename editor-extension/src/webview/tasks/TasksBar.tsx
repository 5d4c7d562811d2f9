// How the tasks stand, in one line above the composer.
import { show, taskList } from "../bridge";
import { Icon } from "../controls";

export function TasksBar() {
  const tasks = taskList.value.tasks ?? [];
  if (!tasks.length) return null;
  const [waiting = 0, running = 0] = ["waiting", "running"].map(
    (wanted) => tasks.filter(({ state }) => state === wanted).length,
  );
  const counts = Object.entries({ waiting, ended: tasks.length - waiting - running, running });
  return (
    <button class="changes-bar tasks-bar row" onClick={() => show("tasks")}>
      <Icon name={tasks.some(({ questions }) => questions.length) ? "shield" : "tasklist"} />
      <span class="grow clip">
        {counts.flatMap(([state, count]) => (count ? `${count} ${state}` : [])).join(", ")}
      </span>{" "}
      <span class="link">Tasks</span>
    </button>
  );
}
