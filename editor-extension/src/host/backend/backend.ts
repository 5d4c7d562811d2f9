// The backend's life: installed if need be, started, and started again after a crash.
import { signal } from "@preact/signals-core";
import { existsSync } from "node:fs";
import path from "node:path";
import * as vscode from "vscode";
import type { Setup } from "../../shared/panel";
import { messageOf, type Notices } from "../notices";
import { Connection, type Listener } from "./connection";
import { installedBackend } from "./install";
import { Keys } from "./keys";
import { findPython } from "./python";

const CRASHES_BORNE = 3;
const CRASH_MEMORY_MS = 60_000;

export interface Tenant extends Listener {
  attach(connection: Connection): Promise<void>;
  detach(): void;
}

export class Backend {
  readonly setup = signal<Setup>({ phase: "starting" });
  readonly keys: Keys;
  private connection?: Connection;
  private executable?: string;
  private starting = Promise.resolve();
  private crashes: number[] = [];

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly root: string,
    private readonly tenant: Tenant,
    private readonly notices: Notices,
    private readonly log: vscode.LogOutputChannel,
  ) {
    this.keys = new Keys(context.secrets);
  }

  /** Starts afresh, whatever ran before. A failure shows in `setup`. */
  start(): Promise<void> {
    return (this.starting = this.starting
      .then(() => this.launch())
      .catch((error: unknown) => {
        this.log.error(messageOf(error));
        this.setup.value = { phase: "failed", problem: messageOf(error) };
      }));
  }

  started(): Promise<void> {
    return this.starting;
  }

  async stop(): Promise<void> {
    const { connection } = this;
    this.connection = undefined;
    this.tenant.detach();
    await connection?.close();
  }

  /** `toprope trust` shows what it would grant and asks, so it runs where the user can answer. */
  trustProject(): void {
    // The shell-less terminal closes as the command ends, so that no quoting is needed and its end is seen.
    const options = { name: "Toprope trust", cwd: this.root, shellPath: this.executable, shellArgs: ["trust"] };
    const terminal = vscode.window.createTerminal(options);
    const watch = vscode.window.onDidCloseTerminal((closed) => {
      if (closed !== terminal) return;
      watch.dispose();
      void this.notices.guard(() => this.readStatus());
    });
    terminal.show();
  }

  private async launch(): Promise<void> {
    const phase = !this.root ? "no-folder" : vscode.workspace.isTrusted ? "starting" : "restricted";
    this.setup.value = { phase };
    if (phase !== "starting") return;
    await this.stop();
    this.executable = await this.locate();
    this.setup.value = { phase };
    const launch = { executable: this.executable, cwd: this.root, env: await this.keys.environment() };
    this.connection = await Connection.open(launch, this.tenant, this.log, () => this.recover()).catch(
      (cause: unknown) => {
        throw new Error(`\`${launch.executable} lsp\` did not start. The log holds what it printed.`, { cause });
      },
    );
    await this.tenant.attach(this.connection);
    await this.readStatus();
  }

  private async readStatus(): Promise<void> {
    const status = await this.connection?.request("_toprope/status", { cwd: this.root });
    if (status) this.setup.value = { phase: "ready", status };
  }

  private async locate(): Promise<string> {
    return (
      programSetting("executable") ||
      installedBackend(this.context, {
        python: () => findPython(programSetting("python"), this.root),
        progress: (step) => (this.setup.value = { phase: "installing", step }),
        log: this.log,
      })
    );
  }

  private recover(): void {
    this.connection = undefined;
    this.tenant.detach();
    this.crashes = [...this.crashes.filter((time) => Date.now() - time < CRASH_MEMORY_MS), Date.now()];
    if (this.crashes.length > CRASHES_BORNE) {
      this.setup.value = { phase: "failed", problem: "The backend keeps stopping. The log holds what it printed." };
      return;
    }
    const text = "The backend stopped and was restarted. The session is saved: send a message to go on.";
    this.notices.show({ tone: "error", text, remedy: "showLog" });
    void this.start();
  }
}

/** Only the user's own settings count, and a relative path would let the workspace choose after all. */
function programSetting(name: "executable" | "python"): string {
  const value = vscode.workspace.getConfiguration("toprope").inspect<string>(name)?.globalValue ?? "";
  if (value && !(path.isAbsolute(value) && existsSync(value))) {
    throw new Error(`The setting \`toprope.${name}\` is \`${value}\`. Give the absolute path of a file, or clear it.`);
  }
  return value;
}
