// The whole panel: the screen that is shown, and the dock below it.
import { useEffect } from "preact/hooks";
import { busy, chat, host, screen, setup, show } from "./bridge";
import { Approval } from "./chat/Approval";
import { Plan } from "./chat/Plan";
import { Transcript } from "./chat/Transcript";
import { Composer } from "./composer/Composer";
import { History } from "./History";
import { Notice } from "./Notice";
import { ChangesBar } from "./review/ChangesBar";
import { Review } from "./review/Review";
import { Setup } from "./Setup";

export function App() {
  useEffect(() => {
    document.addEventListener("keydown", onEscape);
    return () => document.removeEventListener("keydown", onEscape);
  }, []);
  if (setup.value.phase !== "ready" || !chat.value) return <Setup setup={setup.value} />;

  const { id, plan, approvals } = chat.value;
  const [approval] = approvals;
  const chatting = screen.value === "chat";
  return (
    <main>
      {chatting && <Transcript key={id} status={setup.value.status} />}
      {screen.value === "review" && <Review />}
      {screen.value === "history" && <History />}
      <div class="dock">
        <Notice />
        {chatting && !approval && <Plan entries={plan} />}
        {chatting && !approval && <ChangesBar />}
        {approval && <Approval key={approval.id} {...approval} />}
        {chatting && <Composer chat={chat.value} />}
      </div>
      <div class="spoken" role="status">
        {approval ? "Toprope asks for your approval." : busy.value ? "Toprope is working." : "Toprope is ready."}
      </div>
    </main>
  );
}

/** A menu that closes on Esc claims the key first. */
function onEscape(event: KeyboardEvent): void {
  if (event.key !== "Escape" || event.defaultPrevented || event.isComposing) return;
  if (screen.value !== "chat") show("chat");
  else if (busy.value) host.stop();
}
