import * as Effect from "effect/Effect";
import { beforeEach, expect, it } from "vitest";
import * as Observations from "../../src/platform/Observations.ts";
import { serveScriptedXcode, windows } from "./scripted.ts";
import { minutes, seconds } from "../stdio/support/time.ts";
import { makeMac, notes, serveApprovedXcode, serveXcode, weather } from "./mac.ts";

const observations = Effect.runSync(Observations.Observations);
const seen = (topic: string) => observations.snapshot()[topic] ?? [];
beforeEach(() => void Object.assign(observations, Observations.make()));

it("keeps the newest facts of a topic, and counts repeats", () => {
  for (let child = 0; child < 1_000; child++) observations.note("xcodeStates", { child });
  observations.note("xcodeStates", { child: 999 });
  expect(seen("xcodeStates")).toHaveLength(200);
  expect(seen("xcodeStates").slice(-2)).toMatchObject([{ child: 998 }, { child: 999, times: 2 }]);
});

it("shows what Don't Allow did, and to which Xcode", async () => {
  const { time, xcode } = await serveXcode({ dialog: "deny", denied: "exit" });
  await time.advance(1 * minutes);
  const states = seen("xcodeStates").filter(({ state }) => state !== "starting");
  expect(states.slice(0, 2)).toMatchObject([
    { state: "waiting-for-approval", xcode: xcode.path, xcodePid: xcode.pid },
    { state: "backing-off", cause: expect.stringContaining("exited with status") },
  ]);
  expect(states.at(-1).state).toBe("refused");
});

it("shows the headless server's approval being given", async () => {
  const mac = await makeMac({ profile: "27.0" });
  const app = mac.install("Xcode");
  Object.assign(mac.settings, { selected: `${app}/Contents/Developer`, headless: true });
  const service = await mac.serve();
  await service.until("waiting-for-approval");
  const agent = await service.connect();
  await agent.call("XcodeListWorkspaces");
  mac.simulator.approveAgent();
  await agent.call("XcodeListWorkspaces");
  expect(seen("xcodeStates").slice(-2)).toMatchObject([
    { state: "waiting-for-approval" },
    { state: "ready" },
  ]);
});

it.each([
  ["concurrent", true],
  ["serial", false],
])("tells whether an Xcode with %s calls answers during a build", async (calls, answers) => {
  const { agent, time } = await serveApprovedXcode({ calls, buildMs: 10 * seconds });
  const build = agent.start("BuildProject", weather);
  await time.advance(2 * seconds);
  const read = agent.start("XcodeLS", { ...notes, path: "" });
  await time.advance(10 * seconds);
  await Promise.all([build.outcome, read.outcome]);

  const [fact] = seen("builds");
  expect(fact).toMatchObject({ tool: "BuildProject", wasAnswered: true, wasCancelled: false });
  expect(fact.callsSentMeanwhile).toBeGreaterThan(0);
  expect(fact.callsAnsweredMeanwhile > 0).toBe(answers);
});

it.each([
  ["honoured", 0, 1 * seconds],
  ["ignored", 7 * seconds, 9 * seconds],
])("tells when a build ends whose cancellation is %s", async (cancellation, from, to) => {
  const options = { calls: "concurrent", cancellation, buildMs: 10 * seconds };
  const { agent, time } = await serveApprovedXcode(options);
  const build = agent.start("BuildProject", weather);
  await time.advance(2 * seconds);
  build.cancel();
  await time.advance(10 * seconds);

  const [{ endedAfterMillis }] = seen("cancelledBuilds");
  expect(endedAfterMillis).toBeGreaterThan(from);
  expect(endedAfterMillis).toBeLessThan(to);
});

it("notes each change in the list of windows once", async () => {
  const { agent, xcode } = await serveApprovedXcode();
  await agent.call("XcodeListWindows");
  await agent.call("XcodeListWindows");
  xcode.closeWindow(notes.tabIdentifier);
  await agent.call("XcodeListWindows");
  expect(seen("workspaceLists")).toMatchObject([
    { windows: 3 },
    { windows: 2, reusedIdentifiers: 0 },
  ]);
});

it("notices a window's number going to another project", async () => {
  const paths = ["/Shop.xcodeproj", "/Notes.xcodeproj"];
  const { agent } = await serveScriptedXcode({
    XcodeListWindows: () => windows({ windowtab1: paths.shift() }),
  });
  await agent.call("XcodeListWindows");
  await agent.call("XcodeListWindows");
  expect(seen("workspaceLists").map((fact) => fact.reusedIdentifiers)).toEqual([0, 1]);
});
