// The editor's errors and warnings, for the backend's feedback after an edit and for `@problems`.
import * as vscode from "vscode";
import type { DiagnosticsRequest, DiagnosticsResponse, Problem } from "../../shared/protocol";

const LONGEST_WAIT_MS = 1500;
const QUIET_MS = 200;

/** Language extensions look at open files only. An empty answer tells the backend to ask servers of its own. */
export async function reportProblems(request: DiagnosticsRequest): Promise<DiagnosticsResponse> {
  const uris = request.paths.map((path) => vscode.Uri.file(path));
  const open = new Set(vscode.workspace.textDocuments.map((document) => document.uri.toString()));
  if (!uris.every((uri) => open.has(uri.toString()))) return {};
  if (request.settle) await settled(new Set(uris.map(String)));
  return { problems: request.paths.flatMap(problemsIn) };
}

export function problemsIn(path: string): Problem[] {
  return vscode.languages
    .getDiagnostics(vscode.Uri.file(path))
    .filter(({ severity }) => severity <= vscode.DiagnosticSeverity.Warning)
    .map(({ range, severity, message }) => ({
      path,
      line: range.start.line + 1,
      severity: severity === vscode.DiagnosticSeverity.Error ? "error" : "warning",
      message,
    }));
}

/** Servers publish in bursts, syntax first, and say nothing if nothing changed. */
function settled(uris: Set<string>): Promise<void> {
  return new Promise((resolve) => {
    let quiet: NodeJS.Timeout | undefined;
    const deadline = setTimeout(finish, LONGEST_WAIT_MS);
    const watch = vscode.languages.onDidChangeDiagnostics((event) => {
      if (!event.uris.some((uri) => uris.has(uri.toString()))) return;
      clearTimeout(quiet);
      quiet = setTimeout(finish, QUIET_MS);
    });
    function finish() {
      clearTimeout(deadline);
      clearTimeout(quiet);
      watch.dispose();
      resolve();
    }
  });
}
