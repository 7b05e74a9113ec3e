import { mkdirSync, readdirSync, readFileSync, statSync, truncateSync } from "node:fs";
import { utimesSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, it } from "vitest";
import { minutes } from "../../stdio/support/time.ts";
import { textOf } from "../../support/clients.ts";
import { scratchFolder } from "../../support/simulator.ts";
import { serveScriptedXcode } from "../scripted.ts";
import { serveProject } from "./support.ts";

/** Checks that both copies agree and fit. The client has checked the schema. */
function shortContentOf(result) {
  expect(textOf(result)).toBe(JSON.stringify(JSON.parse(textOf(result))));
  expect(result.structuredContent).toEqual(JSON.parse(textOf(result)));
  expect(textOf(result).length).toBeLessThanOrEqual(16_000);
  return JSON.parse(textOf(result));
}

const fileOf = ({ note }) => /The whole result is in (.*)$/.exec(note)[1];
const wholeOf = (content) => JSON.parse(readFileSync(fileOf(content), "utf8"));
const issuesOf = (log) => log.buildLogEntries.flatMap((entry) => entry.emittedIssues);

it.each(["26.3-rc", "26.6", "27.2"])("fits a build with 500 errors on %s", async (profile) => {
  const { call, project } = await serveProject({ profile });
  project.breakCode({ errors: 500 });
  const build = shortContentOf(await call("BuildProject"));
  const { errors } = wholeOf(build);

  expect(Object.keys(build).slice(0, 2)).toEqual(["buildResult", "note"]);
  expect(build.errors.length).toBeGreaterThan(50);
  expect(build.errors).toEqual(errors.slice(0, build.errors.length));
  expect(build.note).toContain(`Left out: ${500 - build.errors.length} of 500 errors.`);
  expect(errors).toHaveLength(500);
});

it("folds a log's repeated warning, and puts its error first", async () => {
  const { call, project } = await serveProject();
  project.addWarnings(95);
  project.write("Weather/Zoo.swift", '#warning("Unused")\n#error("No such module")\n');
  await call("BuildProject");
  const log = shortContentOf(await call("GetBuildLog", { severity: "warning" }));

  const [error, repeated, ...others] = issuesOf(log);
  expect(error.message).toBe("No such module");
  expect(repeated).toMatchObject({ severity: "warning", repeats: 95 });
  expect(repeated.places).toContain(join(project.folder, "Weather/Legacy1.swift:1"));
  expect(others.map(({ message }) => message)).toContain("Unused");
  expect(log).toMatchObject({ totalFound: wholeOf(log).totalFound, truncated: false });
  expect(issuesOf(wholeOf(log))).toHaveLength(95 + 1 + others.length);
});

it("groups 150 warnings that differ in the names they quote, the commonest first", async () => {
  const { call, project } = await serveProject({ profile: "27.0" });
  const kinds = [
    (n) => `Variable 'value${n}' was never mutated; consider changing to 'let' constant`,
    (n) => `Capture of 'model${n}' with non-Sendable type in a '@Sendable' closure`,
    () => "'onChange(of:perform:)' was deprecated in iOS 17.0",
  ];
  for (let n = 100; n < 250; n++) {
    const message = n < 104 ? `Oddity ${n}` : kinds[n % 3](n);
    project.write(`Weather/View${n}.swift`, `#warning("${message}")`);
  }
  await call("BuildProject");
  const result = await call("GetBuildLog", { severity: "warning" });
  const issues = issuesOf(shortContentOf(result));

  expect(textOf(result).length).toBeLessThanOrEqual(4_000);
  expect(issues.map(({ repeats = 1 }) => repeats)).toEqual([32, 32, 32, 1, 1, 1, 1]);
});

describe("402 tests", () => {
  const failure = (n) => `Suite${n}.swift:2: Expectation failed: ${"a long value ".repeat(40)}${n}`;

  async function serveTests(failing = 0, policy = {}) {
    const served = await serveProject({ profile: "27.0" }, policy);
    for (let suite = 0; suite < 40; suite++) {
      const tests = Array.from({ length: 10 }, (_, n) => {
        const body = n === 0 && suite < failing ? `XCTFail("${failure(suite)}")` : "";
        return `func testThatTheForecastIsShown${n}() { ${body} }`;
      });
      const lines = [`class Forecast${suite}Tests {`, ...tests];
      served.project.write(`WeatherTests/Suite${suite}.swift`, lines.join("\n"));
    }
    return served;
  }

  it("that pass give their counts, and where the rest is", async () => {
    const result = await (await serveTests()).call("RunAllTests");
    const run = shortContentOf(result);
    expect(textOf(result).length).toBeLessThanOrEqual(1_500);
    expect(Object.keys(run).slice(0, 4)).toEqual(["summary", "counts", "totalResults", "note"]);
    expect(run).toMatchObject({ counts: { passed: 402 }, truncated: true, results: [] });
    expect(run.note).toMatch(/^Left out: the passed tests\./);
    expect(wholeOf(run).results).toHaveLength(100);
  });

  it("of which 3 fail give each failure whole", async () => {
    const result = await (await serveTests(3)).call("RunAllTests");
    expect(textOf(result).length).toBeLessThanOrEqual(4_000);
    const { results } = shortContentOf(result);
    expect(results.map(({ errorMessages }) => errorMessages)).toEqual(
      [0, 1, 2].map((n) => [failure(n)]),
    );
  });

  it("are listed as every suite with its count, and a suite can be run", async () => {
    const { call } = await serveTests();
    const result = await call("GetTestList");
    const { suites, counts, note } = shortContentOf(result);
    expect(textOf(result).length).toBeLessThanOrEqual(4_000);
    expect(Object.keys(suites.WeatherTests)).toHaveLength(41);
    expect(suites.WeatherTests).toMatchObject({ Forecast9Tests: 10, WeatherTests: 2 });
    expect([counts.total, note]).toEqual([402, expect.stringMatching(/counts the tests.*grep/)]);

    const tests = [{ targetName: "WeatherTests", testIdentifier: "Forecast9Tests" }];
    expect((await call("RunSomeTests", { tests })).structuredContent.counts.passed).toBe(10);
  });

  it("keep their names with fullResults", async () => {
    const { call } = await serveTests(0, { fullResults: true });
    expect((await call("GetTestList")).structuredContent.tests).toHaveLength(100);
    expect((await call("RunAllTests")).structuredContent.results).toHaveLength(100);
  });
});

it.each([
  ["another layout", "A Suite/test0()\n".repeat(300)],
  ["another workspace's tests", "TEST_TARGET: B\nTEST_IDENTIFIER: Other/test()\n".repeat(300)],
])("counts only the listed tests when the file has %s", async (_title, text) => {
  const fullTestListPath = join(scratchFolder(), "list.txt");
  writeFileSync(fullTestListPath, text);
  const tests = Array.from({ length: 100 }, (_, n) => ({
    targetName: "A",
    identifier: `Suite/test${n}()`,
  }));
  const GetTestList = () => ({ tests, totalTests: 300, fullTestListPath });
  const { agent } = await serveScriptedXcode({ GetTestList });
  expect(
    (await agent.call("GetTestList", { tabIdentifier: "windowtab1" })).structuredContent,
  ).toMatchObject({
    suites: { A: { Suite: 100 } },
    note: expect.stringContaining("only the first 100 tests"),
  });
});

it("keeps every item of a result that fits, and writes no file", async () => {
  const { call, project, service } = await serveProject();
  project.breakCode({ errors: 20, message: "The same again" });
  const build = shortContentOf(await call("BuildProject"));

  expect(Object.keys(build)[0]).toBe("buildResult");
  expect(build.errors).toHaveLength(20);
  expect(readdirSync(service.home)).not.toContain("results");
});

it("never shortens a file's contents or a search", async () => {
  const { call, project } = await serveProject();
  project.write("Weather/Long.swift", `// ${"needle ".repeat(40)}\n`.repeat(200));
  const read = await call("XcodeRead", { filePath: "Weather/Long.swift" });
  const found = await call("XcodeGrep", { pattern: "needle", outputMode: "content" });

  expect(textOf(read).match(/needle/g)).toHaveLength(8_000);
  expect(textOf(found).length).toBeGreaterThan(16_000);
});

it("shortens nothing with fullResults", async () => {
  const { call, project } = await serveProject({}, { fullResults: true });
  project.breakCode({ errors: 500 });
  expect((await call("BuildProject")).structuredContent.errors).toHaveLength(500);
});

it("cuts a long error, and keeps it an error", async () => {
  const { call } = await serveProject();
  const testIdentifier = "Long".repeat(10_000);
  const result = await call("RunSomeTests", { tests: [{ targetName: "A", testIdentifier }] });
  const { text } = result.content[0];

  expect(result.isError).toBe(true);
  expect(text.length).toBeLessThan(16_000);
  expect(text).toMatch(/^Test 'LongLong.*…\nLeft out: \d+ characters\./);
  expect(readFileSync(fileOf({ note: text }), "utf8")).toContain(testIdentifier);
});

describe("the files", () => {
  async function serveBroken() {
    const served = await serveProject();
    served.project.breakCode({ errors: 200 });
    const folder = join(served.service.home, "results");
    const build = async () => (await served.call("BuildProject")).structuredContent;
    function addFile(name: string, writtenAt: number | Date, bytes = 0) {
      mkdirSync(folder, { recursive: true });
      writeFileSync(join(folder, name), "");
      truncateSync(join(folder, name), bytes);
      utimesSync(join(folder, name), writtenAt, writtenAt);
    }
    return { ...served, folder, build, addFile, names: () => readdirSync(folder) };
  }

  it("are private", async () => {
    const file = fileOf(await (await serveBroken()).build());
    expect([file, dirname(file)].map((path) => statSync(path).mode & 0o777)).toEqual([
      0o600, 0o700,
    ]);
  });

  it("are at most 100, and the oldest go", async () => {
    const { build, addFile, names } = await serveBroken();
    for (let number = 1; number <= 100; number++) addFile(`file${number}`, number);
    expect(wholeOf(await build()).errors).toHaveLength(200);
    expect(names()).toHaveLength(100);
    expect(names()).not.toContain("file1");
  });

  it("take at most 64 MiB", async () => {
    const { build, addFile, names } = await serveBroken();
    addFile("older", 1, 40e6);
    addFile("newer", 2, 40e6);
    await build();
    expect(names().sort()).toEqual([expect.stringMatching(/^BuildProject-/), "newer"]);
  });

  it("go after a day, with no further call", async () => {
    const { time, addFile, names } = await serveBroken();
    addFile("yesterday", new Date(time.now() - 23.5 * 60 * minutes));
    addFile("today", new Date(time.now()));
    await time.advance(61 * minutes);
    expect(names()).toEqual(["today"]);
  });

  it("must be written before anything is left out", async () => {
    const { build, folder, time } = await serveBroken();
    writeFileSync(folder, "in the way");
    expect((await build()).errors).toHaveLength(200);
    expect(time.log()).toContain("Cannot store a result");
  });
});
