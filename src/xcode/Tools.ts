/** One row for each of Xcode's tools: what it does, how it is run, and how its result is shown. */
import * as Sessions from "./devices/DeviceSessions.ts";
import * as Launches from "./devices/Launches.ts";
import * as Screen from "./devices/Screen.ts";
import * as Items from "./results/Items.ts";
import { attachSnapshot } from "./results/PreviewImage.ts";
import { attachSuites } from "./results/Suites.ts";
import * as Verdict from "./results/Verdict.ts";
import type { Tool } from "./ToolCall.ts";
import * as Builds from "./workspace/Builds.ts";
import * as Copy from "./workspace/Copy.ts";
import * as Identifiers from "./workspace/Identifiers.ts";
import * as OwnLists from "./workspace/OwnLists.ts";
import * as Own from "./workspace/OwnSelection.ts";
import * as Switches from "./workspace/Switches.ts";
import * as Requests from "./workspace/Requests.ts";
import { runTests } from "./workspace/TestRun.ts";

const read: Tool = { reads: true };
const edit: Tool = { changesFiles: true };
/** It changes neither files nor the selection, but is no read. */
const act: Tool = {};
const build: Tool = { builds: true, takesTurn: true, run: Own.withSelection(Builds.run) };

const testRun: Tool = {
  ...build,
  replacesLog: true,
  usesTestPlan: true,
  run: Launches.onDevice(runTests),
  list: Items.testResults,
  judge: Verdict.ofTests,
};
const snippet: Tool = {
  ...build,
  run: Own.withSelection(Builds.runOnceLoaded),
  judge: Verdict.ofPreview,
};
const fieldReport: Tool = { ...read, run: OwnLists.ofSelectedApp };

// prettier-ignore
const table: Readonly<Record<string, Tool>> = {
  XcodeListWindows: { ...read, runAlone: Identifiers.list("tabIdentifier") },
  XcodeListWorkspaces: { ...read, runAlone: Identifiers.list("workspaceIdentifier") },
  XcodeOpenWorkspace: { opensWorkspace: true, runAlone: Own.open },
  XcodeNewProject: { ...edit, opensWorkspace: true },
  XcodeCloseWorkspace: { closesWorkspace: true, run: Copy.close },

  XcodeRead: read,
  XcodeGlob: read,
  XcodeGrep: read,
  XcodeLS: read,
  XcodeGetCurrentFile: read,
  XcodeWrite: edit,
  XcodeUpdate: edit,
  XcodeMakeDir: edit,
  XcodeMV: edit,
  XcodeRM: edit,
  XcodeListNavigatorIssues: { ...read, list: Items.navigatorIssues },
  XcodeRefreshCodeIssuesInFile: { ...read, run: Requests.sendToEditor },

  XcodeListSchemes: { ...read, run: OwnLists.listSchemes },
  XcodeListRunDestinations: { ...read, run: OwnLists.listDestinations },
  XcodeListTestPlans: { ...read, usesTestPlan: true, run: OwnLists.listTestPlans },
  XcodeSwitchScheme: { takesTurn: true, run: Switches.switchScheme },
  XcodeSwitchRunDestination: { takesTurn: true, run: Switches.switchDestination },
  XcodeSwitchTestPlan: { takesTurn: true, run: Switches.switchTestPlan },

  BuildProject: { ...build, replacesLog: true, run: Own.withSelection(Builds.runCancellable), list: Items.errors, judge: Verdict.ofBuild },
  GetBuildLog: { ...read, run: Builds.readLog, list: Items.logEntries },
  GetTestList: { ...read, usesTestPlan: true, run: OwnLists.listTests, list: Items.testNames, attach: attachSuites },
  RunAllTests: testRun,
  RunSomeTests: testRun,
  RenderPreview: { ...snippet, list: Items.errors, attach: attachSnapshot },
  ExecuteSnippet: snippet,
  RunCodeSnippet: { ...snippet, replacesLog: true },

  RunProject: { ...build, replacesLog: true, run: Launches.onDevice(Launches.launch), list: Items.buildErrors, judge: Verdict.ofRun },
  StopProject: { run: Launches.stop },
  GetConsoleOutput: { ...read, run: Launches.readConsole },
  InvokeDebuggerCommand: { run: Launches.debug },
  DeviceInteractionStartSession: { runAlone: Sessions.startAlone },
  DeviceInteractionStartWorkspaceSession: { takesTurn: true, run: Sessions.start },
  DeviceInteractionInstallAndRun: { ...build, run: Sessions.installAndRun },
  DeviceInteractionSynthesize: { runAlone: Sessions.synthesize, attach: Screen.attach },
  DeviceInteractionEndSession: { runAlone: Sessions.end },

  XcodeListTargets: read,
  XcodeListTemplates: read,
  XcodeNewTarget: { ...edit, takesTurn: true, run: Switches.newTarget },
  GetTargetBuildSettings: read,
  UpdateTargetBuildSetting: edit,
  GetFileCompilerFlags: read,
  UpdateFileCompilerFlags: edit,
  AddEntitlement: edit,
  AddInfoPlist: edit,

  LocalizationPlanner: { ...build, ...edit },
  StringCatalogRead: read,
  StringCatalogContext: read,
  StringCatalogEdit: edit,

  DocumentationSearch: read,
  GetTopCrashIssues: fieldReport,
  GetCrashIssueLogs: fieldReport,
  GetTopFieldPerformanceIssues: fieldReport,
  GetFieldPerformanceIssueLogs: fieldReport,
};

export const isKnown = (name: string): boolean => Object.hasOwn(table, name);

const soundsLikeRead = /^(Xcode)?(Get|List|Read|Search|Find)[A-Z]/;
const soundsLikeAction = /Build|Run|Test|Render|Execute|Install|Write|Update|Create|Delete/;
const anything: Tool = { ...build, ...edit, usesTestPlan: true };

/** An unknown tool may do anything, unless its name says only that it reads. Even then it is not marked as a read. */
const guess = (name: string) =>
  soundsLikeRead.test(name) && !soundsLikeAction.test(name) ? act : anything;

export const find = (name: string): Tool => (isKnown(name) && table[name]) || guess(name);
