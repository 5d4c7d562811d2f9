// What each thing that the webview can ask of tasks does.
import type { TaskActions } from "../../shared/tasks";
import type { Parts } from "../parts";

export function taskActions({ tasks, taskDiffs, desk, mentions }: Parts): TaskActions {
  return {
    watchTasks: (isWatching) => (tasks.isWatched.value = isWatching),
    async startTask(draft) {
      desk.remember(draft.text);
      await tasks.start(await mentions.resolve(draft));
    },
    tellTask: (id, text) => tasks.tell(id, text).then(() => true),
    answerTask: (id, question, allow) => tasks.answer(id, question, allow),
    stopTask: (id) => tasks.stop(id),
    landTask: (id, force) => tasks.land(id, force),
    dropTask: (id, force) => tasks.drop(id, force),
    taskSteps: (id, after) => tasks.steps(id, after).catch(() => undefined),
    taskReceipt: (id) => tasks.receipt(id),
    taskFiles: (id, after) => tasks.files(id, after),
    openTaskDiff: (id, path) => taskDiffs.open(id, path),
  };
}
