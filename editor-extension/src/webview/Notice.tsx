// The outcome of the last action, with the way forward if there is one.
import { host, notice } from "./bridge";
import { Icon, IconButton } from "./controls";
import { Markdown } from "./text/Markdown";

const REMEDIES = { setKey: "Set API key", redo: "Bring it back", showLog: "Show log" };

export function Notice() {
  if (!notice.value) return null;
  const { tone, text, remedy } = notice.value;
  return (
    <div class={`notice ${tone}`} role="alert">
      <Icon name={tone} />
      <div class="grow">
        <Markdown text={text} />
        {remedy && (
          <button class="link" onClick={() => host[remedy]()}>
            {REMEDIES[remedy]}
          </button>
        )}
      </div>
      <IconButton icon="close" label="Dismiss" onClick={() => host.dismissNotice()} />
    </div>
  );
}
