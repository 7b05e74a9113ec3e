/** How many programs, such as `lsof` and `ps`, the service starts on its macOS code path. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { sampleProjects } from "../fixtures/simulator/mac/template.mjs";
import { connect } from "../load/clients.mjs";
import { scratch, startServer } from "../load/measured.mjs";
import { inRepository } from "../support/service.mjs";
import { median, printTable } from "./report.mjs";
import { approvedXcode, argumentsOf, call } from "./simulator.mjs";

const tools = Object.fromEntries(
  ["XcodeWrite", "XcodeRead", "BuildProject"].map((tool) => [tool, argumentsOf(tool)]),
);
const callsOfEach = 3;
/** Longer than the service goes by one look for a write. */
const pauseMs = 1_100;
const restMinutes = 2;

/** A shell under Xcode's name, with the simulator as its mcpbridge. It ends with our own process. */
async function launchXcode(args) {
  const app = join(fs.realpathSync(scratch), "Xcode.app");
  const executable = join(app, "Contents/MacOS/Xcode");
  const mcpbridge = join(app, "Contents/Developer/usr/bin/mcpbridge");
  for (const path of [executable, mcpbridge]) fs.mkdirSync(dirname(path), { recursive: true });
  fs.symlinkSync("/bin/sh", executable);
  const command = [process.execPath, ...args].map((word) => JSON.stringify(word)).join(" ");
  fs.writeFileSync(mcpbridge, `#!/bin/sh\nexec ${command}\n`, { mode: 0o755 });
  const child = spawn(executable, { stdio: ["pipe", "ignore", "ignore"] });
  await once(child, "spawn");
  return { app, child };
}

export async function countPrograms() {
  const { state, args } = approvedXcode("27.0");
  const xcode = await launchXcode(args);
  const home = fs.mkdtempSync(join(scratch, "home-"));
  const server = await startServer(
    (port) => [inRepository("dist/main.js"), "--port", port, "--xcode", xcode.app],
    { home, nodeOptions: ["--require", inRepository("test/support/asMacOS.cjs")] },
  );
  const before = process.cwd();
  process.chdir(dirname(sampleProjects(state.disk()).weather));

  /** With the token, so that asking costs no program. */
  async function runsDuring(work) {
    const authorization = `Bearer ${fs.readFileSync(join(home, "token"), "utf8").trim()}`;
    async function runs() {
      const url = `http://127.0.0.1:${server.port}/observations`;
      const { programs } = await (await fetch(url, { headers: { authorization } })).json();
      return programs.reduce((sum, each) => sum + each.runs, 0);
    }
    const earlier = await runs();
    await work();
    return (await runs()) - earlier;
  }

  /** The median, since the look for Xcode may fall into any one call. */
  async function countFor(client, beforeCall = () => {}) {
    await call(client, "XcodeWrite", tools.XcodeWrite);
    const medians = [];
    for (const [tool, toolArgs] of Object.entries(tools)) {
      const counts = [];
      while (counts.length < callsOfEach) {
        beforeCall(client);
        await sleep(pauseMs);
        counts.push(await runsDuring(() => call(client, tool, toolArgs)));
      }
      medians.push(median(counts));
    }
    await client.destroy();
    return medians;
  }

  const hangUp = (client) => client.destroy();
  const open = (transport) => connect(transport, server.port);
  printTable(
    ["Programs for one call", ...Object.keys(tools).map((tool) => `\`${tool}\``)],
    [
      ["A session", ...(await countFor(await open("mcp"), hangUp))],
      ["`stdio`", ...(await countFor(await open("stdio")))],
      ["No session, one connection", ...(await countFor(await open("stateless")))],
      [
        "No session, a new connection each time",
        ...(await countFor(await open("stateless"), hangUp)),
      ],
    ],
  );
  const atRest = await runsDuring(() => sleep(restMinutes * 60_000));
  console.log(`At rest: ${atRest / restMinutes} a minute.\n`);

  process.chdir(before);
  await server.stop();
  xcode.child.kill();
}
