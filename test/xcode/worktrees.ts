/** Two worktrees of one project on the stand-in Mac, with an agent at work in each. */
import { dirname } from "node:path";
import { profiles } from "../fixtures/simulator/profiles.mjs";
import { minutes, seconds } from "../stdio/support/time.ts";
import { makeMac } from "./mac.ts";

export const folderOf = (project) => dirname(project.path);

/**
 * Xcode 27 has two lists of tools. A bridge that is pinned to a running Xcode gets the window's, which most users
 * have. With the headless server enabled it gets the server's, with Open, Close and `workspaceIdentifier`.
 */
export const toolLists = ["window", "server"];

/** `TOOL_LIST=server` runs each test that names no list on the server's. */
const usualList = process.env.TOOL_LIST ?? "window";

/** `windows` names the worktrees that Xcode has open. `list` is one of `toolLists`, and matters only from 27.0. */
export async function serveWorktrees(
  options = {},
  { windows = ["login", "cart"], policy = {}, list = usualList } = {},
) {
  const mac = await makeMac({
    profile: "27.0",
    calls: "concurrent",
    buildMs: 10 * seconds,
    ...options,
  });
  const projects = {
    login: mac.simulator.addProject("shop-login", { git: "worktree" }),
    cart: mac.simulator.addProject("shop-cart", { git: "worktree" }),
  };
  const app = mac.install("Xcode", { profile: mac.options.profile });
  const xcode = mac.open(
    app,
    10 * minutes,
    windows.map((name) => projects[name].path),
  );
  const profile = profiles[mac.options.profile];
  const hasServer = list === "server" && profile.headless && profile.windows;
  if (hasServer) mac.enableServer(app);
  const service = await mac.serve({ policy });
  await service.until("ready");

  /** Having listed the tools, the client checks every result against its schema. */
  async function agentIn(folder: string, name = "agent", own = {}, at = service) {
    const agent = await at.agentIn(folder, name, own);
    await agent.listTools();
    return agent;
  }
  const isByWorkspace = hasServer || !profile.windows;
  const argument = isByWorkspace ? "workspaceIdentifier" : "tabIdentifier";
  const listTool = isByWorkspace ? "XcodeListWorkspaces" : "XcodeListWindows";
  return { ...mac, ...projects, argument, listTool, app, xcode, service, agentIn };
}

/** Two agents in the same worktree. */
export async function serveSharedWorktree(options = {}, setUp = {}) {
  const served = await serveWorktrees(options, setUp);
  const folder = folderOf(served.login);
  return {
    ...served,
    folder,
    a: await served.agentIn(folder, "A"),
    b: await served.agentIn(folder, "B"),
  };
}
