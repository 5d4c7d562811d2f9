// The object graph of the extension host.
import * as vscode from "vscode";
import { Backend } from "./backend/backend";
import { Desk } from "./chat/desk";
import { Sessions } from "./chat/sessions";
import { Mentions } from "./editor/mentions";
import { Notices } from "./notices";
import { Diffs } from "./review/diffs";
import { Lenses } from "./review/lenses";
import { Review } from "./review/review";

export type Parts = ReturnType<typeof assemble>;

export function assemble(context: vscode.ExtensionContext) {
  const root = vscode.workspace.workspaceFolders?.find(({ uri }) => uri.scheme === "file")?.uri.fsPath ?? "";
  const log = vscode.window.createOutputChannel("Toprope", { log: true });
  const notices = new Notices(log);
  const desk = new Desk(context.globalStorageUri.fsPath, root, log);
  const sessions = new Sessions(root, desk, notices);
  const backend = new Backend(context, root, sessions, notices, log);
  const review = new Review(sessions, notices);
  const diffs = new Diffs(root, review);
  const lenses = new Lenses(root, review);
  context.subscriptions.push(log, diffs.registration, lenses.registration);
  return { root, log, notices, desk, sessions, backend, review, diffs, lenses, mentions: new Mentions(root) };
}
