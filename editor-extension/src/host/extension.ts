// The entry point: builds the parts, shows them in the panel, and starts the backend.
import { computed } from "@preact/signals-core";
import * as vscode from "vscode";
import type { Task } from "../shared/tasks";
import { createActions } from "./actions";
import type { Conversation, Summons } from "./chat/conversation";
import { registerCommands } from "./commands";
import type { Picture } from "./panel/mirror";
import { Panel } from "./panel/panel";
import { assemble, type Parts } from "./parts";
import { ReceiptWatch } from "./review/standing";
import { watchFiles } from "./review/watch";

// A notification renders links, `command:` ones included, so no title and nothing that the model wrote may go in.
const NEWS: Record<Summons, string> = {
  waiting: "Toprope is waiting for your approval.",
  finished: "Toprope has ended a turn.",
  failed: "A turn of Toprope's has failed.",
};
const TASK_NEWS: Partial<Record<Task["state"], string>> = {
  waiting: "A task of Toprope's is waiting for you.",
  done: "A task of Toprope's is done.",
  failed: "A task of Toprope's has failed.",
};

let active: Parts | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const parts = (active = assemble(context));
  const { attention, backend, desk, folders, messages, notices, review, sessions } = parts;
  const { latest, standing } = new ReceiptWatch(sessions, review, notices);
  const picture = computed((): Picture => ({
    state: {
      setup: backend.setup.value,
      visible: attention.visible.value,
      folders: folders.all.value,
      status: parts.status.current.value,
      chat: sessions.shown.value?.chat.value ?? null,
      next: messages.next.value,
      openFile: parts.openFile.chip.value,
      recent: desk.recent.value,
      changes: review.listing.value,
      verdict: latest.value?.verdict ?? null,
      standing: standing.value,
      notice: notices.current.value,
      taskList: parts.tasks.list.value,
    },
    entries: sessions.shown.value?.entries.value ?? [],
  }));
  const actions = createActions(parts, () => panel.show());
  const panel: Panel = new Panel(vscode.Uri.joinPath(context.extensionUri, "dist", "app"), picture, actions, parts);

  async function callUser(conversation: Conversation, why: Summons) {
    if (!(await vscode.window.showInformationMessage(NEWS[why], "Show"))) return;
    await sessions.resume(conversation);
    await panel.show("chat");
  }
  attention.events.on("missed", (conversation, why) => void notices.guard(() => callUser(conversation, why)));

  async function callToTasks(state: Task["state"]) {
    const news = TASK_NEWS[state] ?? "A task of Toprope's has stopped.";
    if (await vscode.window.showInformationMessage(news, "Show")) await panel.show("tasks");
  }
  parts.tasks.events.on("missed", (state) => void notices.guard(() => callToTasks(state)));

  context.subscriptions.push(
    panel.registration,
    ...registerCommands(parts, actions, panel),
    vscode.window.onDidChangeActiveTextEditor(() => notices.guard(() => sessions.followEditor())),
    watchFiles(() => review.filesChanged()),
    vscode.workspace.onDidGrantWorkspaceTrust(() => backend.start()),
    vscode.workspace.onDidChangeConfiguration((event) => event.affectsConfiguration("toprope") && actions.restart()),
  );
  void backend.start();
}

export async function deactivate(): Promise<void> {
  await active?.backend.stop();
}
