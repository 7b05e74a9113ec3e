import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { beforeAll, describe, expect, it } from "vitest";
import { type RunningBridge, startBridge } from "../support/bridge.ts";
import { connect, connectV2, textOf, transports } from "../support/clients.ts";
import { inRepository } from "../support/service.mjs";
import { makeSimulator } from "../support/simulator.ts";

const everything = inRepository(
  "node_modules/@modelcontextprotocol/server-everything/dist/index.js",
);

const connectEach = (bridge) =>
  Promise.all(transports.map((transport) => connect(bridge, transport)));

it("shares one simulated mcpbridge between clients on every transport", async () => {
  const simulator = makeSimulator();
  const bridge = await startBridge(["--", ...simulator.command]);

  await Promise.all(
    (await connectEach(bridge)).map(async (client, index) => {
      expect(client.getServerVersion()?.name).toBe("xcode-tools");
      // Once it has the list, the client checks each result against the tool's output schema.
      await client.listTools();
      const file = { tabIdentifier: "windowtab1", filePath: `Weather/Client${index}.swift` };
      const content = `// client ${index}\u2028wrote this`;
      await client.callTool({ name: "XcodeWrite", arguments: { ...file, content } });
      const read = await client.callTool({ name: "XcodeRead", arguments: file });
      expect(read.structuredContent.content).toContain(content);
    }),
  );

  expect(simulator.children()).toHaveLength(1);
  expect(simulator.dialogs()).toHaveLength(1);
  expect(simulator.received("initialize")).toHaveLength(1);
});

describe("server-everything", () => {
  let bridge: RunningBridge;
  beforeAll(async () => {
    const options = { home: mkdtempSync(join(tmpdir(), "everything-")), onEnd: () => {} };
    bridge = await startBridge(["--", process.execPath, everything, "stdio"], options);
    return async () => {
      await bridge.stop();
      rmSync(bridge.home, { recursive: true });
    };
  });

  it("gives each client its own replies and progress", async () => {
    await Promise.all(
      (await connectEach(bridge)).map(async (client, index) => {
        const messages = Array.from(
          { length: 20 },
          (_, count) => `client ${index} says ${count} 你好`,
        );
        const echoes = messages.map((message) =>
          client.callTool({ name: "echo", arguments: { message } }),
        );
        expect((await Promise.all(echoes)).map(textOf)).toEqual(
          messages.map((text) => `Echo: ${text}`),
        );

        const steps = index + 3;
        const totals = new Set();
        await client.callTool(
          { name: "trigger-long-running-operation", arguments: { duration: 1, steps } },
          undefined,
          { onprogress: ({ total }) => totals.add(total) },
        );
        expect(totals).toEqual(new Set([steps]));

        const { resources } = await client.listResources();
        const { contents } = await client.readResource({ uri: resources[0].uri });
        expect(contents[0].uri).toBe(resources[0].uri);
        expect((await client.listPrompts()).prompts).not.toHaveLength(0);
      }),
    );
  });

  it("is served to the 2.x client on every transport", async () => {
    for (const transport of transports) {
      const client = await connectV2(bridge, transport, "auto");
      expect((await client.listTools()).tools.map(({ name }) => name)).toContain("echo");
      const echo = await client.callTool({ name: "echo", arguments: { message: transport } });
      expect(textOf(echo)).toBe(`Echo: ${transport}`);
      const [{ uri }] = (await client.listResources()).resources;
      expect((await client.readResource({ uri })).contents).toMatchObject([{ uri }]);
    }
  });
});
