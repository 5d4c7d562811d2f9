// What the composer offers at the caret: commands after a leading `/`, and mentions after `@`.
import { useEffect, useState } from "preact/hooks";
import type { ContentBlock } from "../../shared/entries";
import type { Mention } from "../../shared/panel";
import type { Command } from "../../shared/protocol";
import { ask } from "../bridge";
import type { Item } from "../Menu";

const ICONS = { file: "file", folder: "folder", selection: "selection", problems: "warning" };

/** Takes the place of all the text before the caret. */
export type Complete = (before: string, attachment?: ContentBlock) => void;

export function useCompletions(before: string, commands: Command[], complete: Complete): Item[] {
  const typedCommand = /^\/([\w.-]*)$/.exec(before)?.[1];
  const query = /(?:^|\s)@(\S*)$/.exec(before)?.[1];
  const mentions = useMentions(query);

  if (typedCommand !== undefined) {
    const exactFirst = (a: Command, b: Command) => Number(b.name === typedCommand) - Number(a.name === typedCommand);
    return commands
      .filter(({ name }) => name.startsWith(typedCommand))
      .sort(exactFirst)
      .map(({ name, description, input }) => ({
        label: input ? `/${name} ‹${input.hint}›` : `/${name}`,
        detail: description,
        pick: () => complete(`/${name} `),
      }));
  }
  if (query === undefined) return [];
  const stem = before.slice(0, -query.length - 1);
  return mentions.map(({ kind, label, detail, attachment }) => ({
    icon: ICONS[kind],
    label,
    detail,
    pick: () =>
      complete(`${stem}${attachment.type === "resource_link" ? attachment.name : `the ${kind}`} `, attachment),
  }));
}

function useMentions(query?: string): Mention[] {
  const [mentions, setMentions] = useState<Mention[]>([]);
  useEffect(() => {
    let wanted = true;
    if (query === undefined) setMentions([]);
    else void ask.mentions(query).then((found = []) => wanted && setMentions(found));
    return () => (wanted = false);
  }, [query]);
  return mentions;
}
