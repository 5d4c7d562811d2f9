// The changes that await review, in one line above the composer.
import type { ReviewedFile } from "../../shared/panel";
import { changes, show } from "../bridge";
import { counted, Counts, Icon } from "../controls";

export function ChangesBar() {
  const { files, checks } = changes.value;
  const unreviewed = files.filter(({ kept }) => !kept);
  if (!unreviewed.length) return null;
  const passed = checks.every((check) => check.passed);
  return (
    <button class="changes-bar row" onClick={() => show("review")}>
      <Icon name="diff-multiple" />
      {counted(unreviewed.length, "file")}
      <Totals files={unreviewed} />
      {checks.length > 0 && (
        <Icon name={passed ? "pass" : "error"} label={passed ? "Checks passed" : "Checks failed"} />
      )}
      <span class="grow" />
      <span class="link">Review</span>
    </button>
  );
}

export function Totals({ files }: { files: ReviewedFile[] }) {
  const sum = (side: "added" | "removed") => files.reduce((total, file) => total + file[side], 0);
  return <Counts added={sum("added")} removed={sum("removed")} />;
}
