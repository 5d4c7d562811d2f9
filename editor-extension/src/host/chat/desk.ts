// What lies on the desk for one workspace, kept in a file so that a reload loses nothing: the session and the draft.
import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { EventEmitter, type LogOutputChannel } from "vscode";
import { type Draft, EMPTY_DRAFT, joined } from "../../shared/draft";

interface Saved {
  sessionId?: string;
  draft: Draft;
  queued: Draft[];
}

export class Desk {
  private readonly file: string;
  private readonly offers = new EventEmitter<Draft>();
  readonly onOffer = this.offers.event;
  private saved: Saved;

  constructor(
    storage: string,
    root: string,
    private readonly log: LogOutputChannel,
  ) {
    this.file = path.join(storage, "desks", `${createHash("sha256").update(root).digest("hex").slice(0, 16)}.json`);
    this.saved = read(this.file);
  }

  get sessionId(): string | undefined {
    return this.saved.sessionId;
  }

  get draft(): Draft {
    return this.saved.draft;
  }

  /** Adds to what the user is writing. */
  offer(draft: Draft): void {
    this.save({ draft: joined(this.draft, draft) });
    this.offers.fire(draft);
  }

  /** Synchronous, and not VS Code's workspace state, which is flushed too late for a window that closes. */
  save(fields: Partial<Saved>): void {
    this.saved = { ...this.saved, ...fields };
    const temporary = `${this.file}.${process.pid}`;
    try {
      fs.mkdirSync(path.dirname(this.file), { recursive: true });
      fs.writeFileSync(temporary, JSON.stringify(this.saved), { mode: 0o600 });
      fs.renameSync(temporary, this.file);
    } catch (error) {
      this.log.warn(`The draft could not be saved in ${this.file}.`, error);
    }
  }
}

function read(file: string): Saved {
  try {
    const { sessionId, draft, queued } = JSON.parse(fs.readFileSync(file, "utf8")) as Saved;
    return { sessionId, draft: joined(...queued, draft), queued: [] };
  } catch {
    return { draft: EMPTY_DRAFT, queued: [] };
  }
}
