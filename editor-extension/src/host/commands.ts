// The commands of the palette, the menus, the code lenses and the code action.
import * as vscode from "vscode";
import type { Actions, Target } from "../shared/panel";
import { fixMessage, type FixRequest } from "./editor/fix";
import { selection } from "./editor/mentions";
import type { Panel } from "./panel/panel";
import type { Parts } from "./parts";

export function registerCommands(parts: Parts, actions: Actions, panel: Panel): vscode.Disposable[] {
  const { backend, desk, lenses, notices, sessions } = parts;
  const table: Record<string, (argument: never) => unknown> = {
    open: () => panel.show("chat"),
    review: () => panel.show("review"),
    history: () => panel.show("history"),
    async newSession() {
      await backend.started();
      await sessions.create();
      await panel.show("chat");
    },
    async addSelection() {
      const mention = selection();
      if (mention) desk.offer({ text: "", attachments: [mention.attachment] });
      await panel.show("chat");
    },
    async fix(request: FixRequest) {
      await panel.show("chat");
      await actions.send(await fixMessage(request));
    },
    stop: () => actions.stop(),
    keep: (target: Target) => actions.keep(target),
    revert: (target: Target) => actions.revert(target),
    diff: ({ path }: { path: string }) => actions.openDiff(path),
    keepHunk: () => actions.keep(lenses.atCursor()),
    revertHunk: () => actions.revert(lenses.atCursor()),
    keepFile: (uri?: vscode.Uri) => actions.keep(lenses.wholeFile(uri)),
    revertFile: (uri?: vscode.Uri) => actions.revert(lenses.wholeFile(uri)),
    setKey: () => actions.setKey(),
    async forgetKeys() {
      await backend.keys.forget();
      await actions.restart();
    },
    restart: () => actions.restart(),
    showLog: () => actions.showLog(),
  };
  return Object.entries(table).map(([name, command]) =>
    vscode.commands.registerCommand(`toprope.${name}`, async (argument: unknown) => {
      const earlier = notices.current.value;
      await notices.guard(() => command(argument as never));
      const notice = notices.current.value;
      if (notice !== earlier && notice?.tone === "error" && !panel.visible) await panel.show("chat");
    }),
  );
}
