// Builds dist/toprope.vsix: the two bundles, and the wheel of the backend that the extension installs.
import { createVSIX } from "@vscode/vsce";
import { build } from "esbuild";
import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";

for (const folder of ["dist/app", "dist/wheel"]) rmSync(folder, { recursive: true, force: true });

const common = { bundle: true, minify: true, outdir: "dist/app", logLevel: "warning" } as const;
await build({
  ...common,
  entryPoints: ["src/host/extension.ts"],
  platform: "node",
  target: "node20",
  external: ["vscode"],
  outExtension: { ".js": ".cjs" },
});
await build({
  ...common,
  entryPoints: { panel: "src/webview/main.tsx", style: "src/webview/styles/index.css" },
  target: "chrome132",
  loader: { ".ttf": "file" },
});

execFileSync(process.env.PYTHON ?? "python3", ["-m", "build", "--wheel", "--outdir", "dist/wheel", ".."], {
  stdio: ["ignore", "ignore", "inherit"],
});
await createVSIX({
  packagePath: "dist/toprope.vsix",
  dependencies: false,
  allowMissingRepository: true,
  skipLicense: true,
});
