// Marks each change that awaits review in the file itself, with Keep and Revert above it.
import * as vscode from "vscode";
import type { Target } from "../../shared/panel";
import type { ChangedFile, Hunk } from "../../shared/protocol";
import { fileUri } from "../editor/files";
import type { Review } from "./review";

interface Spot {
  hunk: Hunk;
  range: vscode.Range;
  target: Target;
}

export class Lenses implements vscode.CodeLensProvider {
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChangeCodeLenses = this.changed.event;
  private readonly tint = vscode.window.createTextEditorDecorationType({
    isWholeLine: true,
    backgroundColor: new vscode.ThemeColor("diffEditor.insertedLineBackground"),
    overviewRulerColor: new vscode.ThemeColor("editorOverviewRuler.addedForeground"),
  });
  readonly registration = vscode.Disposable.from(
    this.tint,
    vscode.languages.registerCodeLensProvider({ scheme: "file" }, this),
    vscode.window.onDidChangeVisibleTextEditors(() => this.paint()),
    vscode.workspace.onDidChangeTextDocument(() => this.paint()),
  );

  constructor(
    private readonly root: string,
    private readonly review: Review,
  ) {
    review.listing.subscribe(({ files }) => {
      const unreviewed = files.filter((file) => !file.kept).map((file) => fileUri(root, file.path).fsPath);
      void vscode.commands.executeCommand("setContext", "toprope.unreviewed", unreviewed);
      this.changed.fire();
      this.paint();
    });
  }

  provideCodeLenses(document: vscode.TextDocument): vscode.CodeLens[] {
    return this.spots(document).flatMap(({ hunk, range, target }) => {
      const lens = (title: string, command: string) =>
        new vscode.CodeLens(range, { title, command, arguments: [target] });
      return [
        lens("$(check) Keep", "toprope.keep"),
        lens("$(discard) Revert", "toprope.revert"),
        lens(`+${hunk.added.length} −${hunk.removed.length}`, "toprope.diff"),
      ];
    });
  }

  atCursor(): Target {
    const editor = vscode.window.activeTextEditor;
    const line = editor?.selection.active.line ?? 0;
    const spot =
      editor && this.spots(editor.document).find(({ range }) => range.start.line <= line && line <= range.end.line);
    if (!spot) throw new Error("The cursor is not in a change that awaits review. Move it into one, in a saved file.");
    return spot.target;
  }

  wholeFile(uri = vscode.window.activeTextEditor?.document.uri): Target {
    const file = uri && this.listed(uri);
    if (!file) throw new Error("This file has no changes that await review. Open one that has.");
    return { path: file.path };
  }

  private listed(uri: vscode.Uri): ChangedFile | undefined {
    return this.review.listing.value.files.find((file) => fileUri(this.root, file.path).path === uri.path);
  }

  private paint(): void {
    for (const editor of vscode.window.visibleTextEditors) {
      const added = this.spots(editor.document).flatMap(({ hunk, range }) => (hunk.added.length ? range : []));
      editor.setDecorations(this.tint, added);
    }
  }

  /** None while the text differs from what was listed, since the lines may have moved. */
  private spots(document: vscode.TextDocument): Spot[] {
    const file = this.listed(document.uri);
    if (!file || file.after?.replace(/^\uFEFF/, "") !== document.getText()) return [];
    return file.hunks
      .filter((hunk) => !hunk.kept)
      .map((hunk) => {
        const first = hunk.afterStart - 1;
        const range = document.validateRange(new vscode.Range(first, 0, first + Math.max(hunk.added.length - 1, 0), 0));
        return { hunk, range, target: { path: file.path, hunk: hunk.id } };
      });
  }
}
