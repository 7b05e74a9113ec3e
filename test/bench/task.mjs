/** Plays an agent's task against the simulator, directly and through the service, and counts the characters it reads. */
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { sampleProjects, writeWithFolders } from "../fixtures/simulator/mac/template.mjs";
import { toFlags } from "../fixtures/simulator/options.mjs";
import { folderState } from "../fixtures/simulator/state.mjs";
import { inRepository, startService } from "../support/service.mjs";

const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

const warnings = [
  () =>
    "'onChange(of:perform:)' was deprecated in iOS 17.0: Use `onChange` with a two or zero parameter action closure instead.",
  (n) => `Variable 'forecast${n}' was never mutated; consider changing to 'let' constant`,
  (n) => `Capture of 'model${n}' with non-Sendable type 'ForecastModel' in a '@Sendable' closure`,
];
const warning = (n) =>
  n % 25 === 0 ? `Result of call number ${n} to 'reload()' is unused` : warnings[n % 3](n);

/** Suites of ten, beside the sample's own two tests. The first test of each of the first `failing` fails. */
const writeTests = (write, count, failing, message = "") =>
  times(count / 10, (suite) => {
    const file = `WeatherTests/Forecast${suite}Tests.swift`;
    const failure = `${file}:2: XCTAssertEqual failed: (21.5) is not equal to (${suite}.0)${message}`;
    const body = (n) => (n === 0 && suite < failing ? `XCTFail("${failure}")` : "");
    const tests = times(10, (n) => `func testShowsTheHourlyTemperature${n}() { ${body(n)} }`);
    write(file, [`final class Forecast${suite}Tests: XCTestCase {`, ...tests, "}"]);
  });

const filePath = "Weather/Store.swift";
const source = times(80, (n) => `    let temperature${n} = forecast.hour(${n})`);

/** Each gets `write` for the project's files, and `call`, which gives a result's content. */
export const tasks = {
  async "Mend a build, then 3 of 402 tests"(write, call) {
    write(filePath, [...source, ...times(2, (n) => `#error("Cannot find 'store${n}' in scope")`)]);
    times(50, (file) =>
      write(
        `Weather/Features/Forecast${file}View.swift`,
        times(3, (n) => `#warning("${warning(file * 3 + n)}")`),
      ),
    );
    writeTests(write, 400, 3);

    await call("XcodeRead", { filePath });
    await call("BuildProject");
    await call("GetBuildLog");
    await call("XcodeWrite", { filePath, content: source.join("\n") });
    await call("BuildProject");
    await call("GetBuildLog", { severity: "warning" });
    await call("GetTestList");
    const failed = (await call("RunAllTests")).results.filter(({ state }) => state === "Failed");
    writeTests(write, 400, 0);
    const tests = failed.map(({ targetName, identifier }) => ({
      targetName,
      testIdentifier: identifier,
    }));
    const again = await call("RunSomeTests", { tests });
    const all = await call("RunAllTests");
    if (again.counts.passed !== 3 || all.counts.passed !== 402) throw new Error("The task failed");
  },
  async "List and run 5,000 tests, of which 12 fail"(write, call) {
    writeTests(write, 5_000, 12);
    await call("GetTestList");
    await call("RunAllTests");
  },
  async "Build with 500 different errors"(write, call) {
    write(
      filePath,
      times(500, (n) => `#error("Cannot find 'value${n}' in scope")`),
    );
    await call("BuildProject");
  },
  async "Build with 500 errors from 5 renamed types"(write, call) {
    write(
      filePath,
      times(500, (n) => `#error("Cannot find type 'Model${n % 5}' in scope")`),
    );
    await call("BuildProject");
  },
  async "Run a test that fails with 1 MB"(write, call) {
    writeTests(write, 10, 1, " in a snapshot".repeat(72_000));
    await call("RunAllTests");
  },
};

/** A client shows its model this much of a tool, and one of a result's two copies. */
const lengthOfList = (tools) =>
  JSON.stringify(
    tools.map(({ name, description, inputSchema }) => ({ name, description, inputSchema })),
  ).length;

/** `query` is for the service's URL. With none, the client starts the simulator itself. */
async function play(task, toolList, query) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "xcode-")));
  const state = folderState(folder);
  state.update((mac) => void (mac.approvedAt = Date.now()));
  const path = sampleProjects(state.disk()).weather;
  const flags = toFlags({ profile: "27-headless", state: folder, buildMs: 10, toolList });
  const args = [inRepository("test/fixtures/simulator/main.mjs"), ...flags];
  const isDirect = query === undefined;
  const service = !isDirect && (await startService(["--port=0", "--", process.execPath, ...args]));
  const client = new Client({ name: "benchmark", version: "1" });
  try {
    await client.connect(
      isDirect
        ? new StdioClientTransport({ command: process.execPath, args })
        : new StreamableHTTPClientTransport(new URL(`/mcp${query}`, service.url)),
    );
    const list =
      lengthOfList((await client.listTools()).tools) + (client.getInstructions()?.length ?? 0);
    const opened =
      isDirect && (await client.callTool({ name: "XcodeOpenWorkspace", arguments: { path } }));
    const workspaceIdentifier = opened ? opened.structuredContent.workspaceIdentifier : path;

    const steps = [];
    async function call(name, own) {
      const result = await client.callTool({ name, arguments: { workspaceIdentifier, ...own } });
      if (result.isError) throw new Error(result.content[0].text);
      steps.push([name, result.content[0].text.length]);
      return result.structuredContent;
    }
    await task(
      (file, lines) => writeWithFolders(join(dirname(path), file), lines.join("\n")),
      call,
    );
    return { list, steps, results: steps.reduce((sum, [, length]) => sum + length, 0) };
  } finally {
    await client.close();
    if (service) await service.stop();
    rmSync(folder, { recursive: true, force: true });
  }
}

/** `toolList` is a file with the real `tools/list` of Xcode 27's server, or "" for the simulator's. */
export const compareTask = async (task, toolList) => ({
  direct: await play(task, toolList),
  core: await play(task, toolList, "?tools=core"),
});
