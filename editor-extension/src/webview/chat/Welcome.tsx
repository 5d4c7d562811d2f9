// A session with no messages yet: how this machine stands, and what to do about it.
import type { ComponentChildren } from "preact";
import type { StatusResponse } from "../../shared/protocol";
import { host } from "../bridge";
import { Icon } from "../controls";
import { Markdown } from "../text/Markdown";

export function Welcome({ status: { hasKey, sandboxProblem, trusted } }: { status: StatusResponse }) {
  return (
    <section class="screen scroll welcome" aria-label="Welcome">
      <h1>Toprope</h1>
      <p class="faint">
        Give it a task and leave it alone. You can review every change to your files, and take it back.
      </p>
      {!hasKey && (
        <Point icon="key" title="Add an API key">
          <p>It is kept in VS Code's secret storage. A local model needs none.</p>
          <button class="primary" onClick={() => host.setKey()}>
            Set API key
          </button>
        </Point>
      )}
      {sandboxProblem ? (
        <Point icon="warning" title="No sandbox: every command will ask">
          <Markdown text={sandboxProblem.replace(/^this /, "This ")} />
          <button class="link" onClick={() => host.restart()}>
            Check again
          </button>
        </Point>
      ) : (
        <Point icon="pass" title="The sandbox works">
          <p>Commands run confined. Reaching beyond the workspace asks you first.</p>
        </Point>
      )}
      {!trusted && (
        <Point icon="shield" title="Careful with this project">
          <p>
            Toprope takes no permissions from the project's own config, and asks before it goes online after reading
            files here.
          </p>
          <button class="link" onClick={() => host.trustProject()}>
            Trust this project…
          </button>
        </Point>
      )}
    </section>
  );
}

function Point({ icon, title, children }: { icon: string; title: string; children: ComponentChildren }) {
  return (
    <div class="point">
      <Icon name={icon} />
      <div class="grow">
        <h2>{title}</h2>
        {children}
      </div>
    </div>
  );
}
