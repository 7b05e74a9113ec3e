/** `tools` and `call`, as a script would run them. */
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { launch, type RunningBridge, startBridge } from "../support/bridge.ts";
import { freePort } from "../support/ports.mjs";
import { shareScripted } from "../support/scripted.ts";
import { makeSimulator, originOf } from "../support/simulator.ts";
import { makeMac } from "../support/xcodeApp.ts";
import { startWiki } from "../wikijs/Harness.ts";

const begin = ({ port, home }: RunningBridge, args: string[], env = {}) =>
  launch([...args, "--port", String(port)], { home, env });
const run = (bridge: RunningBridge, ...args: string[]) => begin(bridge, args).exited;

async function startXcode() {
  const simulator = makeSimulator({ profile: "26.6", buildMs: 10 });
  const project = simulator.sample("weather");
  const bridge = await startBridge(["--", ...simulator.command]);
  const tab = `tabIdentifier=${simulator.identifierOf(project.path)}`;
  return { simulator, project, bridge, tab };
}

describe("with Xcode", () => {
  it("lists the tools, shows one's arguments, and suggests the nearest name", async () => {
    const { bridge } = await startXcode();
    const [all, one, misspelt] = await Promise.all([
      run(bridge, "tools"),
      run(bridge, "tools", "RunSomeTests"),
      run(bridge, "call", "BiuldProject"),
    ]);
    expect(all.stdout).toMatch(/^BuildProject +Builds the active scheme.*\.$/m);
    expect(one.stdout).toMatch(/tests \(array of object, required\)\n +targetName \(string, req/);
    expect(misspelt).toMatchObject({ code: 4, stdout: "" });
    expect(misspelt.stderr).toContain("Did you mean BuildProject?");
  });

  it("exits by whether the build passed, and prints errors as a compiler does", async () => {
    const { bridge, project, tab } = await startXcode();
    const passed = await run(bridge, "call", "BuildProject", tab);
    expect(passed).toMatchObject({ code: 0, stdout: expect.stringMatching(/^The project built/) });

    project.breakCode();
    const failed = await run(bridge, "call", "BuildProject", tab);
    const file = join(project.folder, project.name, "Broken.swift");
    expect(failed.stdout).toContain(`\n${file}:1: error: Cannot find 'value1' in scope\n`);
    expect(failed.code).toBe(1);

    const whole = await run(bridge, "call", "BuildProject", tab, "--json");
    expect(JSON.parse(whole.stdout).structuredContent.errors).toHaveLength(1);
    expect(whole.code).toBe(1);
    expect((await run(bridge, "call", "GetBuildLog", tab)).code).toBe(0);
  });

  it("exits with 1 when a test fails, or none runs", async () => {
    const { bridge, project, tab } = await startXcode();
    project.addTests({ disabled: 1 });
    expect((await run(bridge, "call", "RunAllTests", tab)).code).toBe(0);

    project.addTests({ failing: 1 });
    const failed = await run(bridge, "call", "RunAllTests", tab);
    expect(failed.stdout).toContain("/test_failing1(): error: 2 is not equal to 3\n");
    expect(failed.code).toBe(1);

    project.crashAtLaunch();
    expect((await run(bridge, "call", "RunAllTests", tab)).code).toBe(1);
  });

  it("exits with 4 when the call could not be tried, and takes a workspacePath", async () => {
    const { bridge, project, simulator, tab } = await startXcode();
    const [unclear, unknown, incomplete] = await Promise.all([
      run(bridge, "call", "BuildProject", "tabIdentifier=/no/such/App.xcodeproj"),
      run(bridge, "call", "BuildProject", tab, "configuration=Release"),
      run(bridge, "call", "XcodeRead", tab),
    ]);
    expect([unclear.code, unknown.code, incomplete.code]).toEqual([4, 4, 4]);
    expect(unknown.stdout).toContain('BuildProject has no argument "configuration"');
    expect(simulator.calls("BuildProject")).toEqual([]);
    expect((await run(bridge, "call", "XcodeRead", tab, "filePath=Gone.swift")).code).toBe(1);
    expect((await run(bridge, "call", "BuildProject", `workspacePath=${project.path}`)).code).toBe(
      0,
    );
  });

  it("builds the project of its folder, and its switch of scheme is the user's", async () => {
    const simulator = makeSimulator({ profile: "27.0", buildMs: 10 });
    const { port, home } = await startBridge(["--", ...simulator.command]);
    const callIn = async (cwd: string, ...args: string[]) => {
      const { stdout } = await launch(["call", ...args, "--json", `--port=${port}`], { home, cwd })
        .exited;
      return JSON.parse(stdout);
    };
    const [weather, notes] = [simulator.sample("weather"), simulator.sample("notes")];

    await callIn(weather.folder, "XcodeSwitchScheme", "schemeName=Watch");
    expect(originOf(await callIn(join(weather.folder, "Weather"), "BuildProject"))).toMatchObject({
      workspace: weather.path,
      scheme: "Watch",
    });
    expect(originOf(await callIn(notes.folder, "BuildProject")).workspace).toBe(notes.path);
  });

  it("tells its place in the queue on stderr", async () => {
    const { bridge, simulator, tab } = await startXcode();
    simulator.holdBuilds();
    const first = begin(bridge, ["call", "BuildProject", tab]);
    await expect.poll(() => simulator.running("BuildProject")).toHaveLength(1);
    const second = begin(bridge, ["call", "BuildProject", tab]);
    await expect.poll(() => second.output.stderr).toMatch(/Waiting for .*xcode-mcp-bridge call/);

    simulator.releaseBuilds();
    expect((await first.exited).code).toBe(0);
    expect(await second.exited).toMatchObject({ code: 0, stdout: expect.stringMatching(/^The/) });
  });

  it("gives the cause when Xcode is not there to list its tools", async () => {
    const { env, installXcode } = makeMac();
    installXcode();
    const bridge = await startBridge([], { env, healthy: false });
    const { code, stderr } = await run(bridge, "call", "BuildProject");
    expect({ code, stderr }).toEqual({
      code: 4,
      stderr: expect.stringContaining("Xcode is not running."),
    });
  });
});

describe("with any server", () => {
  const { server, bridge } = shareScripted(["--require-token"]);

  it("takes JSON in a flag or on stdin, and keeps large integers both ways", async () => {
    const piped = begin(bridge, ["call", "raw", "--args", "-", "b=2"]);
    piped.child.stdin.end('\ufeff{\r\n"a": {"n": 9007199254740993}}\r\n');
    expect((await piped.exited).stdout).toContain(
      '"arguments":{"a":{"n": 9007199254740993},"b":2}',
    );

    const held = run(bridge, "call", "hold", "--json", "--args", '{"region":"eu"}');
    const { id, params } = await server.held();
    expect(params.arguments).toEqual({ region: "eu" });
    server.send(`{"jsonrpc":"2.0","id":${id},"result":{"content":[],"n":9007199254740993}}`);
    expect((await held).stdout).toBe('{"content":[],"n":9007199254740993}\n');
  });

  it.each(["[1]", "{a: 1}", ""])("refuses --args %j", async (json) => {
    const { code, stderr } = await run(bridge, "call", "raw", "--args", json);
    expect({ code, stderr }).toEqual({ code: 4, stderr: expect.stringContaining("JSON object") });
  });

  it("shows progress, and cancels the call on Ctrl-C", async () => {
    const command = begin(bridge, ["call", "hold"]);
    const call = await server.held();
    call.progress(3);
    await expect.poll(() => command.output.stderr).toBe("Progress: 3\n");

    expect(await command.stop("SIGINT")).toMatchObject({ code: 130, stdout: "" });
    await expect.poll(server.cancelledIds).toEqual([call.id]);
  });

  it("exits with 1 for a tool's error and for the protocol's", async () => {
    const result = { isError: true, content: [{ type: "text", text: "No such file." }] };
    expect(await run(bridge, "call", "return", `result=${JSON.stringify(result)}`)).toEqual({
      code: 1,
      stdout: "No such file.\n",
      stderr: "",
    });

    const refused = run(bridge, "call", "hold", "--json");
    (await server.held()).fail({ code: -32000, message: "Out of ink." });
    const { code, stdout, stderr } = await refused;
    expect(JSON.parse(stdout)).toEqual({ error: { message: "Out of ink." } });
    expect({ code, stderr }).toEqual({ code: 1, stderr: "Out of ink.\n" });
  });

  it("prints all of a large result that comes as an event, and ends quietly if its reader leaves", async () => {
    const large = run(bridge, "call", "hold");
    const call = await server.held();
    call.progress(1);
    call.release("x".repeat(12_000_000));
    expect((await large).stdout).toHaveLength(12_000_001);

    const cut = begin(bridge, ["call", "fill", "bytes=1000000"]);
    cut.child.stdout.destroy();
    expect(await cut.exited).toMatchObject({ code: 0, stderr: "" });
  });

  it("names the servers when it is given another, and the token when it lacks it", async () => {
    expect((await run(bridge, "tools", "--server", "nope")).stderr).toContain("There is: default");
    const stranger = await launch(["tools", "--port", String(bridge.port)]).exited;
    expect(stranger).toMatchObject({ code: 4, stderr: expect.stringContaining("your token") });
  });
});

it("calls a wiki with the key in WIKIJS_TOKEN", async () => {
  const wiki = await startWiki();
  wiki.store.add({ path: "ops/keys", content: "Rotate the deploy keys." });
  const bridge = await startBridge(["--wikijs", wiki.url]);
  const args = ["call", "search_pages", "query=deploy keys", "limit=5"];
  const { code, stdout } = await begin(bridge, args, { WIKIJS_TOKEN: "FULL" }).exited;
  expect({ code, stdout }).toEqual({ code: 0, stdout: expect.stringContaining("ops/keys") });
});

it.each([["tools"], ["call", "BuildProject"]])(
  "%s exits with 3 with no service",
  async (...args) => {
    const { code, stderr } = await launch([...args, "--port", String(await freePort())]).exited;
    expect({ code, stderr }).toEqual({ code: 3, stderr: expect.stringContaining("not running") });
  },
);
