import { expect, it } from "vitest";
import { minutes, seconds } from "../stdio/support/time.ts";
import { textOf } from "../support/clients.ts";
import { serveSharedWorktree } from "./worktrees.ts";

const noWindow = { windows: ["cart"], list: "server" };
const copiesIn = (simulator) => simulator.workspaces().filter(({ isHeadless }) => isHeadless);

async function open(agent, { path }) {
  const { workspaceIdentifier } = (await agent.call("XcodeOpenWorkspace", { path }))
    .structuredContent;
  return { workspaceIdentifier };
}

it("closes a copy when the last agent that uses it does", async () => {
  const { simulator, login, a, b } = await serveSharedWorktree({}, noWindow);
  const [ofA, ofB] = [await open(a, login), await open(b, login)];

  expect((await a.call("XcodeCloseWorkspace", ofA)).structuredContent.message).toMatch(
    /stays open until B/,
  );
  expect((await b.call("BuildProject", ofB)).isError).toBeUndefined();
  await b.call("XcodeCloseWorkspace", ofB);
  expect(copiesIn(simulator)).toEqual([]);
});

it("never closes one under a running, a queued or a cancelled call", async () => {
  const { time, simulator, login, a } = await serveSharedWorktree({}, noWindow);
  const own = await open(a, login);
  const build = a.start("BuildProject", own);
  const tests = a.start("RunAllTests", own);
  await time.advance(1 * seconds);
  const close = a.start("XcodeCloseWorkspace", own);
  await time.advance(11 * seconds);
  tests.cancel();

  await time.finish(close.outcome);
  expect((await build.outcome).isError).toBeUndefined();
  expect(simulator.events("callEnded").filter(({ error }) => error)).toEqual([]);
  expect(copiesIn(simulator)).toEqual([]);
});

it("closes what it opened by itself once its agents have gone, however they went", async () => {
  const { time, simulator, a, b } = await serveSharedWorktree({}, noWindow);
  for (const agent of [a, b]) await agent.call("XcodeGlob");
  await a.client.close();
  await time.advance(1 * minutes);
  expect(copiesIn(simulator)).toHaveLength(1);

  b.process.hasEnded = true;
  await time.advance(5 * seconds);
  expect(copiesIn(simulator)).toEqual([]);
});

it("still closes it after a restart of the service", async () => {
  const { time, simulator, service, serve, folder, a } = await serveSharedWorktree({}, noWindow);
  await a.call("XcodeGlob");
  await service.stop();

  const returned = await (await serve({ home: service.home })).agentIn(folder);
  await returned.call("XcodeGlob");
  await returned.client.close();
  await time.advance(5 * seconds);
  expect(copiesIn(simulator)).toEqual([]);
});

it("keeps it ten minutes for the user's next command", async () => {
  const { time, simulator, service, folder } = await serveSharedWorktree({}, noWindow);
  await service.curl(folder, "XcodeGlob");
  await time.advance(9 * minutes);
  expect(copiesIn(simulator)).toHaveLength(1);
  await time.advance(2 * minutes);
  expect(copiesIn(simulator)).toEqual([]);
});

it("leaves a window open, and a copy that an agent opened and never closed", async () => {
  const { time, simulator, xcode, login, cart, a } = await serveSharedWorktree({}, noWindow);
  await open(a, login);
  const closed = await a.call("XcodeCloseWorkspace", {
    workspaceIdentifier: xcode.identifierOf(cart.path),
  });
  expect(closed.structuredContent.message).toMatch(/window.*stays open/);

  await a.client.close();
  await time.advance(1 * minutes);
  expect(simulator.calls("XcodeCloseWorkspace")).toEqual([]);
});

it("opens the folder's project again after the server has closed it", async () => {
  const { simulator, a } = await serveSharedWorktree({}, noWindow);
  await a.call("XcodeGlob");
  simulator.stopServer();
  expect((await a.call("XcodeGlob")).isError).toBeUndefined();
});

it("closes the copy that a path names, although it has a window too", async () => {
  const { simulator, login, a } = await serveSharedWorktree({}, { list: "server" });
  await open(a, login);
  await a.call("XcodeCloseWorkspace", { workspaceIdentifier: login.path });
  expect(copiesIn(simulator)).toEqual([]);
});

it("closes what it opened for a call that was cancelled meanwhile", async () => {
  const { time, simulator, a } = await serveSharedWorktree(
    { profile: "27-headless", dialogMs: 5 * seconds },
    { windows: [] },
  );
  const glob = a.start("XcodeGlob");
  await time.advance(1 * seconds);
  glob.cancel();
  await time.advance(5 * seconds);
  expect(copiesIn(simulator)).toHaveLength(1);
  await time.advance(2 * minutes);
  expect(copiesIn(simulator)).toEqual([]);
});

it("gives up on opening a project when Xcode never answers, and tries afresh", async () => {
  const { time, simulator, a } = await serveSharedWorktree(
    { profile: "27-headless", dialog: "manual" },
    { windows: [], policy: { callTimeoutSeconds: 20 } },
  );
  const { value, took } = await time.timed(a.start("XcodeGlob").outcome);
  expect(textOf(value)).toMatch(/could not open it.*20 s.*dialog/);
  expect(took).toBeLessThan(25 * seconds);
  simulator.allow();
  expect((await a.call("XcodeGlob")).isError).toBeUndefined();
});
