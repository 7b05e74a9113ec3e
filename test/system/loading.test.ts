/** What the built programs make Node load. One touch of a lazy export can cost megabytes. */
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { startBridge } from "../support/bridge.ts";
import { connect } from "../support/clients.ts";
import { scratchFolder, simulatorCommand } from "../support/simulator.ts";

const listModulesAtExit = `
  if (process.argv[1].endsWith("main.js")) {
    process.on("exit", () => require("node:fs").writeSync(1, JSON.stringify(process.moduleLoadList)));
  }`;

it("serves a client without Node's fetch, TLS or compression", async () => {
  const preload = join(scratchFolder(), "preload.cjs");
  writeFileSync(preload, listModulesAtExit);
  const bridge = await startBridge(["--", ...simulatorCommand()], {
    env: { NODE_OPTIONS: `--require "${preload}"` },
  });
  await (await connect(bridge)).listTools();

  const loaded = JSON.parse((await bridge.stop()).stdout);
  expect(loaded).toContain("NativeModule http");
  expect(loaded.filter((name) => /^NativeModule (tls|zlib|.*undici)$/.test(name))).toEqual([]);
});
