// The rows of an edit's diff, and which part of a changed line is the change.
import { structuredPatch } from "diff";
import type { DiffRow } from "../../shared/panel";
import type { Diff as Edit } from "../../shared/protocol";

const PATIENCE_MS = 50;
const WORD = /\w+|\s+|./gsu;
const compared = new WeakMap<Edit, DiffRow[]>();

/** From and to, as offsets in a line. */
export type Stretch = readonly [number, number];

export function rowsOf(edit: Edit): DiffRow[] {
  const rows = compared.get(edit) ?? compare(edit);
  compared.set(edit, rows);
  return rows;
}

export function firstChange(edit: Edit): number | undefined {
  return rowsOf(edit).find(({ change }) => change !== "same")?.line;
}

/** Where as many lines came as went, each is set against its counterpart. */
export function changedStretches(rows: DiffRow[]): Map<DiffRow, Stretch> {
  const stretches = new Map<DiffRow, Stretch>();
  const shape = rows.map(({ change }) => change[0]).join("");
  for (const { index, 1: removed = "", 2: added = "" } of shape.matchAll(/(r+)(a*)/g)) {
    if (removed.length !== added.length) continue;
    for (const [offset, old] of rows.slice(index, index + removed.length).entries()) {
      const now = rows[index + removed.length + offset] ?? old;
      const [before, after] = [old.text.match(WORD) ?? [], now.text.match(WORD) ?? []];
      const head = sharedStart(before, after);
      const tail = sharedStart(before.slice(head.length).reverse(), after.slice(head.length).reverse());
      if (![...head, ...tail].join("").trim()) continue;
      for (const row of [old, now]) stretches.set(row, [head.join("").length, row.text.length - tail.join("").length]);
    }
  }
  return stretches;
}

function sharedStart(one: string[], other: string[]): string[] {
  const end = one.findIndex((word, index) => word !== other[index]);
  return end < 0 ? one : one.slice(0, end);
}

function compare({ oldText, newText, _meta }: Edit): DiffRow[] {
  const [before, offset] = [oldText ?? "", (_meta?.line ?? 1) - 1];
  const signed = (sign: string, text: string) =>
    (text ? text.replace(/\n$/, "").split("\n") : []).map((it) => sign + it);
  // Comparing two very different texts would freeze the panel; all out and all in is as true.
  const hunks = structuredPatch("", "", before, newText, "", "", { context: 2, timeout: PATIENCE_MS })?.hunks ?? [
    { oldStart: 1, newStart: 1, lines: [...signed("-", before), ...signed("+", newText)] },
  ];
  return hunks.flatMap(({ oldStart, newStart, lines }, index) => {
    let [old, now] = [oldStart + offset, newStart + offset];
    const rows = lines.flatMap((line): DiffRow | [] => {
      const text = line.slice(1).replace(/\r$/, "");
      if (line.startsWith("\\")) return [];
      if (line.startsWith("+")) return { change: "added", line: now++, text };
      old++;
      return line.startsWith("-") ? { change: "removed", line: old - 1, text } : { change: "same", line: now++, text };
    });
    return index ? [{ change: "gap", text: "" } as const, ...rows] : rows;
  });
}
