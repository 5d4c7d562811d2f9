// Installs the wheel that the extension carries into a virtual environment in the extension's storage.
import { spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { existsSync } from "node:fs";
import fs from "node:fs/promises";
import path from "node:path";
import { createInterface } from "node:readline";
import type { ExtensionContext, LogOutputChannel } from "vscode";

const FINISHED = "installed";
const UNUSED_LIFE_MS = 7 * 24 * 3600 * 1000;

export interface Installer {
  python(): Promise<string>;
  progress(step: string): void;
  log: LogOutputChannel;
}

/** Returns the path of `toprope`. */
export async function installedBackend(context: ExtensionContext, installer: Installer): Promise<string> {
  const wheel = await carriedWheel(context);
  const home = path.join(context.globalStorageUri.fsPath, "backends");
  await fs.mkdir(home, { recursive: true });
  const digest = createHash("sha256").update(await fs.readFile(wheel));
  const prefix = path.join(home, `${digest.digest("hex").slice(0, 12)}-`);
  const present = (await fs.readdir(home)).map((name) => path.join(home, name));
  const venv = present.find((it) => it.startsWith(prefix) && works(it)) ?? (await install(wheel, prefix, installer));
  await fs.utimes(venv, new Date(), new Date());
  removeUnused(present).catch((error: unknown) => installer.log.warn("An old backend could not be removed.", error));
  return program(venv, "toprope");
}

async function carriedWheel(context: ExtensionContext): Promise<string> {
  const folder = context.asAbsolutePath("dist/wheel");
  const name = (await fs.readdir(folder)).find((file) => file.endsWith(".whl"));
  if (!name) throw new Error(`There is no backend in ${folder}. Install the extension again.`);
  return path.join(folder, name);
}

/** An upgrade of the system's Python leaves the environment's link to it dangling. */
function works(venv: string): boolean {
  return existsSync(path.join(venv, FINISHED)) && existsSync(program(venv, "python"));
}

async function install(wheel: string, prefix: string, installer: Installer): Promise<string> {
  installer.progress("Looking for Python");
  const python = await installer.python();
  // A folder of its own for each attempt: two windows that start together need no lock.
  const venv = await fs.mkdtemp(prefix);
  try {
    installer.progress("Making a private environment");
    await runModule(python, ["venv", venv], venv, installer);
    const options = ["--no-input", "--no-compile", "--disable-pip-version-check"];
    await runModule(program(venv, "python"), ["pip", "install", ...options, wheel], venv, installer);
    await fs.writeFile(path.join(venv, FINISHED), "");
    return venv;
  } catch (error) {
    await fs.rm(venv, { recursive: true, force: true });
    throw error;
  }
}

async function runModule(python: string, args: string[], cwd: string, installer: Installer): Promise<void> {
  const child = spawn(python, ["-I", "-m", ...args], { cwd, stdio: ["ignore", "pipe", "pipe"] });
  const lines: string[] = [];
  for (const input of [child.stdout, child.stderr]) {
    createInterface({ input }).on("line", (line) => {
      lines.push(line);
      installer.log.info(line);
      const fetched = /^Collecting ([\w.-]+)/.exec(line)?.[1];
      if (fetched) installer.progress(`Fetching ${fetched}`);
      if (line.startsWith("Installing collected")) installer.progress("Installing the packages");
    });
  }
  await once(child, "close");
  if (child.exitCode === 0) return;
  const tail = lines.slice(-4).map((line) => `    ${line}`);
  throw new Error(`Installing the backend failed. It needs to reach PyPI, or pip's mirror.\n\n${tail.join("\n")}`);
}

/** Not at once, because another window may still run an older version. */
async function removeUnused(venvs: string[]): Promise<void> {
  for (const venv of venvs) {
    const { mtimeMs } = await fs.stat(venv);
    if (Date.now() - mtimeMs > UNUSED_LIFE_MS) await fs.rm(venv, { recursive: true, force: true });
  }
}

function program(venv: string, name: string): string {
  return process.platform === "win32" ? path.join(venv, "Scripts", `${name}.exe`) : path.join(venv, "bin", name);
}
