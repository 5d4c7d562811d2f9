// What the panel shows until the backend is ready.
import type { ComponentChildren } from "preact";
import type { Setup as State } from "../shared/panel";
import { host } from "./bridge";
import { Icon } from "./controls";
import { Markdown } from "./text/Markdown";

export function Setup({ setup }: { setup: State }) {
  switch (setup.phase) {
    case "no-folder":
      return (
        <Page icon="folder-opened" title="Open a folder">
          <p>Toprope works on the files of a folder.</p>
          <button class="primary" onClick={() => host.openFolder()}>
            Open folder
          </button>
        </Page>
      );
    case "restricted":
      return (
        <Page icon="workspace-untrusted" title="This workspace is restricted">
          <p>Toprope reads files and runs commands, so it starts once you trust this folder.</p>
          <button class="primary" onClick={() => host.trustWorkspace()}>
            Manage workspace trust
          </button>
        </Page>
      );
    case "installing":
      return (
        <Page icon="loading" title="Setting up Toprope">
          <p>It is installing its backend into the extension's own storage. This happens once for each version.</p>
          <p class="faint" role="status">
            {setup.step}…
          </p>
        </Page>
      );
    case "failed":
      return (
        <Page icon="error" title="Toprope could not start">
          <div role="alert">
            <Markdown text={setup.problem} />
          </div>
          <button class="primary" onClick={() => host.restart()}>
            Try again
          </button>
          <button class="secondary" onClick={() => host.showLog()}>
            Show log
          </button>
          <button class="secondary" onClick={() => host.openSettings()}>
            Open settings
          </button>
        </Page>
      );
    default:
      return <Page icon="loading" title="Starting Toprope" />;
  }
}

function Page({ icon, title, children }: { icon: string; title: string; children?: ComponentChildren }) {
  return (
    <main class="setup">
      <Icon name={icon} />
      <h1>{title}</h1>
      {children}
    </main>
  );
}
