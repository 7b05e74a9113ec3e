/** What an agent reads, directly and through the service, and what it costs to shorten a large log. */
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { connect } from "../load/clients.mjs";
import { ourService, startServer } from "../load/measured.mjs";
import { inRepository } from "../support/service.mjs";
import { megabytes, printTable, withSpread } from "./report.mjs";
import { call } from "./simulator.mjs";
import { compareTask, tasks } from "./task.mjs";

const shared = resolve(inRepository("."), process.env.SHARED_DIR ?? "../shared");
const realList = resolve(shared, "xcode/later-tools-lists/27-beta5-headless.json");

const row = (title, direct, ours) => [
  title,
  direct.toLocaleString("en-US"),
  ours.toLocaleString("en-US"),
  (ours / direct).toFixed(2),
];

async function measureTasks() {
  const toolList = existsSync(realList) ? realList : "";
  const rows = [];
  for (const [title, task] of Object.entries(tasks)) {
    const { direct, core } = await compareTask(task, toolList);
    rows.push(row(title, direct.results, core.results));
    if (rows.length > 1) continue;
    rows.push(
      ...direct.steps.map(([name, length], n) => row(`… ${name}`, length, core.steps[n][1])),
    );
    if (!toolList) console.log(`The tool list is not counted, for lack of ${realList}.\n`);
    else {
      rows.push(
        row(
          "… with the tool list, as `core`",
          direct.results + direct.list,
          core.results + core.list,
        ),
      );
    }
  }
  printTable(["Task", "Characters directly", "Through the service", "Ratio"], rows);
}

async function costOfLog(flags) {
  const xcode = [process.execPath, inRepository("test/bench/largeLog.mjs")];
  const server = await startServer(ourService(xcode, flags));
  const client = await connect("mcp", server.port);
  const tabIdentifier = "/Weather.xcodeproj";
  await call(client, "GetBuildLog", { tabIdentifier, pattern: "few" });
  const before = await server.usage();
  await call(client, "GetBuildLog", { tabIdentifier });
  const after = await server.usage();
  client.destroy();
  await server.stop();
  return {
    millis: (after.cpuMicros - before.cpuMicros) / 1e3,
    growth: megabytes(after.peakRss - before.rss),
  };
}

export async function measureResults(rounds) {
  await measureTasks();
  const rows = [];
  for (const [title, flags] of [
    ["Shortened", []],
    ["With `--full-results`", ["--full-results"]],
  ]) {
    const samples = [];
    while (samples.length < rounds) samples.push(await costOfLog(flags));
    rows.push([
      title,
      ...["millis", "growth"].map((key) => withSpread(samples.map((each) => each[key]))),
    ]);
  }
  printTable(["A log of 10 MB, in two copies", "CPU, ms", "Peak memory added, MB"], rows);
}
