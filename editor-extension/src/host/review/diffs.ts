// Shows the agent's changes in VS Code's own diff editor.
import path from "node:path";
import * as vscode from "vscode";
import type { ChangedFile } from "../../shared/protocol";
import { atLine, fileUri } from "../editor/files";
import type { Review } from "./review";

const SCHEME = "toprope";

interface Version {
  side: "before" | "after";
  turn?: number;
}

export class Diffs implements vscode.TextDocumentContentProvider {
  private readonly changed = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChange = this.changed.event;
  readonly registration = vscode.workspace.registerTextDocumentContentProvider(SCHEME, this);

  constructor(
    private readonly root: string,
    private readonly review: Review,
  ) {
    review.listing.subscribe(() => {
      for (const { uri } of vscode.workspace.textDocuments) if (uri.scheme === SCHEME) this.changed.fire(uri);
    });
  }

  async provideTextDocumentContent(uri: vscode.Uri): Promise<string> {
    const { side, turn } = JSON.parse(uri.query) as Version;
    const file = (await this.review.filesOf(turn)).find((each) => fileUri(this.root, each.path).path === uri.path);
    if (file) return file[side] ?? "";
    // No change to it stands any more, so both sides are the file as it is.
    return vscode.workspace.fs.readFile(uri.with({ scheme: "file", query: "" })).then(
      (bytes) => new TextDecoder().decode(bytes),
      () => "",
    );
  }

  async open(name: string, line?: number): Promise<void> {
    const file = this.review.listing.value.files.find((each) => each.path === name);
    if (!file) throw new Error(`No change to \`${name}\` stands any more.`);
    const title = `${path.basename(name)} (Toprope's changes)`;
    const options = atLine(line ?? file.hunks[0]?.afterStart);
    await vscode.commands.executeCommand("vscode.diff", ...this.sides(file), title, options);
  }

  async openAll(): Promise<void> {
    const files = this.review.listing.value.files.filter((file) => !file.withheld);
    const resources = files.map((file) => [fileUri(this.root, file.path), ...this.sides(file)]);
    await vscode.commands.executeCommand("vscode.changes", "Toprope's changes", resources);
  }

  /** The right side is the real file where it can be, so that the user can edit as they review. */
  private sides(file: ChangedFile): [vscode.Uri, vscode.Uri] {
    const real = fileUri(this.root, file.path);
    const { turn } = this.review.listing.value;
    const saved = (version: Version) => real.with({ scheme: SCHEME, query: JSON.stringify(version) });
    const isReal = file.current && file.status !== "deleted";
    return [saved({ side: "before", turn }), isReal ? real : saved({ side: "after", turn })];
  }
}
