// The backend's plain text marks code with backticks and fences, and has no other Markdown.
export interface Span {
  kind: "words" | "code" | "block";
  text: string;
}

const CODE = /^(?<fence>`{3,})\w*\n(?<block>[^]*?)\n\k<fence>$\n?|(?<ticks>`{1,3})(?<code>[^`\n].*?)\k<ticks>/gm;

export function spansOf(text: string): Span[] {
  const spans: Span[] = [];
  let end = 0;
  for (const match of text.matchAll(CODE)) {
    const { block, code = "" } = match.groups ?? {};
    spans.push({ kind: "words", text: text.slice(end, match.index) });
    spans.push(block === undefined ? { kind: "code", text: code } : { kind: "block", text: block });
    end = match.index + match[0].length;
  }
  spans.push({ kind: "words", text: text.slice(end) });
  return spans.filter((span) => span.text);
}
