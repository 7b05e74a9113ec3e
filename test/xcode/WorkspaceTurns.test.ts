import { describe, expect, it } from "vitest";
import { textOf } from "../support/clients.ts";
import { greeting, scriptedServer, tool } from "../stdio/support/processes.ts";
import { serve, serveScript } from "../stdio/support/serve.ts";
import { makeTime, seconds } from "../stdio/support/time.ts";
import { notes, serveApprovedXcode, serveXcode, weather, weatherAgain } from "./mac.ts";
import { serveSharedWorktree } from "./worktrees.ts";

const contentView = "Weather/ContentView.swift";
/** Without the service's own requests for lists. */
const toolsOf = (calls) =>
  calls.map(({ tool }) => tool).filter((tool) => !tool.startsWith("XcodeList"));

/** Cursor's build on the Weather workspace is running, and does not end until it is released. */
async function duringBuild(options = {}, policy = {}) {
  const served = await serveApprovedXcode({ calls: "concurrent", ...options }, policy);
  served.simulator.holdBuilds();
  const build = (await served.service.connect("Cursor")).start("BuildProject", weather);
  await served.time.advance(1 * seconds);
  return { ...served, build };
}

describe("builds, test runs, previews and snippets", () => {
  it("take turns on one workspace, in the order that they came, from any tab", async () => {
    const { time, simulator, agent } = await duringBuild();
    const queued = [
      ["RunAllTests", weatherAgain],
      ["RenderPreview", { ...weather, sourceFilePath: contentView }],
      ["RunCodeSnippet", { ...weatherAgain, sourceFilePath: contentView, codeSnippet: "" }],
      ["RunSomeTests", { ...weather, tests: [] }],
    ];
    const calls = queued.map(([tool, args]) => agent.start(tool, args));

    for (const tool of ["BuildProject", ...queued.map(([tool]) => tool)]) {
      await time.advance(50 * seconds);
      expect(toolsOf(simulator.running())).toEqual([tool]);
      simulator.releaseCall(simulator.running()[0].id);
    }
    for (const { outcome } of calls) expect((await time.finish(outcome)).content[0]).toBeDefined();
  });

  it("take turns when they were waiting for the first approval", async () => {
    const { time, simulator, agent } = await serveXcode({ calls: "concurrent", dialog: "manual" });
    simulator.holdBuilds();
    agent.start("BuildProject", weather);
    agent.start("RunAllTests", weatherAgain);
    await time.advance(10 * seconds);
    simulator.allow();
    await time.advance(10 * seconds);
    expect(toolsOf(simulator.running())).toEqual(["BuildProject"]);
  });

  it("take turns when they came before the server had said who it is", async () => {
    const time = await makeTime();
    const server = scriptedServer(time, {
      initialize: () => time.sleep(10 * seconds).then(() => greeting("xcode-tools")),
      "tools/call": () => {},
    });
    const agent = await (await serve(time, server.spawn)).connect();
    agent.start("BuildProject", weather);
    agent.start("BuildProject", weather);
    await time.advance(20 * seconds);
    expect(server.received("tools/call")).toHaveLength(1);
  });

  it("take turns in headless Xcode, by workspace identifier", async () => {
    const { time, simulator, agent } = await serveApprovedXcode({
      profile: "27-headless",
      calls: "concurrent",
    });
    simulator.holdBuilds();
    for (const { path } of [simulator.sample("weather"), simulator.sample("notes")]) {
      const opened = await agent.call("XcodeOpenWorkspace", { path });
      const { workspaceIdentifier } = opened.structuredContent;
      agent.start("BuildProject", { workspaceIdentifier });
      agent.start("RunAllTests", { workspaceIdentifier });
    }
    await time.advance(5 * seconds);
    expect(toolsOf(simulator.running())).toEqual(["BuildProject", "BuildProject"]);
  });

  it("hold up neither reads nor another workspace", async () => {
    const { time, simulator, agent } = await duringBuild();
    agent.start("RunAllTests", weather);
    agent.start("BuildProject", notes);
    const read = await time.timed(agent.start("GetBuildLog", weather).outcome);

    expect(read).toMatchObject({ took: 0, value: { structuredContent: { truncated: false } } });
    expect(simulator.running().map(({ target }) => target)).toEqual(["windowtab1", "windowtab2"]);
  });

  it("go straight through to a server that is not Xcode", async () => {
    const { time, server, agent } = await serveScript({
      "tools/list": () => ({ tools: [tool("BuildProject")] }),
      "tools/call": () => {},
    });
    agent.start("BuildProject", weather);
    agent.start("BuildProject", weather);
    await time.advance(0);
    expect(server.received("tools/call")).toHaveLength(2);
  });
});

describe("a call that waits its turn", () => {
  it("is told whom it waits for", async () => {
    const { time, simulator, service, agent } = await duringBuild();
    (await service.connect("Codex")).start("RunAllTests", weather);
    await time.advance(0);
    const { progress } = agent.start("BuildProject", weather);
    await time.advance(0);
    expect(progress.at(-1).message).toBe("Waiting for Cursor's BuildProject to finish.");

    simulator.releaseCall(simulator.running()[0].id);
    await time.advance(0);
    expect(progress.at(-1).message).toBe("Waiting for Codex's RunAllTests to finish.");
  });

  it("is never sent once it is cancelled, and the next one moves up", async () => {
    const { time, simulator, agent } = await duringBuild();
    const cancelled = agent.start("RunAllTests", weather);
    const next = agent.start("RunSomeTests", { ...weather, tests: [] });
    await time.advance(1 * seconds);
    cancelled.cancel();
    await time.advance(0);
    simulator.releaseBuilds();

    await time.finish(next.outcome);
    expect(toolsOf(simulator.calls())).toEqual(["BuildProject", "RunSomeTests"]);
    expect(simulator.received("notifications/cancelled")).toEqual([]);
  });

  it("goes to the next child when the one ahead is lost with its own", async () => {
    const { time, simulator, bridges, agent, build } = await duringBuild();
    const next = agent.start("RunAllTests", weather);
    await time.advance(1 * seconds);
    bridges[0].child.kill("SIGKILL");
    simulator.releaseBuilds();

    expect((await time.finish(build.outcome)).message).toMatch(/killed by SIGKILL/);
    expect((await time.finish(next.outcome)).structuredContent.counts.passed).toBe(2);
    expect(toolsOf(simulator.calls())).toEqual(["BuildProject", "GetBuildLog", "RunAllTests"]);
  });

  it("fails with the rest of the line when Xcode stays away", async () => {
    const { time, agent, xcode } = await duringBuild();
    const line = [1, 2, 3].map(() => agent.start("RunAllTests", weather).outcome);
    await time.advance(1 * seconds);
    xcode.quit();

    const { value, took } = await time.timed(Promise.all(line));
    expect(value.map(textOf)).toEqual(line.map(() => expect.stringMatching(/not running/)));
    expect(took).toBeLessThan(48 * seconds);
  });
});

describe.each(["ignored", "unanswered", "honoured"])(
  "when a cancellation is %s",
  (cancellation) => {
    /** When the call after a cancelled one is sent, in seconds from the start of that one. */
    async function nextStartAfter(tool: string) {
      const { time, simulator, a, b } = await serveSharedWorktree({
        cancellation,
        buildMs: 60 * seconds,
      });
      const cancelled = a.start(tool);
      await time.advance(5 * seconds);
      cancelled.cancel();
      const result = await b.call("RunAllTests");
      expect(result.isError).toBeUndefined();
      const [first, second] = simulator.calls().filter(({ tool }) => /^(Build|Run)/.test(tool));
      return (second.at - first.at) / seconds;
    }

    it("a test run keeps its turn until it ends", async () => {
      expect(await nextStartAfter("RunAllTests")).toBe(60);
    });

    it("a build keeps its turn for as long as Xcode goes on with it", async () => {
      const endsAt = cancellation === "honoured" ? 5 : 60;
      expect(await nextStartAfter("BuildProject")).toSatisfy(
        (at) => at >= endsAt && at <= endsAt + 1,
      );
    });
  },
);

it.each([1, 9.9])("drops a queued call whose agent's process ends after %d s", async (at) => {
  const { time, simulator, a, b } = await serveSharedWorktree();
  a.start("BuildProject");
  await time.advance(0);
  const { outcome } = b.start("RunAllTests");
  await time.advance(at * seconds);
  b.process.hasEnded = true;

  const { value, took } = await time.timed(outcome);
  expect(value.message).toMatch(/has ended, so it was not sent/);
  expect(took).toBeLessThanOrEqual(1 * seconds);
  await time.advance(30 * seconds);
  expect(simulator.calls("RunAllTests")).toEqual([]);
});

it("drops a dead agent's call from the queue of --serial too", async () => {
  const { time, simulator, a, b } = await serveSharedWorktree({}, { policy: { serial: true } });
  a.start("BuildProject");
  await time.advance(0);
  const { outcome } = b.start("StopProject");
  await time.advance(2 * seconds);
  b.process.hasEnded = true;
  expect((await time.finish(outcome)).message).toMatch(/has ended, so it was not sent/);
  expect(simulator.calls("StopProject")).toEqual([]);
});

it("drops the call of an agent that dies while Xcode is being relaunched", async () => {
  const { time, simulator, xcode, app, open, login, a } = await serveSharedWorktree(
    {},
    { list: "window" },
  );
  xcode.quit();
  await time.advance(2 * seconds);
  const { outcome } = a.start("RunAllTests", { workspaceIdentifier: login.path });
  await time.advance(1 * seconds);
  a.process.hasEnded = true;
  open(app);
  await time.finish(outcome);
  expect(simulator.calls("RunAllTests")).toEqual([]);
});

it("queues DeviceInteractionInstallAndRun behind another's build", async () => {
  const { time, simulator, a, b } = await serveSharedWorktree();
  await b.call("DeviceInteractionStartWorkspaceSession", { sessionIdentifier: "key" });
  a.start("BuildProject");
  await time.advance(0);
  b.start("DeviceInteractionInstallAndRun", { interactionSessionKey: "key" });
  await time.advance(9 * seconds);
  expect(simulator.calls("DeviceInteractionInstallAndRun")).toEqual([]);
  await time.advance(2 * seconds);
  expect(simulator.calls("DeviceInteractionInstallAndRun")).toHaveLength(1);
});

it.each([
  ["ArchiveProject", 1],
  ["GetBuildAndRun", 1],
  ["XcodeListBreakpoints", 2],
])("sends two calls of the unknown tool %s, %i at a time", async (name, together) => {
  const inputSchema = { type: "object", properties: { tabIdentifier: { type: "string" } } };
  const { time, server, agent } = await serveScript({
    initialize: () => greeting("xcode-tools"),
    "tools/list": () => ({ tools: [tool(name, { inputSchema })] }),
    "tools/call": () => {},
  });
  agent.start(name, weather);
  agent.start(name, weather);
  await time.advance(1 * seconds);
  expect(server.received("tools/call")).toHaveLength(together);
});

describe("refreshing a file's issues", () => {
  const refresh = (agent, tab = weather, filePath = contentView) =>
    agent.start("XcodeRefreshCodeIssuesInFile", { ...tab, filePath }).outcome;

  it("runs one at a time on a tab, beside builds and other tabs", async () => {
    const { time, simulator, agent } = await duringBuild();
    const burst = [1, 2, 3, 4, 5].flatMap(() => [refresh(agent), refresh(agent, weatherAgain)]);
    await time.advance(0);
    expect(simulator.running("XcodeRefreshCodeIssuesInFile")).toHaveLength(2);

    const results = await time.finish(Promise.all(burst));
    expect(results.filter((result) => result.structuredContent.success)).toHaveLength(10);
    expect(simulator.calls("XcodeRefreshCodeIssuesInFile")).toHaveLength(10);
  });

  it.each([
    { refreshFailures: 2, attempts: 3, answer: /"success":true/ },
    { refreshFailures: 99, attempts: 5, answer: /DiagnosticError error 5/ },
    { refreshFailures: 0, attempts: 1, answer: /File not found/, file: "Missing.swift" },
  ])("is tried $attempts times to get $answer", async ({ refreshFailures, file, ...expected }) => {
    const { time, simulator, agent } = await serveApprovedXcode({ refreshFailures });
    expect(textOf(await time.finish(refresh(agent, weather, file)))).toMatch(expected.answer);
    expect(toolsOf(simulator.calls())).toHaveLength(expected.attempts);
  });
});

it("sends one call of any kind at a time with --serial, and still answers health checks", async () => {
  const { time, simulator, service, agent } = await duringBuild({}, { serial: true });
  const calls = [agent.start("GetBuildLog", weather), agent.start("BuildProject", notes)];
  await time.advance(5 * seconds);
  expect((await service.health()).name).toBe("ready");
  expect(toolsOf(simulator.calls())).toEqual(["BuildProject"]);

  simulator.releaseBuilds();
  await time.finish(Promise.all(calls.map(({ outcome }) => outcome)));
  expect(toolsOf(simulator.calls())).toEqual(["BuildProject", "GetBuildLog", "BuildProject"]);
});
