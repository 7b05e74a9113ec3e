import { describe, expect, it } from "vitest";
import { seconds } from "../../stdio/support/time.ts";
import { textOf } from "../../support/clients.ts";
import { serveSharedWorktree, toolLists } from "../worktrees.ts";
import { install, startSession } from "./support.ts";

const launch = async (agent) =>
  (await agent.call("RunProject")).structuredContent.processIdentifier;
const consoleOf = async (agent) => textOf(await agent.call("GetConsoleOutput"));
const debug = (agent) => agent.call("InvokeDebuggerCommand", { command: "bt" });

describe.each(toolLists)("with the %s's tools", (list) => {
  const serveBoth = () => serveSharedWorktree({}, { list });

  it("gives each agent the console of its own last launch", async () => {
    const { simulator, a, b } = await serveBoth();
    const pid = await launch(b);
    expect(await consoleOf(a)).toMatch(/latest launch .* B \(shop-login\)'s RunProject/);
    await install(a, await startSession(a));
    const installed = simulator.launches().at(-1).pid;
    expect(await consoleOf(b)).toContain(`as ${pid}`);
    const later = await launch(b);
    expect(await consoleOf(a)).toContain(`as ${installed}`);
    expect(await consoleOf(b)).toContain(`as ${later}`);
  });

  it("lets only its own agent stop a test run", async () => {
    const { time, a, b } = await serveBoth();
    const run = b.start("RunAllTests");
    await time.advance(2 * seconds);
    expect(textOf(await a.call("StopProject"))).toMatch(/B \(shop-login\)'s RunAllTests/);
    expect((await time.finish(run.outcome)).structuredContent.counts.failed).toBe(0);

    await launch(a);
    const next = b.start("RunAllTests");
    await time.advance(2 * seconds);
    await b.call("StopProject");
    expect(textOf(await time.finish(next.outcome))).toMatch(/stopped before it finished/);
  });

  it("stops and debugs the caller's app or the user's, and no other", async () => {
    const { simulator, login, a, b } = await serveBoth();
    await launch(a);
    const pid = await launch(b);
    for (const result of [await a.call("StopProject"), await debug(a)]) {
      expect(textOf(result)).toMatch(/not sent.*B \(shop-login\)'s RunProject/);
    }
    expect((await debug(b)).structuredContent.processIdentifier).toBe(pid);
    expect((await b.call("StopProject")).structuredContent.processIdentifier).toBe(pid);
    expect(textOf(await a.call("StopProject"))).toMatch(/Nothing is running/);

    const users = simulator.runApp(login.path);
    expect((await debug(a)).structuredContent.processIdentifier).toBe(users);
    expect((await a.call("StopProject")).structuredContent.processIdentifier).toBe(users);
  });
});

it("leaves an app its agent's when that call was cancelled, or another's build failed", async () => {
  const { time, login, a, b } = await serveSharedWorktree();
  const run = b.start("RunProject");
  await time.advance(2 * seconds);
  run.cancel();
  await time.advance(10 * seconds);
  login.breakCode();
  await a.call("RunProject");
  expect(textOf(await a.call("StopProject"))).toMatch(/B \(shop-login\)'s RunProject/);
});

it("lets an agent debug its app during another's build, but not stop that build", async () => {
  const { time, a, b } = await serveSharedWorktree();
  const pid = await launch(a);
  b.start("BuildProject");
  await time.advance(2 * seconds);
  expect((await debug(a)).structuredContent.processIdentifier).toBe(pid);
  expect(textOf(await a.call("StopProject"))).toMatch(/B \(shop-login\)'s BuildProject/);
});

it("forgets the launches from before Xcode was relaunched", async () => {
  const { time, simulator, xcode, open, app, login, a, b } = await serveSharedWorktree();
  for (const agent of [a, b]) await launch(agent);
  xcode.quit();
  await time.advance(2 * seconds);
  open(app);
  expect(textOf(await a.call("StopProject"))).toMatch(/Nothing is running/);
  const users = simulator.runApp(login.path);
  expect(await consoleOf(a)).toContain(`as ${users}`);
});

it("keeps an agent from another's app during its own test run too", async () => {
  const { time, simulator, a, b } = await serveSharedWorktree();
  await b.call("RunProject", { destination: "iPhone Air" });
  a.start("RunAllTests");
  await time.advance(2 * seconds);
  for (const tool of ["GetConsoleOutput", "StopProject"]) {
    expect(textOf(await a.call(tool))).toMatch(/B \(shop-login\)'s RunProject/);
  }
  expect(simulator.launches()).toMatchObject([{ isRunning: true }]);
});
