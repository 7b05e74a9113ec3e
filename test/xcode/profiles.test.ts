/** Every Xcode that the simulator can play, against the official client's validation. */
import { describe, expect, it } from "vitest";
import { profiles } from "../fixtures/simulator/profiles.mjs";
import { textOf } from "../support/clients.ts";
import { seconds } from "../stdio/support/time.ts";
import { argumentsFor, writtenContent } from "../support/toolArguments.ts";
import { serveApprovedXcode, weather } from "./mac.ts";

const app = { ...weather, filePath: "Weather/App.swift" };

async function expectEveryToolToWork({ simulator, agent, identifier = weather.tabIdentifier }) {
  const project = simulator.sample("weather");
  const tools = (await agent.listTools()).filter(({ name }) => !/(Open|Close)Workspace/.test(name));
  expect(tools.length).toBeGreaterThan(10);
  for (const tool of tools) {
    const result = await agent.call(tool.name, argumentsFor(tool, project, identifier));
    const images = /RenderPreview|Synthesize/.test(tool.name)
      ? [expect.objectContaining({ type: "image" })]
      : [];
    expect(result, tool.name).toEqual({
      content: [{ type: "text", text: expect.any(String) }, ...images],
      structuredContent: expect.anything(),
    });
    expect(result.structuredContent).toEqual(JSON.parse(textOf(result)));
  }
  const read = await agent.call("XcodeRead", { ...app, tabIdentifier: identifier });
  expect(read.structuredContent.content).toContain(writtenContent);
}

const profilesAndLists = Object.entries(profiles).flatMap(([profile, { windows, headless }]) => [
  ...(windows ? [[profile, "window"]] : []),
  ...(headless ? [[profile, "server"]] : []),
]);

describe.each(profilesAndLists)("Xcode %s, with the %s's tools", (profile, list) => {
  async function serveProfile() {
    const served = await serveApprovedXcode({ profile }, {}, list);
    const { path } = served.simulator.sample("weather");
    if (list === "window") {
      return profiles[profile].headless
        ? { ...served, identifier: served.xcode.identifierOf(path) }
        : served;
    }
    const opened = await served.agent.call("XcodeOpenWorkspace", { path });
    return { ...served, identifier: opened.structuredContent.workspaceIdentifier };
  }

  it("gives results that validate", async () => {
    await expectEveryToolToWork(await serveProfile());
  });

  it("advertises a string enum as a string, and keeps inputs required", async () => {
    const { agent } = await serveProfile();
    const { inputSchema } = (await agent.listTools()).find(({ name }) => name === "XcodeMV");
    expect(inputSchema.properties.operation).toEqual({ type: "string", enum: ["move", "copy"] });
    expect(inputSchema.required).toContain("sourcePath");
  });

  it("keeps its errors as they are, and is not asked for what it does not offer", async () => {
    const { time, simulator, agent } = await serveProfile();
    const failed = await agent.call("XcodeRead", { ...weather, filePath: "Missing.swift" });
    expect(failed).toEqual({ isError: true, content: [expect.anything()] });

    const sent = simulator.received().length;
    for (const method of ["resources/list", "prompts/list", "completion/complete", "made/up"]) {
      await expect(time.finish(agent.client.request({ method }, {}))).rejects.toMatchObject({
        code: -32601,
      });
    }
    expect(simulator.received()).toHaveLength(sent);
  });
});

it.each([
  { ping: "silence" },
  { ping: "unknown-method" },
  { ping: "empty" },
  { calls: "serial" },
  { calls: "concurrent" },
  { junkLine: true },
  { splitWrite: true },
  { ignoreEof: true },
  { lineBreaks: "unicode" },
  { lineBreaks: "lf" },
])("stays healthy and valid with %j", async (options) => {
  const { time, simulator, service, agent } = await serveApprovedXcode(options);
  await expectEveryToolToWork({ simulator, agent });
  await time.advance(5 * seconds);
  expect(await time.finish(agent.client.ping())).toEqual({});
  expect((await service.health()).name).toBe("ready");
  expect(simulator.events("undecodable")).toEqual([]);
  expect(simulator.dialogs()).toHaveLength(1);
});

it.each([
  ["none", /^Still running/],
  ["periodic", /^Step/],
])("keeps a long build alive and healthy when Xcode's progress is %s", async (progress, report) => {
  const { time, service, agent } = await serveApprovedXcode({
    progress,
    progressMs: 5 * seconds,
    buildMs: 120 * seconds,
  });
  const build = agent.start("BuildProject", weather);
  await time.advance(62 * seconds);
  expect((await service.health()).name).toBe("ready");

  expect((await time.finish(build.outcome)).structuredContent.errors).toEqual([]);
  expect(build.progress.length).toBeGreaterThan(10);
  for (const { message } of build.progress) expect(message).toMatch(report);
});

it("ends a call whose reply is lost at its deadline, and keeps the child", async () => {
  const { simulator, agent } = await serveApprovedXcode(
    { lostReply: true },
    { callTimeoutSeconds: 60 },
  );
  expect((await agent.call("XcodeListWindows")).message).toMatch(/timed out after 60 s/);
  expect((await agent.call("BuildProject", weather)).structuredContent.errors).toEqual([]);
  expect(simulator.calls("BuildProject")).toHaveLength(1);
  expect(simulator.children()).toHaveLength(1);
});

it("passes on headless Xcode's advice before approval, and finds the tool that appears after it", async () => {
  const { time, simulator, agent } = await serveApprovedXcode({ profile: "27-headless" });
  expect(textOf(await agent.call("XcodeListWorkspaces"))).toMatch(/isn't approved/);
  expect(await agent.toolNames()).not.toContain("DocumentationSearch");
  await time.advance(1 * seconds);
  const changes = agent.listChanges();

  await agent.call("XcodeOpenWorkspace", { path: simulator.sample("weather").path });
  await time.advance(1 * seconds);
  expect(agent.listChanges()).toBe(changes + 1);
  expect(await agent.toolNames()).toContain("DocumentationSearch");
});

it("hides filtered tools and refuses calls to them", async () => {
  const { simulator, agent } = await serveApprovedXcode(
    {},
    { allowTools: ["Xcode{Read,Write}", "Run*Tests"], denyTools: ["*Write", "RunAll*"] },
  );
  expect(await agent.toolNames()).toEqual(["XcodeRead", "RunSomeTests"]);
  for (const name of ["XcodeWrite", "RunAllTests", "BuildProject"]) {
    expect((await agent.call(name, app)).message).toMatch(/switched off/);
  }
  expect(simulator.received("tools/call")).toEqual([]);
});
