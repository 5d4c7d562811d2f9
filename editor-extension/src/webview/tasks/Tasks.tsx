// The Tasks screen: the list that one reads on coming back, or the task that was opened from it.
import { useEffect, useState } from "preact/hooks";
import { firstLine, type Task } from "../../shared/tasks";
import { host, summons, taskList } from "../bridge";
import { ScreenHeader, useSummoned } from "../controls";
import { revealed, withCode } from "../text/Code";
import { TaskPage } from "./TaskPage";
import { TaskStatus } from "./TaskStatus";

export function Tasks() {
  const [openId, setOpenId] = useState<string>();
  const [leftId, setLeftId] = useState<string>();
  useEffect(() => {
    host.watchTasks(true);
    return () => host.watchTasks(false);
  }, []);
  function turnTo(id?: string) {
    // It may be about the task that is left, and would be read as about the next.
    host.dismissNotice();
    setLeftId(openId);
    setOpenId(id);
    summons.value++;
  }
  const open = taskList.value.tasks?.find(({ id }) => id === openId);
  if (open) return <TaskPage key={open.id} task={open} onBack={() => turnTo()} />;
  return <List leftId={leftId} onOpen={turnTo} />;
}

/** The keyboard goes to the task that was just left, or else to the top. */
function List({ leftId, onOpen }: { leftId?: string; onOpen: (id: string) => void }) {
  const top = useSummoned<HTMLDivElement>();
  const left = useSummoned<HTMLButtonElement>();
  const { tasks, problems, farewell } = taskList.value;
  return (
    <section class="screen tasks" aria-label="Tasks">
      <ScreenHeader title="Tasks" />
      <div ref={top} class="scroll" tabIndex={-1}>
        {[...(farewell ? [farewell] : []), ...problems].map((text) => (
          <p class="remark verbatim" role="alert">
            {withCode(text)}
          </p>
        ))}
        <ul class="sessions">
          {tasks?.map((task) => (
            <li key={task.id} class="row">
              <button ref={task.id === leftId ? left : null} class="grow" onClick={() => onOpen(task.id)}>
                <Summary task={task} />
              </button>
            </li>
          ))}
        </ul>
        {tasks?.length === 0 && (
          <p class="empty">
            No tasks here. Send <code>/task</code> and what to do: it works in its own clone, and goes on when you close
            the window.
          </p>
        )}
      </div>
    </section>
  );
}

function Summary({ task }: { task: Task }) {
  const [question, trouble] = [task.questions[0]?.title, task.refusal?.text ?? task.reason];
  const need = question ? ["Asks: ", revealed(question)] : trouble && withCode(firstLine(trouble));
  return (
    <>
      <span class="clip" title={task.title}>
        {task.title}
      </span>
      <TaskStatus task={task} />
      {need && <small class="clip">{need}</small>}
    </>
  );
}
