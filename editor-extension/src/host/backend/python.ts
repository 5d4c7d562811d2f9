// Finds a Python that can install the backend.
import { execFile } from "node:child_process";
import path from "node:path";
import { promisify } from "node:util";
import { isInside } from "../editor/files";

const NAMES = ["python3", "python", "python3.14", "python3.13", "python3.12", "python3.11", "py"];
const TRIAL = "import ensurepip, sys, venv; sys.exit(sys.version_info < (3, 11))";
const NEED = "Python 3.11 or later with its `venv` module (on Debian and Ubuntu, the package `python3-venv`)";

export async function findPython(configured: string, workspace: string): Promise<string> {
  for (const candidate of configured ? [configured] : onPath(workspace)) {
    if (await isSuitable(candidate)) return candidate;
  }
  throw new Error(
    configured
      ? `The setting \`toprope.python\` names \`${configured}\`, which is not ${NEED}. Correct or clear it.`
      : `Toprope needs ${NEED}, and found none on PATH. Install it, or set \`toprope.python\` to its path.`,
  );
}

/** A repository must not supply the program that holds the user's key. */
function onPath(workspace: string): string[] {
  const folders = (process.env.PATH ?? "").split(path.delimiter);
  const safe = folders.filter((folder) => path.isAbsolute(folder) && !isInside(workspace, folder));
  return NAMES.flatMap((name) => safe.map((folder) => path.join(folder, name)));
}

function isSuitable(python: string): Promise<boolean> {
  return promisify(execFile)(python, ["-I", "-c", TRIAL], { timeout: 20_000, cwd: path.dirname(python) }).then(
    () => true,
    () => false,
  );
}
