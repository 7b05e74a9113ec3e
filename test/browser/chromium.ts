/** One real Chromium for a test file, and pages in it that fail their test if they misbehave. */
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { type BrowserContextOptions, chromium, type Locator } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";

const names = ["chromium", "chromium-browser", "google-chrome"];

function findChromium() {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const candidates = folders.flatMap((folder) => names.map((name) => join(folder, name)));
  const found = process.env.CHROMIUM ?? candidates.find((path) => existsSync(path));
  if (found === undefined) throw new Error("Put chromium on PATH, or set CHROMIUM to its path.");
  return found;
}

export function useChromium() {
  let browser;
  beforeAll(async () => {
    const args = ["--disable-gpu", "--disable-quic"];
    browser = await chromium.launch({ executablePath: findChromium(), args });
  });
  afterAll(() => browser?.close());

  return async function open(url: string, options: BrowserContextOptions = {}) {
    const context = await browser.newContext(options);
    const page = await context.newPage();
    const faults: string[] = [];
    const requested: string[] = [];

    page.on("request", (request) => requested.push(request.url()));
    page.on("pageerror", (error) => faults.push(error.message));
    await page.exposeFunction("reportViolation", (directive) => faults.push(directive));
    await page.addInitScript(() =>
      addEventListener("securitypolicyviolation", (event) =>
        reportViolation(event.violatedDirective),
      ),
    );
    onTestFinished(async () => {
      await context.close();
      expect(faults).toEqual([]);
    });

    await page.goto(url);
    const region = (name: string): Locator => page.getByRole("region", { name, exact: true });
    return { page, context, region, requested };
  };
}

/** Polls what the user can read in each match, with white space collapsed. */
export const expectTexts = (locator: Locator) =>
  expect.poll(async () =>
    (await locator.allInnerTexts()).map((text) => text.replace(/\s+/g, " ").trim()),
  );

export const expectText = (locator: Locator) =>
  expect.poll(async () => (await locator.innerText()).replace(/\s+/g, " "));
