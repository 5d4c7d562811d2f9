// A message of the user's, and the ways back to just before it.
import { type Draft, fromEcho } from "../../shared/draft";
import type { UserEntry } from "../../shared/entries";
import { busy, host } from "../bridge";
import { Attachments } from "../composer/Attachments";
import { Icon } from "../controls";
import { type Item, Picker } from "../Menu";

export function UserMessage({ entry: { blocks, turn, steering } }: { entry: UserEntry }) {
  return (
    <div class="entry user" role="group" aria-label="Your message">
      <Message draft={fromEcho(blocks)} />
      {steering && <Icon name="reply" label="Sent while the turn ran" />}
      {turn !== undefined && !steering && !busy.value && (
        <Picker label="Rewind or fork" items={waysBack(turn)}>
          <Icon name="discard" />
        </Picker>
      )}
    </div>
  );
}

export function Message({ draft }: { draft: Draft }) {
  return (
    <div class="grow">
      {draft.text && <p class="verbatim">{draft.text}</p>}
      <Attachments blocks={draft.attachments} />
    </div>
  );
}

function waysBack(turn: number): Item[] {
  const rewind = (files: boolean, conversation: boolean) => () => host.rewind(turn, { files, conversation });
  return [
    {
      icon: "discard",
      label: "Rewind to here",
      detail: "Files and conversation. Your own edits stay.",
      pick: rewind(true, true),
    },
    { icon: "files", label: "Rewind the files only", pick: rewind(true, false) },
    { icon: "comment", label: "Rewind the conversation only", pick: rewind(false, true) },
    {
      icon: "repo-forked",
      label: "Fork from here",
      detail: "A new session. This one stays.",
      pick: () => host.fork(turn),
    },
  ];
}
