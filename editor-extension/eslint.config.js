// Lint rules: the strict typed set, no raw HTML, and a wall between the host and the webview.
import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import ts from "typescript-eslint";

const forbid = (...group) => ({ "no-restricted-imports": ["error", { patterns: [{ group }] }] });

export default defineConfig(
  { ignores: ["dist", "src/shared/protocol.ts"] },
  js.configs.recommended,
  {
    files: ["**/*.{ts,tsx}"],
    extends: [ts.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      "max-lines": ["error", 300],
      "no-restricted-syntax": [
        "error",
        {
          selector: ":matches(Identifier, JSXIdentifier)[name=/(inner|outer|Inner|Adjacent)HTML$/]",
          message: "Text from users, models and tools must stay text. Build elements instead.",
        },
      ],
      "@typescript-eslint/no-confusing-void-expression": ["error", { ignoreArrowShorthand: true }],
      "@typescript-eslint/restrict-template-expressions": ["error", { allowNumber: true }],
      "@typescript-eslint/no-floating-promises": [
        "error",
        { allowForKnownSafeCalls: [{ from: "package", package: "node:test", name: "test" }] },
      ],
    },
  },
  { files: ["src/webview/**", "src/shared/**"], rules: forbid("vscode", "node:*", "**/host/**") },
  { files: ["src/host/**"], rules: forbid("**/webview/**") },
);
