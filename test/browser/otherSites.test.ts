import { once } from "node:events";
import { createServer } from "node:http";
import { expect, it, onTestFinished } from "vitest";
import { startBridge } from "../support/bridge.ts";
import { makeSimulator } from "../support/simulator.ts";
import { expectText, useChromium } from "./chromium.ts";

const open = useChromium();

/** A page on another port of this machine, such as a development server's. */
async function visitSite(html: (service: string) => string) {
  const bridge = await startBridge(["--", ...makeSimulator().command]);
  const site = createServer((_request, response) =>
    response.setHeader("content-type", "text/html").end(html(bridge.url)),
  );
  onTestFinished(() => void site.close());
  await once(site.listen(0, "127.0.0.1"), "listening");
  return { bridge, ...(await open(`http://127.0.0.1:${site.address().port}`)) };
}

it("lets another site link to the page", async () => {
  const { page, region } = await visitSite((service) => `<a href="${service}/">Status</a>`);
  await page.getByRole("link").click();
  await expectText(region("Server")).toContain("Xcode Ready");
});

it("does not let another site frame the page", async () => {
  const { page } = await visitSite((service) => `<iframe src="${service}/"></iframe>`);
  await expectText(page.frameLocator("iframe").locator("body")).toContain("are not let in");
});

it("does not let another site's form set off an action", async () => {
  const { page, bridge } = await visitSite(
    (service) =>
      `<form method="post" action="${service}/control/reconnect"><button>Go</button></form>`,
  );
  const response = page.waitForResponse(/reconnect/);
  await page.getByRole("button").click();
  expect((await response).status()).toBe(403);
  expect((await bridge.status()).restartCount).toBe(0);
});
