// The mentions that a message spells out.
const MOST = 20;
const MENTION = /(?<![^\s("'])@(?:"([^"\n]{1,300})"|(\S{1,300}))/g;
const PUNCTUATION = /[.,;:!?)"']+$/;

/** Each `@word` or `@"a path"`, without the punctuation of the sentence around it. Code in fences is passed over. */
export function typedMentions(text: string): string[] {
  const prose = text.replace(/```[^]*?```/g, "");
  const names = [...prose.matchAll(MENTION)].map(([, quoted, word = ""]) => quoted ?? word.replace(PUNCTUATION, ""));
  return [...new Set(names)].filter(Boolean).slice(0, MOST);
}
