/** While macOS asks about a folder, every read in it blocks. */
import fs from "node:fs/promises";
import { join } from "node:path";
import { expect, it, onTestFinished, vi } from "vitest";
import { minutes, seconds } from "../stdio/support/time.ts";
import { textOf } from "../support/clients.ts";
import { scratchFolder } from "../support/simulator.ts";
import { makeMac } from "./mac.ts";
import { folderOf, serveWorktrees } from "./worktrees.ts";

const everyRead = ["stat", "realpath", "readdir", "readFile"];

/** `reads` has the path of each read that has blocked. */
function prompt(folders: string[], operations = everyRead) {
  let allow;
  const allowed = new Promise((resolve) => (allow = resolve));
  const reads: string[] = [];
  for (const name of operations) {
    const real = fs[name];
    vi.spyOn(fs, name).mockImplementation(async (path, ...rest) => {
      if (folders.some((folder) => `${path}/`.startsWith(`${folder}/`))) {
        reads.push(path);
        await allowed;
      }
      return real(path, ...rest);
    });
  }
  onTestFinished(allow);
  return { allow, reads };
}

async function withProjectsIn(names: string[], operations = everyRead) {
  const served = await serveWorktrees({}, { windows: ["login"] });
  const home = scratchFolder();
  vi.stubEnv("HOME", home);
  const projects = names.map((name) => served.simulator.addProject(join(home, name)));
  for (const { path } of projects) served.xcode.openWindow(path);
  const folders = names.map((name) => join(home, name.split("/")[0]));
  const agents = [];
  for (const project of projects) agents.push(await served.agentIn(project.folder));
  return { ...served, home, agents, ...prompt(folders, operations) };
}

it.each([[everyRead], [["readdir", "readFile"]]])(
  "a caller hears which folder, and works once it is allowed, when %j block",
  async (operations) => {
    const { time, service, home, agents, allow, reads } = await withProjectsIn(
      ["Documents/one", "Documents/two"],
      operations,
    );
    for (const agent of [...agents, ...agents, ...agents]) {
      const { value, took } = await time.timed(agent.start("BuildProject").outcome);
      expect(textOf(value)).toContain(`macOS is asking whether node may read ${home}/Documents,`);
      expect(textOf(value)).toContain("Privacy & Security");
      expect(took).toBeLessThan(5 * seconds);
    }
    expect(reads).toHaveLength(1);
    expect((await service.health()).name).toBe("waiting-for-approval");
    expect(service.status().xcodes[0].state.cause).toContain(`${home}/Documents`);

    allow();
    await time.advance(1);
    for (const agent of agents) expect((await agent.call("BuildProject")).isError).toBeUndefined();
    expect((await service.health()).name).toBe("ready");
  },
);

it("an agent elsewhere is not held up, however many folders macOS asks about", async () => {
  const names = ["Documents/a", "Desktop/b", "Downloads/c"];
  const { time, login, agentIn, agents, reads } = await withProjectsIn(names);
  const calls = agents.flatMap((agent) => [1, 2, 3].map(() => agent.start("XcodeGlob").outcome));
  for (const refusal of await time.finish(Promise.all(calls))) {
    expect(textOf(refusal)).toMatch(/macOS is asking/);
  }

  const other = await agentIn(folderOf(login));
  const write = other.start("XcodeWrite", { filePath: "Shop/A.swift", content: "" });
  const { value, took } = await time.timed(write.outcome);
  expect([value.isError, took]).toEqual([undefined, 0]);
  expect(reads).toHaveLength(2);
});

it("any other folder that blocks takes one thread, and is named to its caller alone", async () => {
  const { time, service, login, cart, agentIn } = await serveWorktrees();
  const [stuck, other] = [await agentIn(folderOf(cart)), await agentIn(folderOf(login))];
  await other.call("XcodeGlob");
  const { reads } = prompt([folderOf(cart)]);
  const calls = [1, 2, 3, 4, 5].map(() => stuck.start("XcodeGlob").outcome);
  for (const refusal of await time.finish(Promise.all(calls))) {
    expect(textOf(refusal)).toContain(`A read of ${folderOf(cart)} has not ended`);
  }
  expect(reads).toHaveLength(1);
  expect((await other.call("BuildProject")).isError).toBeUndefined();
  expect(service.explanation()).toMatch(/^A read of a project's folder/);
});

it("an Xcode in such a folder is not said to be closed", async () => {
  const mac = await makeMac();
  const { path } = mac.open(undefined, 1 * minutes);
  const { allow } = prompt([path]);
  const service = await mac.serve();
  await mac.time.advance(5 * seconds);
  expect(service.explanation()).toMatch(/macOS may be asking/);
  allow();
  await service.until("ready");
  expect(mac.time.now()).toBeLessThan(15 * seconds);
});
