// What the agent changed in the session that is shown, kept fresh, and keeping or reverting it.
import { computed, effect, signal } from "@preact/signals-core";
import type { Changes, Target } from "../../shared/panel";
import type * as wire from "../../shared/protocol";
import type { Sessions } from "../chat/sessions";
import type { Notices } from "../notices";
import { forPanel } from "./rows";

const PAUSE_MS = 150;

interface Listing extends wire.ChangesResponse {
  turn?: number;
  turns: wire.Checkpoint[];
}

const NOTHING: Listing = { files: [], checks: [], turns: [] };

export class Review {
  readonly listing = signal(NOTHING);
  readonly changes = computed((): Changes => ({
    ...this.listing.value,
    files: this.listing.value.files.map(forPanel),
  }));
  private turn?: number;
  private timer?: NodeJS.Timeout;
  private fetches = 0;

  constructor(
    private readonly sessions: Sessions,
    private readonly notices: Notices,
  ) {
    sessions.shown.subscribe(() => {
      this.turn = undefined;
      this.fetches++;
      this.listing.value = NOTHING;
    });
    effect(() => {
      if (sessions.shown.value?.revision.value) this.refreshSoon();
    });
  }

  chooseTurn(turn?: number): void {
    this.turn = turn;
    this.refreshSoon();
  }

  refreshSoon(): void {
    this.timer ??= setTimeout(() => {
      this.timer = undefined;
      void this.notices.guard(() => this.refresh());
    }, PAUSE_MS);
  }

  async filesOf(turn?: number): Promise<wire.ChangedFile[]> {
    if (turn === this.listing.value.turn) return this.listing.value.files;
    const { id: sessionId, connection } = this.sessions.current;
    return (await connection.request("_toprope/changes", { sessionId, turn })).files;
  }

  async keep(target: Target): Promise<void> {
    await this.act("_toprope/keep", target);
  }

  async revert(target: Target): Promise<void> {
    const { text, restored, conflicts } = await this.act("_toprope/revert", target);
    this.notices.show({
      text,
      tone: conflicts.length ? "error" : "info",
      remedy: restored.length ? "redo" : undefined,
    });
  }

  private async act(method: "_toprope/keep" | "_toprope/revert", target: Target): Promise<wire.Report> {
    const { id: sessionId, connection } = this.sessions.current;
    try {
      return await connection.request(method, { sessionId, turn: this.listing.value.turn, ...target });
    } finally {
      await this.refresh();
    }
  }

  private async refresh(): Promise<void> {
    if (!this.sessions.shown.value) return;
    const { id: sessionId, connection } = this.sessions.shown.value;
    const [ticket, turn] = [++this.fetches, this.turn];
    const [changes, { checkpoints }] = await Promise.all([
      connection.request("_toprope/changes", { sessionId, turn }),
      connection.request("_toprope/checkpoints", { sessionId }),
    ]);
    if (ticket === this.fetches) this.listing.value = { ...changes, turn, turns: checkpoints };
  }
}
