// A message that is not yet part of the session, and how it goes onto the wire and comes back.
import type { ContentBlock } from "./entries";

export interface Draft {
  text: string;
  attachments: ContentBlock[];
}

export const EMPTY_DRAFT: Draft = { text: "", attachments: [] };
export const PROBLEMS_URI = "problems";

export function isEmpty(draft: Draft): boolean {
  return !draft.text.trim() && draft.attachments.length === 0;
}

export function joined(...drafts: Draft[]): Draft {
  const attachments = drafts.flatMap((draft) => draft.attachments);
  return {
    text: drafts.flatMap(({ text }) => text || []).join("\n\n"),
    attachments: [...new Map(attachments.map((block) => [JSON.stringify(block), block])).values()],
  };
}

export function toBlocks({ text, attachments }: Draft): ContentBlock[] {
  return text.trim() ? [{ type: "text", text: text.trim() }, ...attachments] : attachments;
}

/** The backend echoes a mention as a block of its own: `@` and the name of what was attached. */
export function fromEcho(blocks: ContentBlock[]): Draft {
  return joined(
    ...blocks.map((block): Draft => {
      if (block.type !== "text") return { text: "", attachments: [block] };
      const name = /^@(\/.+|problems)$/.exec(block.text)?.[1];
      if (!name) return { text: block.text, attachments: [] };
      const uri = name === PROBLEMS_URI ? name : `file://${name.replaceAll("%", "%25")}`;
      return { text: "", attachments: [{ type: "resource_link", uri, name }] };
    }),
  );
}
