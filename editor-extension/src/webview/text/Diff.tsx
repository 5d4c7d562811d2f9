// Inline diffs: rows of code, and the rows of an edit that a tool call made or proposes.
import { structuredPatch } from "diff";
import { useMemo, useState } from "preact/hooks";
import type { DiffRow } from "../../shared/panel";
import type { Diff as Edit } from "../../shared/protocol";
import { counted, Counts } from "../controls";
import { coloured } from "./Code";
import { FileLink } from "./FileLink";

const MORE_ROWS = 300;
const PATIENCE_MS = 50;
const SIGNS = { added: "+", removed: "−", same: "", gap: "⋯" };

export function Rows({ rows, path, first }: { rows: DiffRow[]; path: string; first: number }) {
  const [limit, setLimit] = useState(first);
  const language = path.split(".").at(-1) ?? "";
  const hidden = rows.length - limit;
  return (
    <div class="diff">
      {rows.slice(0, limit).map(({ change, line, text }) => (
        <div class={change}>
          <span class="number" aria-hidden>
            {line}
          </span>
          <span class="sign">{SIGNS[change]}</span>
          <span class="text">{coloured(text, language)}</span>
        </div>
      ))}
      {hidden > 0 && (
        <button type="button" class="more" onClick={() => setLimit(limit + MORE_ROWS)}>
          Show {hidden > MORE_ROWS ? `${MORE_ROWS} of ` : ""}
          {counted(hidden, "more line")}
        </button>
      )}
    </div>
  );
}

export function EditDiff({ edit, first }: { edit: Edit; first: number }) {
  const rows = useMemo(() => rowsOf(edit), [edit.oldText, edit.newText]);
  const count = (change: DiffRow["change"]) => rows.filter((row) => row.change === change).length;
  return (
    <div class="edit">
      <div class="row">
        <span class="grow">
          <FileLink path={edit.path} line={rows.find(({ change }) => change !== "same")?.line} />
        </span>
        <Counts added={count("added")} removed={count("removed")} />
      </div>
      <Rows rows={rows} path={edit.path} first={first} />
    </div>
  );
}

function rowsOf({ oldText, newText, _meta }: Edit): DiffRow[] {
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
