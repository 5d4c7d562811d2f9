// The webview's page, which may load nothing but the extension's own bundle.
import { randomUUID } from "node:crypto";
import { Uri, type Webview } from "vscode";

export function page(webview: Webview, bundle: Uri): string {
  const nonce = randomUUID();
  const address = (name: string) => webview.asWebviewUri(Uri.joinPath(bundle, name)).toString();
  const policy = [
    "default-src 'none'",
    `script-src 'nonce-${nonce}'`,
    `style-src ${webview.cspSource}`,
    `font-src ${webview.cspSource}`,
    "img-src data:",
    "base-uri 'none'",
    "form-action 'none'",
  ];
  return `<!doctype html>
<html lang="en">
  <head>
    <meta charset="utf-8">
    <meta http-equiv="Content-Security-Policy" content="${policy.join("; ")}">
    <title>Toprope</title>
    <link rel="stylesheet" href="${address("style.css")}">
    <script defer nonce="${nonce}" src="${address("panel.js")}"></script>
  </head>
  <body></body>
</html>`;
}
