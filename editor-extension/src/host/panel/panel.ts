// The side panel's view: it mirrors the state into the webview and carries out what the webview asks.
import type { ReadonlySignal } from "@preact/signals-core";
import * as vscode from "vscode";
import type { Actions, Screen, ToHost, ToWebview } from "../../shared/panel";
import type { Desk } from "../chat/desk";
import type { Notices } from "../notices";
import { mirror, type Picture } from "./mirror";
import { page } from "./page";

const VIEW = "toprope.panel";

export class Panel implements vscode.WebviewViewProvider {
  readonly registration = vscode.window.registerWebviewViewProvider(VIEW, this, {
    webviewOptions: { retainContextWhenHidden: true },
  });
  private view?: vscode.WebviewView;
  private stopMirroring?: () => void;
  private screen: Screen = "chat";

  constructor(
    private readonly bundle: vscode.Uri,
    private readonly picture: ReadonlySignal<Picture>,
    private readonly actions: Actions,
    private readonly desk: Desk,
    private readonly notices: Notices,
  ) {
    desk.onOffer((draft) => this.post({ type: "offer", draft }));
  }

  get visible(): boolean {
    return this.view?.visible ?? false;
  }

  resolveWebviewView(view: vscode.WebviewView): void {
    this.view = view;
    view.webview.options = { enableScripts: true, enableForms: true, localResourceRoots: [this.bundle] };
    view.webview.onDidReceiveMessage((message: ToHost) => this.receive(message));
    view.webview.html = page(view.webview, this.bundle);
    view.onDidDispose(() => {
      this.stopMirroring?.();
      this.view = undefined;
    });
  }

  async show(screen: Screen): Promise<void> {
    this.screen = screen;
    await vscode.commands.executeCommand(`${VIEW}.focus`);
    this.post({ type: "show", screen });
  }

  private async receive(message: ToHost): Promise<void> {
    if (message.type === "ready") {
      this.stopMirroring?.();
      this.stopMirroring = mirror(this.picture, (change) => this.post(change));
      this.post({ type: "draft", draft: this.desk.draft });
      this.post({ type: "show", screen: this.screen });
      return;
    }
    const action = this.actions[message.action].bind(this.actions) as (...args: unknown[]) => unknown;
    // JSON has made null of every argument that was left undefined.
    const value = await this.notices.guard(() => action(...message.args.map((arg) => arg ?? undefined)));
    this.post({ type: "result", id: message.id, value });
  }

  private post(message: ToWebview): void {
    void this.view?.webview.postMessage(message);
  }
}
