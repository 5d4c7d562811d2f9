// Finding one's way in VS Code's own window, which is not always ready for the next step.
import type { Page } from "playwright-core";
import { eventually } from "./waiting";

export async function showView(page: Page, name: string): Promise<void> {
  const tab = page.locator(".activitybar").getByRole("tab", { name });
  if ((await tab.getAttribute("aria-selected")) !== "true") await tab.click();
}

/** In a browser, VS Code often opens a workspace file with none of its folders. Its Explorer tells. */
export function openWorkspace(page: Page, url: string): Promise<void> {
  return eventually(async () => {
    await page.goto(url);
    await showView(page, "Explorer");
    await page.locator(".explorer-folders-view .monaco-list-row").first().waitFor({ timeout: 5000 });
  });
}

/** The list lags behind the typing, and may still show a file of the same name in another folder. */
export async function quickOpen(page: Page, typed: string, label: string, folder = ""): Promise<void> {
  await page.locator(".command-center-center").click();
  await page.locator(".quick-input-box input").fill(typed);
  const rows = page.locator(".quick-input-list .monaco-list-row", { hasText: folder });
  await rows.locator(".label-name", { hasText: label }).first().click();
}
