// A user at a real VS Code in Chromium, with the real backend and a scripted model behind it.
import assert from "node:assert/strict";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { type Browser, chromium, type Locator, type Page } from "playwright-core";
import { KEY, Model, type Reply } from "./model";
import { required, TOPROPE } from "./programs";
import { type Server, startServer } from "./server";
import { eventually, PATIENCE_MS } from "./waiting";
import { openWorkspace, quickOpen, showView } from "./workbench";

const CHROMIUM = required("chromium", "Install Chromium and put it on PATH.");
// Only loopback resolves. Without a GPU, drawing in software is much cheaper than emulating one.
const BROWSER_FLAGS = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--disable-gpu"];
const SETTINGS = {
  "workbench.startupEditor": "none",
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "security.workspace.trust.startupPrompt": "never",
  "chat.disableAIFeatures": true,
  "files.autoSave": "off",
  // Up to 1,000 ms VS Code hides a tab's unsaved mark, by which a test knows that a save has ended.
  "files.autoSaveDelay": 1001,
  "git.enabled": false,
  "remote.autoForwardPorts": false,
  "editor.minimap.enabled": false,
  "editor.cursorBlinking": "solid",
  "editor.autoClosingBrackets": "never",
  "editor.quickSuggestions": { other: false },
  "typescript.disableAutomaticTypeAcquisition": true,
  "json.schemaDownload.enable": false,
};

const DEFAULTS = [
  ["Mode", /^Auto/, /Auto/],
  ["Model", /^Claude Opus/, /Opus/],
] as const;

export interface Options {
  /** As on a new machine: no backend, no key, and a workspace that is not yet trusted. */
  firstRun?: boolean;
  files?: Record<string, string>;
  reducedMotion?: "reduce" | "no-preference";
}

export class Editor {
  private constructor(
    readonly scratch: string,
    readonly model: Model,
    readonly server: Server,
    private readonly browser: Browser,
    readonly page: Page,
  ) {}

  static async open({ firstRun = false, files = {}, reducedMotion = "reduce" }: Options = {}): Promise<Editor> {
    const scratch = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "toprope-")));
    const model = new Model();
    await model.listen();
    const env = { ANTHROPIC_BASE_URL: model.url, ...(firstRun ? {} : { ANTHROPIC_API_KEY: KEY }) };
    const server = await startServer(scratch, env, firstRun ? [] : ["--disable-workspace-trust"]);
    const browser = await chromium.launch({
      executablePath: CHROMIUM,
      args: BROWSER_FLAGS,
      env: { HOME: path.join(scratch, "home"), PATH: process.env.PATH },
    });
    const page = await browser.newPage({ viewport: { width: 1200, height: 800 }, reducedMotion });
    page.setDefaultTimeout(PATIENCE_MS);
    const editor = new Editor(scratch, model, server, browser, page);
    try {
      editor.configure(firstRun ? {} : { "toprope.executable": TOPROPE });
      editor.provide({ "README.md": "A shop.\n", ...files });
      await editor.visit();
      return editor;
    } catch (error) {
      await editor.close();
      throw error;
    }
  }

  get panel() {
    return this.page.frameLocator("iframe.webview.ready").frameLocator("#active-frame");
  }

  get composer(): Locator {
    return this.panel.getByRole("textbox", { name: "Message" });
  }

  get transcript(): Locator {
    return this.panel.getByRole("log");
  }

  get approval(): Locator {
    return this.panel.getByRole("region", { name: "Approval" });
  }

  picker(name: string): Locator {
    return this.panel.getByRole("combobox", { name, exact: true }).last();
  }

  button(name: string | RegExp): Locator {
    return this.panel.getByRole("button", { name, exact: true });
  }

  path(name: string): string {
    return path.join(this.scratch, "shop", name);
  }

  read(name: string): string {
    return fs.readFileSync(this.path(name), "utf8");
  }

  write(name: string, text: string): void {
    fs.mkdirSync(path.dirname(this.path(name)), { recursive: true });
    fs.writeFileSync(this.path(name), text);
  }

  /** Writes the files that are not there yet. */
  provide(files: Record<string, string> = {}): void {
    for (const [name, text] of Object.entries(files)) if (!fs.existsSync(this.path(name))) this.write(name, text);
  }

  backends(): number[] {
    return this.server.processes(/toprope lsp$/);
  }

  /** What the extension has saved of the session and the draft. */
  desk(): string {
    const folder = "../data/User/globalStorage/toprope.toprope/desks";
    return this.read(path.join(folder, ...fs.readdirSync(this.path(folder))));
  }

  configure(settings: object): void {
    this.write("../data/User/settings.json", JSON.stringify(SETTINGS));
    this.write("../data/Machine/settings.json", JSON.stringify(settings));
  }

  /** The window's title changes with the setting, and so tells when VS Code has taken it up. */
  async autoSave(on: boolean): Promise<void> {
    const others = JSON.parse(this.read("../data/Machine/settings.json")) as object;
    const setting = on ? "afterDelay" : "off";
    this.configure({ ...others, "files.autoSave": setting, "window.title": `Auto-save ${setting}` });
    await this.page.waitForFunction((title) => document.title.includes(title), `Auto-save ${setting}`);
  }

  async reload(): Promise<void> {
    await this.page.reload();
    await this.showPanel();
  }

  /** Opens the shop again, or a workspace file in it. */
  async visit(workspace?: string): Promise<void> {
    if (workspace) await openWorkspace(this.page, `${this.server.url}?workspace=${this.path(workspace)}`);
    else await this.page.goto(`${this.server.url}?folder=${this.path("")}`);
    await this.showPanel();
  }

  async showPanel(): Promise<void> {
    await showView(this.page, "Toprope");
  }

  async command(title: string): Promise<void> {
    await quickOpen(this.page, `>${title}`, title);
  }

  /** Answers one of VS Code's input boxes. */
  async enter(title: string, text: string): Promise<void> {
    await this.page.locator(".quick-input-title").getByText(title).waitFor();
    await this.page.locator(".quick-input-box input").fill(text);
    await this.page.keyboard.press("Enter");
  }

  /** Grants trust in VS Code's own Workspace Trust editor, and closes it. */
  async trust(): Promise<void> {
    const modal = this.page.locator(".monaco-modal-editor-block");
    await modal
      .getByRole("button", { name: /^Trust\b/ })
      .first()
      .click();
    await modal.getByText("You trust this folder").waitFor();
    await modal
      .getByRole("button", { name: /^Close/ })
      .first()
      .click();
  }

  /** Opens it at its start. `root` is the workspace folder that the name is in, where there are several. */
  async openFile(name: string, root = ""): Promise<void> {
    const { base, dir } = path.parse(name);
    // VS Code looks a full path up on disk. For a name it may use a list from before the file was made.
    await quickOpen(this.page, `${this.path(path.join(root, name))}:1:1`, base, dir);
    await this.page.locator(`.monaco-editor.focused[data-uri$="${name}"]`).waitFor();
    await this.page.locator(".statusbar").getByText("Ln 1, Col 1", { exact: true }).waitFor();
  }

  /** VS Code drops a click on a lens that it is about to redraw, so this clicks until the way back is offered. */
  revertByLens(wayBack: Locator, index = 0): Promise<void> {
    const lens = this.page.locator(".codelens-decoration").getByRole("button", { name: "Revert" }).nth(index);
    return eventually(async () => {
      if (await lens.isVisible()) await lens.click({ timeout: 5000 });
      await wayBack.waitFor({ timeout: 2000 });
    });
  }

  async quickFix(): Promise<void> {
    await this.command("Quick Fix");
    const fix = this.page.locator(".action-widget").getByText("Fix with Toprope");
    // The list ignores the mouse until it has moved.
    await fix.hover({ force: true });
    await fix.click();
  }

  async newSession(): Promise<void> {
    await this.composer.or(this.button("Back to the chat")).waitFor();
    const old = await this.panel.locator("main > .screen").elementHandle();
    await this.page.getByRole("button", { name: "New Session" }).click();
    await old.waitForElementState("hidden");
    await this.panel.getByRole("region", { name: "Welcome" }).waitFor();
    await this.composer.fill("");
  }

  /** A new session takes over the choices of the last, which one scenario must not hand to the next. */
  async startAfresh(): Promise<void> {
    if (this.page.url().includes("workspace=")) await this.visit();
    await this.newSession();
    for (const [picker, option, shown] of DEFAULTS) {
      if (shown.test(await this.picker(picker).innerText())) continue;
      await this.pick(picker, option);
      await this.picker(picker).getByText(shown).waitFor();
    }
  }

  async history(): Promise<void> {
    await this.page.getByRole("button", { name: "Session History" }).click();
  }

  /** Waits for the question that holds `words`, and until it can be answered. */
  async question(words: string): Promise<void> {
    await this.approval
      .filter({ hasText: words })
      .getByRole("button", { name: "Allow once", disabled: false })
      .waitFor();
  }

  /** Waits until what the user types would go into the field. */
  async keyboardIn(field: Locator): Promise<void> {
    const hasKeyboard = () => field.evaluate((it) => it.matches(":focus") && document.hasFocus());
    await eventually(async () => assert.equal(await hasKeyboard(), true));
  }

  async pick(picker: string, option: string | RegExp): Promise<void> {
    await this.picker(picker).click();
    await this.panel.getByRole("option", { name: option }).click();
  }

  async send(text: string, ...script: Reply[]): Promise<void> {
    if (script.length) this.model.play(...script);
    await this.composer.fill(text);
    await this.composer.press("Enter");
  }

  /** Sends a message and waits for its turn to end. */
  async turn(text: string, ...script: Reply[]): Promise<void> {
    await this.send(text, ...script);
    await this.panel.getByRole("group", { name: "Your message" }).filter({ hasText: text }).waitFor();
    await this.idle();
  }

  async idle(): Promise<void> {
    await this.panel.getByText("Toprope is ready.").waitFor({ state: "attached" });
  }

  /** Keeps a picture of the window and VS Code's logs, which hold the backend's, under dist/failures. */
  async keepEvidence(name: string): Promise<void> {
    const folder = path.join("dist", "failures", name.replace(/\W+/g, "-"));
    fs.rmSync(folder, { recursive: true, force: true });
    fs.cpSync(this.path("../data/logs"), folder, { recursive: true });
    await this.page.screenshot({ path: path.join(folder, "window.png") });
  }

  async close(): Promise<void> {
    await this.browser.close();
    await this.server.stop();
    this.model.close();
    fs.rmSync(this.scratch, { recursive: true, force: true, maxRetries: 5 });
  }
}
