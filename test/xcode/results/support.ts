/** An agent on the simulator's sample project. */
import { serveApprovedXcode } from "../mac.ts";

export async function serveProject(options = {}, policy = {}) {
  const served = await serveApprovedXcode({ profile: "26.6", ...options }, policy);
  const project = served.simulator.sample("weather");
  const workspace = { tabIdentifier: served.xcode.identifierOf(project.path) };
  return {
    ...served,
    project,
    workspace,
    call: (tool: string, args = {}) => served.agent.call(tool, { ...workspace, ...args }),
  };
}
