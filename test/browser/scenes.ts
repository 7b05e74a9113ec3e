/** The page in front of a simulated Xcode, and what several tests do there. */
import { expect } from "vitest";
import { startBridge } from "../support/bridge.ts";
import { connect } from "../support/clients.ts";
import { makeSimulator } from "../support/simulator.ts";
import { useChromium } from "./chromium.ts";

export const build = { name: "BuildProject", arguments: { tabIdentifier: "windowtab1" } };
export const narrow = { viewport: { width: 400, height: 800 } };
export const containing = (...texts: string[]) =>
  texts.map((text) => expect.stringContaining(text));
export const matching = (...patterns: RegExp[]) =>
  patterns.map((each) => expect.stringMatching(each));

export function useScenes() {
  const open = useChromium();

  async function watchXcode(options = {}, browserOptions = {}, flags: string[] = []) {
    const simulator = makeSimulator({ calls: "concurrent", ...options });
    const healthy = options.dialog !== "manual";
    const bridge = await startBridge([...flags, "--", ...simulator.command], { healthy });
    return { simulator, bridge, ...(await open(bridge.url, browserOptions)) };
  }

  return { open, watchXcode };
}

/** The first agent's build runs until it is released, and the second's waits behind it. */
export async function queueBuilds({ simulator, bridge }, firstName = "Cursor") {
  const first = await connect(bridge, "http", { name: firstName });
  const second = await connect(bridge, "sse", { name: "Codex" });
  const start = (client) =>
    client.callTool(build, undefined, { onprogress() {} }).catch((error) => error);

  simulator.holdBuilds();
  const running = start(first);
  await expect.poll(() => simulator.calls("BuildProject")).toHaveLength(1);
  return { running, waiting: start(second) };
}

export async function confirm(page, opener: string | RegExp, action: string) {
  await page.getByRole("button", { name: opener }).click();
  await page.getByRole("dialog").getByRole("button", { name: action }).click();
}

/** Presses Tab until the focus is on a control with this text. */
export async function tabTo(page, text: string) {
  const focused = page.locator(":is(button, summary):focus", { hasText: text });
  await page.getByText(text).first().waitFor();
  for (let stops = 0; stops < 20 && (await focused.count()) === 0; stops++) {
    await page.keyboard.press("Tab");
  }
  expect(await focused.count()).toBe(1);
}

/** No text is clipped, or runs out of its box. */
export async function expectToFit(page) {
  const overflowing = await page
    .locator("html, .card, dialog, .row > div")
    .evaluateAll((boxes) =>
      boxes.filter((box) => box.scrollWidth > box.clientWidth).map((box) => box.textContent),
    );
  expect(overflowing).toEqual([]);
}
