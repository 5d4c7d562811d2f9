// Where the user writes: a message starts a turn, or steers the one that runs.
import { useLayoutEffect, useState } from "preact/hooks";
import { EMPTY_DRAFT, isEmpty, joined } from "../../shared/draft";
import type { ContentBlock } from "../../shared/entries";
import type { Chat } from "../../shared/panel";
import { draft, host, write } from "../bridge";
import { IconButton, useSummoned } from "../controls";
import { MenuList, useMenu } from "../Menu";
import { Attachments } from "./Attachments";
import { type Complete, useCompletions } from "./completion";
import { imagesIn, toAttachment } from "./images";
import { Meter, Options } from "./Options";

export function Composer({ chat }: { chat: Chat }) {
  const box = useSummoned<HTMLTextAreaElement>();
  /** The text before the caret, while completions for it are wanted. */
  const [typed, setTyped] = useState("");
  const [caret, placeCaret] = useState<{ at: number }>();
  const { text, attachments } = draft.value;
  const working = chat.activity !== "idle";

  const complete: Complete = (before, attachment) => {
    write({ text: before + text.slice(typed.length), attachments });
    if (attachment) attach(attachment);
    placeCaret({ at: before.length });
  };
  const menu = useMenu(useCompletions(typed, chat.commands, complete), () => setTyped(""));
  useLayoutEffect(() => caret && box.current?.setSelectionRange(caret.at, caret.at), [caret]);

  function send() {
    if (isEmpty(draft.value)) return;
    host.saveDraft(EMPTY_DRAFT);
    host.send(draft.value);
    write(EMPTY_DRAFT);
    setTyped("");
  }

  function onKeyDown(event: KeyboardEvent) {
    if (event.isComposing || event.shiftKey) return;
    const isWholeCommand = menu.active === 0 && chat.commands.some(({ name }) => text === `/${name}`);
    if (event.key === "Tab" && menu.items.length) {
      event.preventDefault();
      menu.pick(menu.active);
    } else if (event.key === "Enter" && (isWholeCommand || !menu.items.length)) {
      event.preventDefault();
      send();
    } else if (!menu.onKeyDown(event) && /^(Arrow|Home|End)/.test(event.key)) {
      setTyped("");
    }
  }

  return (
    <div class="composer" onDrop={(event) => takeImages(event, event.dataTransfer)}>
      <MenuList menu={menu} label="Suggestions" kind={typed.startsWith("/") ? "roomy" : "compact"} />
      <div class="box">
        <Attachments
          blocks={attachments}
          onRemove={(index) => write({ text, attachments: attachments.toSpliced(index, 1) })}
        />
        <textarea
          ref={box}
          aria-label="Message"
          aria-autocomplete="list"
          placeholder={working ? "Steer it while it works" : "Describe a task\n@ for files, / for commands"}
          value={text}
          onInput={({ currentTarget: { value, selectionStart } }) => {
            write({ text: value, attachments });
            setTyped(value.slice(0, selectionStart));
            menu.setActive(0);
          }}
          onKeyDown={onKeyDown}
          onPaste={(event) => takeImages(event, event.clipboardData)}
          onMouseDown={() => setTyped("")}
          onBlur={() => setTyped("")}
          {...menu.owner}
        />
        <div class="row">
          <Options options={chat.options} />
          <span class="grow" />
          {working && <IconButton icon="stop-circle" label="Stop" onClick={() => host.stop()} />}
          {!(working && isEmpty(draft.value)) && (
            <IconButton
              icon="arrow-up"
              label={working ? "Steer" : "Send"}
              disabled={isEmpty(draft.value)}
              onClick={send}
            />
          )}
        </div>
      </div>
      {chat.usage && <Meter usage={chat.usage} />}
    </div>
  );
}

function attach(block: ContentBlock): void {
  write(joined(draft.value, { text: "", attachments: [block] }));
}

function takeImages(event: Event, transfer: DataTransfer | null): void {
  for (const image of imagesIn(transfer)) {
    event.preventDefault();
    void toAttachment(image).then(attach);
  }
}
