/** What each of Xcode's tools does, which decides how it is routed, queued and annotated. */
import type { Tools } from "../contract/Upstream.ts";
import * as Json from "../protocol/Json.ts";

export interface Traits {
  /** It is known to change nothing. */
  readonly reads?: true;
  readonly changesFiles?: true;
  /** It builds or runs the project's code. */
  readonly builds?: true;
  readonly runsTests?: true;
  /** How it relates to the workspace's scheme, destination and test plan. */
  readonly selection?: "lists" | "uses" | "switches";
}

// prettier-ignore
const table: ReadonlyArray<readonly [Traits, string]> = [
  [{ reads: true }, `
    XcodeListWindows XcodeListWorkspaces XcodeListTargets XcodeListTemplates XcodeListNavigatorIssues
    XcodeRead XcodeGlob XcodeGrep XcodeLS XcodeGetCurrentFile XcodeRefreshCodeIssuesInFile
    DocumentationSearch GetBuildLog GetConsoleOutput GetTargetBuildSettings GetFileCompilerFlags
    StringCatalogRead StringCatalogContext GetTopCrashIssues GetCrashIssueLogs
    GetTopFieldPerformanceIssues GetFieldPerformanceIssueLogs`],
  [{ reads: true, selection: "lists" }, `
    XcodeListSchemes XcodeListRunDestinations XcodeListTestPlans GetTestList`],
  [{ changesFiles: true }, `
    XcodeWrite XcodeUpdate XcodeMakeDir XcodeMV XcodeRM XcodeNewProject
    UpdateTargetBuildSetting UpdateFileCompilerFlags AddEntitlement AddInfoPlist StringCatalogEdit`],
  [{ changesFiles: true, selection: "switches" }, `XcodeNewTarget`],
  [{ changesFiles: true, builds: true, selection: "uses" }, `LocalizationPlanner`],
  [{ builds: true, selection: "uses" }, `
    BuildProject RunProject RenderPreview ExecuteSnippet RunCodeSnippet DeviceInteractionInstallAndRun`],
  [{ builds: true, runsTests: true, selection: "uses" }, `RunAllTests RunSomeTests`],
  [{ selection: "uses" }, `DeviceInteractionStartWorkspaceSession`],
  [{ selection: "switches" }, `XcodeSwitchScheme XcodeSwitchRunDestination XcodeSwitchTestPlan`],
  [{}, `
    XcodeOpenWorkspace XcodeCloseWorkspace StopProject InvokeDebuggerCommand
    DeviceInteractionStartSession DeviceInteractionSynthesize DeviceInteractionEndSession`],
];

const known = new Map(
  table.flatMap(([traits, names]) =>
    names
      .trim()
      .split(/\s+/)
      .map((name) => [name, traits]),
  ),
);

export const openTool = "XcodeOpenWorkspace";
export const closeTool = "XcodeCloseWorkspace";

export const isKnown = (tool: string): boolean => known.has(tool);

const soundsLikeRead = /^(Xcode)?(Get|List|Read|Search|Find)[A-Z]/;
const soundsLikeAction = /Build|Run|Test|Render|Execute|Install|Write|Update|Create|Delete/;

const cautious: Traits = { changesFiles: true, builds: true, selection: "uses" };

/** An unknown tool may do anything, unless its name says only that it reads. Even then it is not marked as a read. */
const guessTraits = (tool: string): Traits =>
  soundsLikeRead.test(tool) && !soundsLikeAction.test(tool) ? {} : cautious;

export const traitsOf = (tool: string): Traits => known.get(tool) ?? guessTraits(tool);

/** 26 and the betas of 27 use the first, and 27 the second. */
export const workspaceArguments = ["tabIdentifier", "workspaceIdentifier"] as const;

/** The argument by which this tool takes a workspace, if it takes one. */
export const workspaceArgumentOf = (definition: Json.Json | undefined) => {
  const properties = Json.members(Json.at(definition, "inputSchema", "properties"));
  return workspaceArguments.find((name) => properties.has(name));
};

const argumentsByList = new WeakMap<Tools, ReadonlyMap<string, string | undefined>>();

/** The same by the tool's name. Each list is read once, since a definition is far longer than a call. */
export const workspaceArgumentIn = (tools: Tools, tool: string): string | undefined => {
  const byTool =
    argumentsByList.get(tools) ??
    new Map(Array.from(tools, ([name, definition]) => [name, workspaceArgumentOf(definition)]));
  argumentsByList.set(tools, byTool);
  return byTool.get(tool);
};
