// Code with syntax colours, and text whose every character must be seen.
import type { RootContent } from "hast";
import { common, createLowlight } from "lowlight";
import type { ComponentChild } from "preact";
import { useMemo, useState } from "preact/hooks";
import { host } from "../bridge";
import { IconButton } from "../controls";
import type { Stretch } from "./rows";
import { spansOf } from "./spans";

const LONGEST_COLOURED = 12_000;
const COPIED_MS = 1200;
const UNSEEN = /((?![\t\n])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}])/u;
const lowlight = createLowlight(common);

export function CodeBlock({ text, language }: { text: string; language: string }) {
  const [copied, setCopied] = useState(false);
  function copy() {
    host.copy(text);
    setCopied(true);
    setTimeout(() => setCopied(false), COPIED_MS);
  }
  return (
    <div class="code-block">
      <pre tabIndex={0}>{useMemo(() => coloured(text, language), [text, language])}</pre>
      <IconButton icon={copied ? "check" : "copy"} label="Copy the code" onClick={copy} />
    </div>
  );
}

/** The language may be a file's extension. */
export function coloured(text: string, language: string, stressed: Stretch = [0, 0]): ComponentChild {
  let offset = 0;
  function piece(value: string): ComponentChild {
    const [from, to] = stressed.map((edge) => Math.max(0, edge - offset));
    offset += value.length;
    const middle = value.slice(from, to);
    if (!middle) return revealed(value);
    return [
      revealed(value.slice(0, from)),
      <span class="stressed">{revealed(middle)}</span>,
      revealed(value.slice(to)),
    ];
  }
  function span(node: RootContent): ComponentChild {
    if (node.type === "text") return piece(node.value);
    if (node.type !== "element") return null;
    return <span class={(node.properties.className as string[]).join(" ")}>{node.children.map(span)}</span>;
  }
  if (text.length > LONGEST_COLOURED || !lowlight.registered(language)) return piece(text);
  return lowlight.highlight(language, text).children.map(span);
}

/** The backend's plain text, with what it marks as code set as code. */
export function withCode(text: string): ComponentChild {
  return spansOf(text).map(({ kind, text }) =>
    kind === "words" ? revealed(text) : <code class={kind === "block" ? "fenced" : undefined}>{revealed(text)}</code>,
  );
}

/** Control and direction characters could make a command or a diff look like another, so they are spelled out. */
export function revealed(text: string): ComponentChild {
  const name = (character: string) =>
    `U+${(character.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, "0")}`;
  return text.split(UNSEEN).map((part, index) => (index % 2 ? <mark>{name(part)}</mark> : part));
}
