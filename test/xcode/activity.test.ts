/** What the status and an agent's progress say of calls in Xcode: where they go, and what they wait for. */
import { expect, it } from "vitest";
import { seconds } from "../stdio/support/time.ts";
import { serveSharedWorktree } from "./worktrees.ts";

const read = { filePath: "Shop/ContentView.swift" };

it("gives each call's Xcode, workspace and selection, even while it waits", async () => {
  const { time, service, xcode, login, folder, agentIn, a, b } = await serveSharedWorktree(
    {},
    { list: "window" },
  );
  const c = await agentIn(folder, "C");
  await b.call("XcodeSwitchScheme", { schemeName: "Watch" });
  for (const agent of [a, b, c]) {
    agent.start("BuildProject");
    await time.advance(1 * seconds);
  }

  const { active, clients } = service.status();
  const blocker = { id: active[0].id };
  expect(active).toMatchObject([
    { folder, workspace: login.path, scheme: "Shop", destination: "iPhone 17 Pro" },
    { workspace: login.path, scheme: "Watch", blocker },
    { workspace: login.path, scheme: "Shop", blocker },
  ]);
  expect(active[0].xcode).toEqual({ path: xcode.path, version: "27.0", pid: xcode.pid });
  expect(clients.find(({ name }) => name.startsWith("B"))).toMatchObject({
    folder,
    scheme: "Watch",
  });
});

it("points past a finished blocker to the next", async () => {
  const { time, service, a, b } = await serveSharedWorktree();
  for (const agent of [a, b, a]) agent.start("BuildProject");
  await time.advance(15 * seconds);
  const [running, waiting] = service.status().active;
  expect([running.blocker, waiting.blocker.id]).toEqual([undefined, running.id]);
});

it("goes on naming a build that was cancelled, until Xcode has finished it", async () => {
  const { time, service, a, b } = await serveSharedWorktree({ buildMs: 100 * seconds });
  const build = a.start("BuildProject");
  await time.advance(5 * seconds);
  build.cancel();
  b.start("BuildProject");
  await time.advance(5 * seconds);
  expect(service.status().active).toMatchObject([{ blocker: { outcome: "cancelled" } }]);

  await time.advance(100 * seconds);
  expect(service.status().active.map(({ blocker }) => blocker)).toEqual([undefined]);
});

it("lists a cancelled test run for as long as Xcode works on it, though nobody waits", async () => {
  const { time, service, a } = await serveSharedWorktree({ buildMs: 100 * seconds });
  const run = a.start("RunAllTests");
  await time.advance(5 * seconds);
  run.cancel();
  await time.advance(60 * seconds);
  expect(service.status().unfinished).toMatchObject([
    { name: "RunAllTests", outcome: "cancelled" },
  ]);
  await time.advance(200 * seconds);
  expect(service.status().unfinished).toEqual([]);
});

it.each([
  ["serial", true],
  ["concurrent", false],
])("tells whether a %s Xcode holds a read up behind a build", async (calls, isHeld) => {
  const { time, service, a, b } = await serveSharedWorktree({ calls, buildMs: 100 * seconds });
  a.start("BuildProject");
  await time.advance(5 * seconds);
  b.start("XcodeRead", { filePath: "Shop/ContentView.swift" });
  await time.advance(5 * seconds);
  const [build, read] = service.status().active;
  expect(read?.blocker?.id).toBe(isHeld ? build.id : undefined);

  await time.advance(100 * seconds);
  const {
    startedAt,
    sentAt,
    heldUntil = sentAt,
    endedAt,
  } = service.status().recent.find(({ name }) => name === "XcodeRead");
  expect([heldUntil - startedAt > 90 * seconds, endedAt - heldUntil < seconds]).toEqual([
    isHeld,
    true,
  ]);
});

it("gives the reason for each way in which a call can fail", async () => {
  const policy = { denyTools: ["XcodeRM"] };
  const { time, service, xcode, login, a } = await serveSharedWorktree(
    {},
    { policy, list: "window" },
  );
  await a.call("XcodeSwitchScheme", { schemeName: "Watch" });
  await a.call("XcodeRead", { filePath: "x".repeat(500) });
  await a.call("XcodeRM", { path: "Shop" });
  await a.call("XcodeRead", { ...read, workspaceIdentifier: "nope" });
  const cancelled = a.start("BuildProject");
  await time.advance(1 * seconds);
  cancelled.cancel();
  await time.advance(20 * seconds);
  a.start("BuildProject");
  await time.advance(1 * seconds);
  xcode.quit();
  await time.advance(5 * seconds);

  const { recent } = service.status();
  expect(recent.map(({ outcome, reason }) => [outcome, reason])).toEqual([
    ["ok", undefined],
    ["tool-error", `${"File not found in project structure: ".padEnd(200, "x")}…`],
    ["error", expect.stringContaining("XcodeRM")],
    ["tool-error", expect.stringMatching(/^The call was not sent\. 'nope'.*Shop\.xcodeproj$/s)],
    ["cancelled", "The client cancelled the request."],
    ["error", expect.stringMatching(/^The server .* before it answered\./)],
  ]);
  expect(recent[1]).toMatchObject({ workspace: login.path, scheme: "Watch" });
});
