/** What the person at the simulated Mac does in Xcode, while the simulator runs. */
import { resolve } from "node:path";
import * as Apps from "../fixtures/simulator/mac/apps.mjs";
import { originOf } from "../fixtures/simulator/mac/artifacts.mjs";
import * as Jobs from "../fixtures/simulator/mac/jobs.mjs";
import { resolveProject } from "../fixtures/simulator/mac/project.mjs";
import * as Selection from "../fixtures/simulator/mac/selection.mjs";
import { newSimulator } from "../fixtures/simulator/mac/simulators.mjs";
import { launch } from "../fixtures/simulator/tools/running.mjs";
import { createProject, projectsIn, sampleProjects } from "../fixtures/simulator/mac/template.mjs";
import { projectAt } from "./project.ts";

export interface ProjectOptions {
  name?: string;
  kind?: "xcodeproj" | "xcworkspace" | "package";
  git?: "repository" | "worktree" | "none";
  schemes?: Array<{ name: string; platform: "iOS" | "watchOS" | "macOS"; testPlans: string[] }>;
}

export interface Launch {
  pid?: number;
  app?: string;
  profile?: string;
  /** The paths to open, in place of the last launch's or the samples. */
  windows?: string[];
}

function resolved(path: string) {
  const project = resolveProject(path);
  if (project === undefined) throw new Error(`Xcode cannot open ${path}`);
  return project;
}

/** `profileOf` gives the profile of an Xcode that is launched without one. */
export function xcodeUser(state, now: () => number, profileOf: () => string) {
  const update = (change) =>
    state.update((mac) => {
      Apps.implyXcode(mac, state.disk(), profileOf());
      return change(mac);
    });

  const describe = ([identifier, workspace], xcodePid?) => {
    const { workspace: path, ...selection } = originOf(workspace);
    return { identifier, path, xcodePid, ...selection };
  };

  /** One Xcode's windows; with no pid, the latest's. A window is named by its identifier or path. */
  function windowsIn(pid?: number) {
    const inXcode = (change) =>
      update((mac) => {
        const xcode = Apps.findXcode(mac, pid);
        if (xcode === undefined) throw new Error("That Xcode is not running");
        return change(mac, xcode);
      });

    function named(xcode, window: string) {
      const found = Apps.windowsOf(xcode, now()).filter(([id, { path }]) =>
        [id, path].includes(window),
      );
      if (found.length === 0) throw new Error(`Xcode has no window ${window}`);
      return found;
    }

    return {
      openWindow: (path: string): string =>
        inXcode((mac, xcode) => Apps.openWindow(mac, xcode, resolved(path))),
      closeWindow: (window: string) =>
        inXcode((mac, xcode) =>
          named(xcode, window).forEach(([id]) => Apps.closeWindow(mac, xcode, id)),
        ),
      identifierOf: (path: string): string => inXcode((_mac, xcode) => named(xcode, path)[0][0]),
      select: (
        window: string,
        choice: { scheme?: string; destination?: string; testPlan?: string },
      ) =>
        inXcode((mac, xcode) => {
          const [[, workspace]] = named(xcode, window);
          if (choice.scheme) Selection.switchScheme(workspace, choice.scheme, mac);
          if (choice.destination) Selection.switchDestination(workspace, choice.destination, mac);
          if (choice.testPlan) Selection.switchTestPlan(workspace, choice.testPlan);
        }),
    };
  }

  return {
    /** A relative `folder` is beside the samples. */
    addProject: (folder: string, options: ProjectOptions = {}) =>
      projectAt(
        createProject(resolve(projectsIn(state.disk()), folder), { name: "Shop", ...options }),
      ),
    sample: (name: "weather" | "notes") => projectAt(sampleProjects(state.disk())[name]),

    launchXcode({
      pid = Apps.impliedPid,
      app = "Xcode",
      profile = profileOf(),
      windows,
    }: Launch = {}) {
      const how = { pid, app, profile, windows: windows?.map(resolved) };
      state.update((mac) => Apps.launchXcode(mac, state.disk(), how));
      return windowsIn(pid);
    },
    quitXcode: (pid = Apps.impliedPid) => state.update((mac) => Apps.quitXcode(mac, pid)),
    ...windowsIn(),
    /** Every window and headless copy on the Mac, with its selection. */
    workspaces: () =>
      update((mac) => [
        ...mac.xcodes.flatMap((xcode) =>
          Apps.windowsOf(xcode, now()).map((open) => describe(open, xcode.pid)),
        ),
        ...Apps.copiesOf(mac).map((open) => describe(open)),
      ]),

    /** As `mcp-server approve` and `clear-permissions` do. */
    approveAgent: () => state.update((mac) => void (mac.approvedAt = now())),
    allowFolder: (folder: string) => state.update((mac) => void mac.allowedFolders.push(folder)),
    revokeAgent: () => state.update((mac) => void (mac.approvedAt = null)),
    /** As `mcp-server stop` does: every headless copy closes. */
    stopServer: () =>
      state.update((mac) => mac.copies.forEach((copy) => Apps.closeCopy(mac, copy))),

    simulators: () => structuredClone(state.read().simulators),
    addSimulator: (name: string, version: string, model = name) =>
      state.update((mac) => {
        const added = newSimulator(100 + Apps.nextSerial(mac), name, "iOS", version, model);
        mac.simulators.push(added);
        return added.udid;
      }),
    /** See `newSimctl`. */
    setSimctl: (changes: object) => state.update((mac) => void Object.assign(mac.simctl, changes)),
    launches: () => structuredClone(state.read().launches),
    openSessions: () => state.read().deviceSessions.filter(({ isOpen }) => isOpen),
    /** As the Run button does. */
    runApp: (path: string) =>
      update((mac) => {
        const open = mac.xcodes.flatMap(({ workspaces }) => workspaces);
        return launch(
          mac,
          open.find((each) => each.path === path),
          now(),
        ).pid;
      }),

    /** For builds that start later, on one workspace or on all. */
    setBuildMs: (milliseconds: number, path = "all") =>
      state.update((mac) => void (mac.buildMs[path] = milliseconds)),
    setWindowMs: (milliseconds: number) =>
      state.update((mac) => void (mac.windowMs = milliseconds)),
    /** Nothing that builds ends while it is held. */
    holdBuilds: () => state.update((mac) => Jobs.holdJobs(mac, now())),
    releaseBuilds: () =>
      state.update((mac) => {
        mac.isHolding = false;
        Jobs.releaseJobs(mac, () => true);
      }),
    /** Lets one held call end, by the id that `running` gives. */
    releaseCall: (id: number) =>
      state.update((mac) => Jobs.releaseJobs(mac, (job) => job.id === id)),
  };
}
