import { textOf } from "../../support/clients.ts";
import { originOf } from "../../support/simulator.ts";
import { folderOf, serveWorktrees } from "../worktrees.ts";

export const usersPhone = "iPhone 17 Pro";

/** An agent in each of two worktrees. */
export async function serveTwo(list: string, policy = {}, options = {}) {
  const mac = await serveWorktrees(options, { list, policy });
  const usersOwn = mac.simulator.simulators().map(({ udid }) => udid);
  return {
    ...mac,
    a: await mac.agentIn(folderOf(mac.login), "A"),
    b: await mac.agentIn(folderOf(mac.cart), "B"),
    made: () => mac.simulator.simulators().filter(({ udid }) => !usersOwn.includes(udid)),
    simctl: (command: string) =>
      mac.simulator.events("simctl").filter((each) => each.command === command),
  };
}

export const testedOn = async (agent, args = {}) =>
  originOf(await agent.call("RunAllTests", args)).destination;

/** Gives the session's key, or else the refusal. */
export async function startSession(agent, args = {}, tool = "StartWorkspaceSession") {
  const result = await agent.call(`DeviceInteraction${tool}`, {
    sessionIdentifier: "verify",
    ...args,
  });
  return result.structuredContent?.interactionSessionKey ?? textOf(result);
}

export const install = (agent, interactionSessionKey: string) =>
  agent.call("DeviceInteractionInstallAndRun", { interactionSessionKey });

export const tap = (agent, interactSessionKey: string) =>
  agent.call("DeviceInteractionSynthesize", { interactSessionKey, interactionCommand: "t 76 500" });
