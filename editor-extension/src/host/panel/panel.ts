// The side panel's view: it mirrors the state into the webview and carries out what the webview asks.
import type { ReadonlySignal } from "@preact/signals-core";
import * as vscode from "vscode";
import type { Actions, Screen, ToHost, ToWebview } from "../../shared/panel";
import type { Parts } from "../parts";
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
  /** The user called for the panel before its page had loaded. */
  private isKeyboardOwed = false;

  constructor(
    private readonly bundle: vscode.Uri,
    private readonly picture: ReadonlySignal<Picture>,
    private readonly actions: Actions,
    private readonly parts: Pick<Parts, "attention" | "desk" | "notices" | "tasks">,
  ) {
    parts.desk.events.on("offer", (draft) => this.post({ type: "offer", draft }));
    parts.desk.events.on("turned", () => this.postDraft());
    parts.attention.count.subscribe(() => this.showBadge());
    parts.tasks.missed.subscribe(() => this.showBadge());
  }

  resolveWebviewView(view: vscode.WebviewView): void {
    this.view = view;
    view.webview.options = { enableScripts: true, enableForms: true, localResourceRoots: [this.bundle] };
    view.webview.onDidReceiveMessage((message: ToHost) => this.receive(message));
    view.webview.html = page(view.webview, this.bundle);
    const { visible } = this.parts.attention;
    visible.value = view.visible;
    view.onDidChangeVisibility(() => (visible.value = view.visible));
    view.onDidDispose(() => {
      this.stopMirroring?.();
      this.view = this.stopMirroring = undefined;
      visible.value = false;
    });
  }

  /** Takes the keyboard. With no screen named, the one that is shown stays. */
  async show(screen?: Screen): Promise<void> {
    this.screen = screen ?? this.screen;
    await vscode.commands.executeCommand(`${VIEW}.focus`);
    if (this.stopMirroring) this.post({ type: "show", screen, takeKeyboard: true });
    else this.isKeyboardOwed = true;
  }

  private async receive(message: ToHost): Promise<void> {
    if (message.type === "ready") {
      this.stopMirroring?.();
      this.stopMirroring = mirror(this.picture, (change) => this.post(change));
      this.postDraft();
      this.post({ type: "show", screen: this.screen, takeKeyboard: this.isKeyboardOwed });
      this.isKeyboardOwed = false;
      return;
    }
    const action = this.actions[message.action].bind(this.actions) as (...args: unknown[]) => unknown;
    // JSON has made null of every argument that was left undefined.
    const value = await this.parts.notices.guard(() => action(...message.args.map((arg) => arg ?? undefined)));
    this.post({ type: "result", id: message.id, value });
  }

  private postDraft(): void {
    const { session, draft } = this.parts.desk;
    this.post({ type: "draft", session: session?.id ?? "", draft });
  }

  private showBadge(): void {
    const value = this.parts.attention.count.value + this.parts.tasks.missed.value;
    // VS Code does not take a badge away for `undefined`, but hides one of 0.
    if (this.view) this.view.badge = { value, tooltip: value ? "Toprope has news for you" : "" };
  }

  private post(message: ToWebview): void {
    void this.view?.webview.postMessage(message);
  }
}
