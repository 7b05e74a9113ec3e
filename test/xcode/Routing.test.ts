import { ListRootsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { mkdirSync, rmSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { describe, expect, it } from "vitest";
import { seconds } from "../stdio/support/time.ts";
import { textOf } from "../support/clients.ts";
import { payloadOf, scratchFolder } from "../support/simulator.ts";
import { folderOf, serveWorktrees } from "./worktrees.ts";

const write = { filePath: "Shop/Note.swift", content: "// mine" };
const builtIn = (simulator) => simulator.calls("BuildProject").map(({ workspace }) => workspace);
const subfolder = (...parts: string[]) => (
  mkdirSync(join(...parts), { recursive: true }),
  join(...parts)
);

describe.each([
  ["26.3-rc", "window", "tabIdentifier"],
  ["26.6", "window", "tabIdentifier"],
  ["27.0", "window", "tabIdentifier"],
  ["27.0", "server", "workspaceIdentifier"],
])("on Xcode %s, with the %s's tools", (profile, list, argument) => {
  const serve = (setUp = {}) => serveWorktrees({ profile }, { list, ...setUp });

  it("a call that names no workspace goes to its agent's, which both copies of the result name", async () => {
    const { simulator, login, cart, agentIn } = await serve();
    for (const project of [login, cart]) {
      const result = await (await agentIn(join(folderOf(project), "Shop"))).call("BuildProject");
      expect(result.structuredContent.workspacePath).toBe(project.path);
      expect(payloadOf(result)).toEqual(result.structuredContent);
    }
    expect(builtIn(simulator)).toEqual([login.path, cart.path]);
  });

  it("the argument is optional, and takes a path, a path inside the project or a link", async () => {
    const { simulator, login, cart, agentIn } = await serve();
    const agent = await agentIn(folderOf(login));
    const { inputSchema } = (await agent.listTools()).find(({ name }) => name === "BuildProject");
    expect(inputSchema.required).not.toContain(argument);
    expect(inputSchema.properties[argument].description).toMatch(/path/);
    expect(agent.client.getInstructions()).toMatch(/Leave out tabIdentifier/);

    const link = join(scratchFolder(), "link");
    symlinkSync(folderOf(cart), link);
    const inside = [
      join(folderOf(cart), "Shop/New.swift"),
      join(cart.path, "project.xcworkspace/.."),
    ];
    const paths = [cart.path, `${cart.path}/`, folderOf(cart), link, "../shop-cart", ...inside];
    for (const path of paths) await agent.call("BuildProject", { [argument]: path });
    expect(builtIn(simulator)).toEqual(paths.map(() => cart.path));
  });

  it("a project that is not open is opened once, with no Xcode launched", async () => {
    const { time, simulator, cart, agentIn } = await serve({ windows: ["login"] });
    const agents = [await agentIn(folderOf(cart)), await agentIn(folderOf(cart))];
    await time.finish(Promise.all(agents.map((agent) => agent.start("BuildProject").outcome)));

    expect(builtIn(simulator)).toEqual([cart.path, cart.path]);
    const openings = [...simulator.events("open"), ...simulator.calls("XcodeOpenWorkspace")];
    expect(openings).toHaveLength(1);
    expect(openings[0].launchesApp).toBeFalsy();
  });

  it("an identifier keeps its path after a relaunch that numbers the tabs the other way", async () => {
    const { time, simulator, xcode, app, open, login, cart, agentIn } = await serve();
    const [agent, other] = [await agentIn(scratchFolder()), await agentIn(scratchFolder())];
    const listTool = list === "server" ? "XcodeListWorkspaces" : "XcodeListWindows";
    const known = { [argument]: xcode.identifierOf(login.path) };
    await agent.call(listTool);

    xcode.quit();
    await time.advance(2 * seconds);
    const relaunched = open(app);
    await other.call(listTool);
    expect(
      (await agent.call("XcodeWrite", { ...known, ...write })).structuredContent.workspacePath,
    ).toBe(login.path);
    expect(login.read(write.filePath)).toBe(write.content);

    relaunched.closeWindow(login.path);
    expect(textOf(await agent.call("XcodeWrite", { ...known, ...write }))).toContain(
      `${login.path}, which is not open`,
    );
    expect(simulator.calls("XcodeWrite").map(({ workspace }) => workspace)).not.toContain(
      cart.path,
    );
  });

  it("a queued call follows its project through a relaunch", async () => {
    const { time, simulator, xcode, app, open, login, agentIn } = await serve();
    const agent = await agentIn(folderOf(login));
    agent.start("BuildProject");
    const queued = agent.start("RunAllTests", { [argument]: xcode.identifierOf(login.path) });
    await time.advance(1 * seconds);
    xcode.quit();
    open(app);

    await time.finish(queued.outcome);
    expect(simulator.calls("RunAllTests")).toMatchObject([{ workspace: login.path }]);
  });

  it.each(["BuildProject", "XcodeGlob", "XcodeWrite"])(
    "%s by identifier costs one extra request at most",
    async (tool) => {
      const { time, simulator, xcode, login, agentIn } = await serve();
      const agent = await agentIn(folderOf(login));
      const own = tool === "XcodeWrite" && write;
      const args = { [argument]: xcode.identifierOf(login.path), ...own };
      await agent.call(tool, args);
      await time.advance(5 * seconds);

      const before = simulator.calls().length;
      expect((await agent.call(tool, args)).isError).toBeUndefined();
      expect(simulator.calls().length - before).toBeLessThanOrEqual(2);
    },
  );
});

it("keeps an identifier's meaning through a restart of the service too", async () => {
  const mac = await serveWorktrees({ profile: "26.6" });
  const known = { tabIdentifier: mac.xcode.identifierOf(mac.login.path) };
  await (await mac.agentIn(scratchFolder(), "A", { adapter: "a" })).call("XcodeListWindows");
  await mac.service.stop();
  mac.xcode.quit();
  mac.open(mac.app);

  const service = await mac.serve({ home: mac.service.home });
  await (await service.agentIn(scratchFolder(), "A", { adapter: "a" })).call("BuildProject", known);
  expect(builtIn(mac.simulator)).toEqual([mac.login.path]);
});

it("lets one curl use the identifier that another listed, after a relaunch", async () => {
  const { time, simulator, service, xcode, app, open, login } = await serveWorktrees({
    profile: "26.6",
  });
  const known = { tabIdentifier: xcode.identifierOf(login.path) };
  await service.curl(scratchFolder(), "XcodeListWindows");
  xcode.quit();
  await time.advance(2 * seconds);
  open(app);
  await service.curl(scratchFolder(), "BuildProject", known);
  expect(builtIn(simulator)).toEqual([login.path]);
});

it("keeps an identifier's meaning when the agent lists again, as a subagent may", async () => {
  const { time, simulator, xcode, app, open, login, cart, agentIn } = await serveWorktrees({
    profile: "26.6",
  });
  const agent = await agentIn(scratchFolder());
  async function listedFor({ path }) {
    const { message } = (await agent.call("XcodeListWindows")).structuredContent;
    return /: (\S+),/.exec(message.split("\n").find((line) => line.endsWith(path)))[1];
  }
  const before = await listedFor(login);
  xcode.quit();
  await time.advance(2 * seconds);
  expect(open(app).identifierOf(cart.path)).toBe(before);

  for (const tabIdentifier of [await listedFor(cart), before, await listedFor(login)]) {
    await agent.call("BuildProject", { tabIdentifier });
  }
  expect(builtIn(simulator)).toEqual([cart.path, login.path, login.path]);
});

it.each([
  ["window", "tabIdentifier"],
  ["server", "workspaceIdentifier"],
])("with the %s's tools, a refusal names the %s alone", async (list, argument) => {
  const { agentIn } = await serveWorktrees({}, { list });
  const refusal = await (await agentIn(scratchFolder())).call("BuildProject");
  expect(textOf(refusal).match(/\w+Identifier/g)).toEqual([argument]);
});

it("adds one text block to an error of Xcode's, with all that it has to say", async () => {
  const { login, agentIn } = await serveWorktrees();
  login.breakCode();
  const { isError, content } = await (await agentIn(folderOf(login))).call("RunAllTests");
  expect(isError).toBe(true);
  expect(content.slice(1).map(({ text }) => JSON.parse(text))).toMatchObject([
    { activeSchemeName: "Shop", workspacePath: login.path },
  ]);
});

describe("an agent's folder", () => {
  const answerRoots = (agent, answer) =>
    agent.client.setRequestHandler(ListRootsRequestSchema, answer);
  const rootsOf = (project) => ({ roots: [{ uri: pathToFileURL(folderOf(project)).href }] });
  const withRoots = { capabilities: { roots: { listChanged: true } } };

  it("is what the call declares, then its roots, then its process's, and any of them can change", async () => {
    const { simulator, login, cart, agentIn } = await serveWorktrees();
    const agent = await agentIn(folderOf(login), "agent", withRoots);
    let roots = rootsOf(cart);
    answerRoots(agent, () => roots);

    await agent.call(
      "BuildProject",
      {},
      { "x-codex-turn-metadata": { workspaces: { [folderOf(login)]: {} } } },
    );
    await agent.call("BuildProject");
    roots = { roots: [] };
    await agent.client.sendRootsListChanged();
    await agent.call("BuildProject");
    agent.process.cwd = folderOf(cart);
    await agent.call("BuildProject");
    expect(builtIn(simulator)).toEqual([login.path, cart.path, login.path, cart.path]);
  });

  it("is its process's after 2 s without roots, and that wait is paid once", async () => {
    const { time, login, agentIn } = await serveWorktrees();
    const agent = await agentIn(folderOf(login), "agent", withRoots);
    answerRoots(agent, () => new Promise(() => {}));

    const glob = () => time.timed(agent.start("XcodeGlob").outcome);
    expect(await glob()).toMatchObject({
      took: 2 * seconds,
      value: { structuredContent: { workspacePath: login.path } },
    });
    expect((await glob()).took).toBe(0);
  });

  it("is not waited for by a call that names an identifier", async () => {
    const { time, xcode, login, agentIn } = await serveWorktrees();
    const agent = await agentIn(folderOf(login), "agent", withRoots);
    answerRoots(agent, () => new Promise(() => {}));
    const glob = agent.start("XcodeGlob", { workspaceIdentifier: xcode.identifierOf(login.path) });
    expect((await time.timed(glob.outcome)).took).toBe(0);
  });

  it("is in its name, which no other live agent has", async () => {
    const { service, login, agentIn } = await serveWorktrees();
    const agents = [
      await agentIn(folderOf(login), "claude-code"),
      await agentIn(folderOf(login), "claude-code"),
    ];
    for (const agent of agents) await agent.call("XcodeGlob");
    expect(service.status().recent.map(({ client }) => client)).toEqual([
      "claude-code (shop-login)",
      "claude-code (shop-login) #2",
    ]);
  });
});

describe("finding the folder's project", () => {
  it.each([
    ["a project further down", "app/ios", "app"],
    ["a project beside the folder, in the same worktree", "app/ios", "app/server"],
  ])("finds %s", async (_, projectFolder, agentFolder) => {
    const { simulator, login, agentIn } = await serveWorktrees({}, { windows: ["login"] });
    const project = simulator.addProject(projectFolder, { git: "none" });
    const top = join(folderOf(login), "..");
    subfolder(top, "app/.git");
    await (await agentIn(subfolder(top, agentFolder))).call("BuildProject");
    expect(builtIn(simulator)).toEqual([project.path]);
  });

  it("finds a project that lies too deep to search for, where another worktree has it open", async () => {
    const { simulator, xcode, login, agentIn } = await serveWorktrees({}, { windows: ["login"] });
    const [theirs, own] = ["one", "two"].map((worktree) => {
      subfolder(folderOf(login), "..", worktree, ".git");
      return simulator.addProject(`${worktree}/apps/mobile/ios`, { git: "none" });
    });
    xcode.openWindow(theirs.path);
    xcode.closeWindow(login.path);
    await (await agentIn(join(own.folder, "../../.."))).call("BuildProject");
    expect(builtIn(simulator)).toEqual([own.path]);
  });

  it.each(["package", "xcworkspace"])("opens a %s", async (kind) => {
    const { simulator, agentIn } = await serveWorktrees();
    const project = simulator.addProject("My Kit", { kind });
    await (await agentIn(project.folder)).call("BuildProject");
    expect(builtIn(simulator)).toEqual([project.path]);
  });

  it("prefers a window to a headless copy", async () => {
    const { simulator, login, agentIn } = await serveWorktrees({}, { list: "server" });
    const agent = await agentIn(folderOf(login));
    await agent.call("XcodeOpenWorkspace", { path: login.path });
    await agent.call("BuildProject");
    expect(simulator.calls("BuildProject")).toMatchObject([{ isHeadless: false }]);
  });

  it("takes the only open workspace for a folder with no project, and refuses a choice of two", async () => {
    const { simulator, xcode, login, cart, agentIn } = await serveWorktrees();
    const agent = await agentIn(scratchFolder());
    const refusal = await agent.call("BuildProject");
    expect(refusal.isError).toBe(true);
    for (const { path } of [login, cart]) expect(textOf(refusal)).toContain(`* ${path}`);

    xcode.closeWindow(cart.path);
    await agent.call("BuildProject");
    expect(builtIn(simulator)).toEqual([login.path]);
  });

  it("never takes the only open workspace in place of the agent's own", async () => {
    const setUp = { windows: ["login"], policy: { denyTools: ["XcodeOpenWorkspace"] } };
    const { simulator, cart, agentIn } = await serveWorktrees({}, setUp);
    const agent = await agentIn(folderOf(cart));
    expect(textOf(await agent.call("BuildProject"))).toMatch(/could not open it.*filters deny/);

    simulator.addProject(folderOf(cart), { name: "Other", git: "none" });
    expect(textOf(await agent.call("BuildProject"))).toMatch(/several projects[^]*Other.xcodeproj/);
    const typo = { workspaceIdentifier: join(folderOf(cart), "Shpo.xcodeproj") };
    expect(textOf(await agent.call("BuildProject", typo))).toMatch(/neither the identifier/);
    rmSync(folderOf(cart), { recursive: true });
    expect(textOf(await agent.call("BuildProject"))).toMatch(/no Xcode project in/);
    expect(builtIn(simulator)).toEqual([]);
  });

  it("never takes another worktree's, when its own project is yet to be generated", async () => {
    const { simulator, cart, agentIn } = await serveWorktrees({}, { windows: ["login"] });
    rmSync(cart.path, { recursive: true });
    const refusal = await (await agentIn(folderOf(cart))).call("XcodeWrite", write);
    expect(textOf(refusal)).toMatch(/no Xcode project in.*shop-cart/);

    const otherRepository = dirname(subfolder(scratchFolder(), ".git"));
    const elsewhere = await (await agentIn(otherRepository)).call("XcodeWrite", write);
    expect(textOf(elsewhere)).toMatch(/no Xcode project in/);
    expect(simulator.calls("XcodeWrite")).toEqual([]);
  });

  it("finds its own project deep down, in place of the only open one", async () => {
    const { simulator, agentIn } = await serveWorktrees({}, { windows: ["login"] });
    const top = dirname(subfolder(scratchFolder(), ".git"));
    const own = simulator.addProject(join(top, "apps/mobile/native/ios"), { git: "none" });
    await (await agentIn(top)).call("BuildProject");
    expect(builtIn(simulator)).toEqual([own.path]);
  });

  it("stops at a nested worktree's root, and has changes in the parent name their workspace", async () => {
    const { simulator, login, agentIn } = await serveWorktrees();
    const nested = simulator.addProject(join(folderOf(login), ".claude/worktrees/fix"), {
      git: "worktree",
    });
    const parent = await agentIn(folderOf(login));
    await (await agentIn(folderOf(nested))).call("BuildProject");
    await parent.call("BuildProject");
    expect(builtIn(simulator)).toEqual([nested.path, login.path]);

    // The subagent would mean a relative path from its own folder, which the service cannot see.
    for (const workspaceIdentifier of [undefined, ".", "Shop.xcodeproj"]) {
      expect(textOf(await parent.call("XcodeWrite", { ...write, workspaceIdentifier }))).toMatch(
        /subagent[^]*worktrees\/fix/,
      );
    }
    const removed = { workspaceIdentifier: join(folderOf(nested), "../release-1.2") };
    expect(textOf(await parent.call("XcodeWrite", { ...write, ...removed }))).toMatch(/neither/);
    expect(simulator.calls("XcodeWrite")).toEqual([]);
    await parent.call("XcodeWrite", { ...write, workspaceIdentifier: folderOf(nested) });
    expect(nested.read(write.filePath)).toBe(write.content);
  });

  it("asks the headless server for approval by opening the project", async () => {
    const { simulator, cart, agentIn } = await serveWorktrees(
      { profile: "27-headless" },
      { windows: [] },
    );
    expect((await (await agentIn(folderOf(cart))).call("BuildProject")).isError).toBeUndefined();
    expect(simulator.dialogs()).toHaveLength(1);
  });
});
