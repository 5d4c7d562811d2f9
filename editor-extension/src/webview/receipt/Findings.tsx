// What a receipt found: the news, worst first, and the details that unfold.
import { type ComponentChild, createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Receipt } from "../../shared/entries";
import type { CommandRun, Criterion, ReceiptCheck } from "../../shared/protocol";
import { host } from "../bridge";
import { counted, Counts, dollars } from "../controls";
import { CodeBlock, revealed } from "../text/Code";
import { OBSTACLES, STOPS, VERDICTS } from "./wording";

const FEW = 3;

/** The files of a receipt are the session's, unless it is a task's. */
export const DiffOpener = createContext((path: string) => host.openDiff(path));

export function News({ receipt, whole }: { receipt: Receipt; whole: boolean }) {
  const { verdict, checks, stoppedBy, goal, suggestedChecks } = receipt;
  const most = whole ? Infinity : FEW;
  const isUnchecked = verdict === "unchecked";
  const met = goal.filter((criterion) => criterion.met);
  const criteria = [...goal.filter((criterion) => !criterion.met), ...(whole ? met : [])];
  const notRun = (isUnanswered: boolean) =>
    receipt.refused.filter(({ by }) => (by === "nobody") === isUnanswered).map(({ action }) => literal(action));
  return (
    <>
      <p>
        {isUnchecked && !checks.length
          ? "Nothing was verified: no check covers this change."
          : VERDICTS[verdict].meaning}
      </p>
      {stoppedBy && <p>The work stopped {STOPS[stoppedBy]}, so it may be half done.</p>}
      <List items={badNews(checks)} most={most} />
      {verdict === "tests_changed" && (
        <List title="For a reviewer to read" items={receipt.changedTests.map(diffLink)} most={most} />
      )}
      {goal.length > 0 && (
        <p>
          Goal, as a model judged it: {met.length} of {goal.length} criteria met.
        </p>
      )}
      <List items={criteria.map((criterion) => judgement(criterion, whole))} most={most} />
      <List title="Not finished, by its own plan" items={receipt.unfinished.map(revealed)} most={most} />
      <List title="Refused" items={notRun(false)} most={most} />
      <List title="Not run, since nobody was there to allow it" items={notRun(true)} most={most} />
      {(isUnchecked || whole) && (
        <List
          title="Run since the last change, latest first"
          items={receipt.commands.toReversed().map(run)}
          most={most}
        />
      )}
      {isUnchecked && !receipt.commands.length && <p>Nothing ran after the last change.</p>}
      {isUnchecked && suggestedChecks.length > 0 && (
        <div>
          <p class="faint">
            To have every change verified, put this in a <code>toprope</code> block in AGENTS.md:
          </p>
          <CodeBlock text={`checks = ${JSON.stringify(suggestedChecks)}`} language="toml" />
        </div>
      )}
    </>
  );
}

export function Details({ receipt: { checks, hosts, files, moreFiles, costUsd } }: { receipt: Receipt }) {
  const rows = files.map(({ path, test, added, removed }) => (
    <>
      {diffLink(path)} {test && <span class="faint">test</span>} <Counts added={added} removed={removed} />
    </>
  ));
  return (
    <>
      <List title="Checks" items={checks.map(results)} />
      <List title="Reached" items={hosts.map(literal)} />
      <List title={`${counted(files.length + moreFiles, "file")} changed`} items={rows} unlisted={moreFiles} />
      <p class="faint">The session had cost {dollars(costUsd)}.</p>
      <p class="faint">
        A receipt cannot see code that special-cases a test's input, tests inside source files, or a new test file that
        patches the code.
      </p>
    </>
  );
}

interface ListProps {
  title?: string;
  items: ComponentChild[];
  most?: number;
  unlisted?: number;
}

function List({ title, items, most = Infinity, unlisted = 0 }: ListProps) {
  if (!items.length) return null;
  const more = Math.max(0, items.length - most) + unlisted;
  return (
    <div>
      {title && <p class="faint">{title}</p>}
      <ul>
        {items.slice(0, most).map((item) => (
          <li>{item}</li>
        ))}
        {more > 0 && <li class="faint">and {more.toLocaleString("en")} more</li>}
      </ul>
    </div>
  );
}

function badNews(checks: ReceiptCheck[]): ComponentChild[] {
  const failedFirst = checks.toSorted((a, b) => Number(b.passed === false) - Number(a.passed === false));
  return failedFirst.filter(trouble).map((check) => [checkName(check), " ", trouble(check)]);
}

function trouble({ passed, withOldTests, obstacle }: ReceiptCheck): string | null {
  if (!passed) return passed === false ? "fails." : "has not run on these files.";
  if (withOldTests === false) return "fails with the old tests and build files.";
  return obstacle && `showed nothing on the old files: ${OBSTACLES[obstacle] ?? obstacle}.`;
}

function results(check: ReceiptCheck): ComponentChild {
  const word = (passed: boolean | null) => (passed === null ? "not run" : passed ? "passed" : "failed");
  return (
    <>
      {checkName(check)}: {word(check.passed)}
      <small>With the old tests: {word(check.withOldTests)}</small>
      <small>With the old code: {word(check.withOldCode)}</small>
    </>
  );
}

function judgement({ text, met, evidence }: Criterion, withEvidence: boolean): ComponentChild {
  return (
    <>
      {met ? "Met" : "Not met"}: {revealed(text)}
      {withEvidence && evidence && <small class="verbatim">The model's evidence: {revealed(evidence)}</small>}
    </>
  );
}

function run({ command, exitCode, byGuest }: CommandRun): ComponentChild {
  const end = exitCode === null ? "timed out" : `exit ${exitCode}`;
  return [literal(command), " ", <span class="exit">{byGuest ? "exit code not known" : end}</span>];
}

function checkName({ command, folder }: ReceiptCheck): ComponentChild {
  return folder === "." ? literal(command) : [literal(command), " in ", literal(folder)];
}

function diffLink(path: string): ComponentChild {
  return <DiffLink path={path} />;
}

function DiffLink({ path }: { path: string }) {
  const openDiff = useContext(DiffOpener);
  return (
    <button type="button" class="link" title="Open the diff" onClick={() => openDiff(path)}>
      {revealed(path)}
    </button>
  );
}

function literal(text: string): ComponentChild {
  const longest = 200;
  return <code title={text}>{revealed(text.length > longest ? `${text.slice(0, longest)}…` : text)}</code>;
}
