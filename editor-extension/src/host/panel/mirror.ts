// Keeps a webview's copy of the state current, by sending what has changed at most once a frame or two.
import { effect, type ReadonlySignal } from "@preact/signals-core";
import type { Entry } from "../../shared/entries";
import type { State, ToWebview } from "../../shared/panel";

const FRAME_MS = 33;

export interface Picture {
  state: State;
  entries: readonly Entry[];
}

/** All of the picture is immutable, so identity tells what is new. Returns what ends the mirroring. */
export function mirror(picture: ReadonlySignal<Picture>, post: (message: ToWebview) => void): () => void {
  let [latest, sent]: [Picture, Picture?] = [picture.peek()];
  let timer: NodeJS.Timeout | undefined;

  function flush() {
    const { state, entries } = latest;
    const parts = Object.entries(state).filter(([key, value]) => value !== sent?.state[key as keyof State]);
    const changed = [...entries.entries()].filter(([index, entry]) => entry !== sent?.entries[index]);
    post({ type: "state", state: Object.fromEntries(parts), entries: { length: entries.length, changed } });
    [sent, timer] = [latest, undefined];
  }

  const stop = effect(() => {
    latest = picture.value;
    timer ??= setTimeout(flush, FRAME_MS);
  });
  return () => {
    stop();
    clearTimeout(timer);
  };
}
