/** The commands and the simulators that the service makes, through the built program. */
import { expect, test } from "vitest";
import { launch, startBridge } from "../support/bridge.ts";
import { scratchFolder } from "../support/simulator.ts";
import { makeMac } from "../support/xcodeApp.ts";

async function serve(hasServer = false) {
  const mac = makeMac();
  const project = mac.simulator.addProject("shop-login", { git: "worktree" });
  const xcode = mac.installXcode("Xcode", { profile: "27.0", buildMs: 10, calls: "concurrent" });
  await xcode.launchWith([project.path]);
  if (hasServer) {
    mac.setHeadless(true);
    mac.simulator.approveAgent();
  }
  const service = await startBridge([], { env: mac.env });
  const env = { ...mac.env, HOME: scratchFolder(), TMPDIR: scratchFolder() };
  const run = (...args: string[]) =>
    launch(args, { env, home: service.home, cwd: project.folder }).exited;
  return { ...mac, service, run, port: ["--port", String(service.port)] };
}

test("status and doctor name a worktree's simulator, and uninstall deletes it alone", async () => {
  const { simulator, service, run, port } = await serve();
  const users = simulator.simulators();
  const { stdout } = await run("call", "RunAllTests", ...port);
  const { name, udid } = simulator.simulators().at(-1);
  expect(name).toMatch(/^shop-login: iPhone 17 Pro/);
  expect(stdout).toContain(name);
  expect((await run("status", "--json", ...port)).stdout).toMatch(`"device": "${name}"`);
  expect((await run("doctor", ...port)).stdout).toContain(`${name} (${udid}): Booted, 0.9 GB`);

  await service.stop();
  expect((await run("uninstall")).stdout).toContain(`Deleted the simulator ${name}.`);
  expect(simulator.simulators()).toEqual(users);
});

async function outcomesOfSelftest({ run, port }) {
  const { findings } = JSON.parse(
    (await run("selftest", "--simulators", "--json", ...port)).stdout,
  );
  return findings.filter(({ claim }) => /simulator|session/.test(claim));
}

test.each([false, true])("selftest's assumptions hold; headless server: %s", async (hasServer) => {
  const outcomes = await outcomesOfSelftest(await serve(hasServer));
  expect(outcomes).toMatchObject([{ outcome: "holds" }, { outcome: "holds" }]);
});

test("selftest reports a simctl that makes no simulator", async () => {
  const served = await serve();
  served.simulator.setSimctl({ broken: ["create"] });
  expect((await outcomesOfSelftest(served))[0]).toMatchObject({
    outcome: "differs",
    detail: expect.stringContaining("`simctl create` failed"),
  });
});
