/** Schemas of what Xcode sends, and the requests that the service makes of it for itself. Pure. */
import * as Option from "effect/Option";
import * as Record from "effect/Record";
import * as Schema from "effect/Schema";
import { xcodeServerName } from "../config/clients/ServerIdentity.ts";
import type { Call } from "../contract/Call.ts";
import * as Json from "../protocol/Json.ts";
import * as JsonRpc from "../protocol/JsonRpc.ts";
import * as Mcp from "../protocol/Mcp.ts";
import { contentOf } from "./results/Content.ts";

/** What is done for Xcode is done for any server that gives Xcode's name, however it was started. */
export const isXcode = (handshake: Json.Json | undefined): boolean =>
  Mcp.serverName(handshake) === xcodeServerName;

/**
 * Xcode breaks its own schemas, so each field is decoded alone, and one that does not fit counts as absent.
 * The other fields, which may be megabytes, are never parsed.
 */
const fields = <Fields extends Record<string, Schema.Decoder<unknown>>>(schemas: Fields) => {
  const decoders = Record.map(schemas, (schema) => Schema.decodeUnknownOption(schema));
  return (content: Json.Members) =>
    Record.map(decoders, (decode, name) =>
      content.has(name) ? Option.getOrUndefined(decode(Json.decode(content.get(name)))) : undefined,
    ) as { readonly [Name in keyof Fields]: Fields[Name]["Type"] | undefined };
};

const text = Schema.String;
const number = Schema.Number;
const flag = Schema.Boolean;
const maybe = <S extends Schema.Top>(schema: S) => Schema.optional(Schema.NullOr(schema));
const listOf = <Fields extends Schema.Struct.Fields>(item: Fields) =>
  Schema.Array(Schema.Struct(item));

export const build = fields({
  buildResult: text,
  buildIsRunning: flag,
  runResult: text,
  fullLogPath: text,
});

export const testList = fields({
  tests: listOf({ targetName: text, identifier: text }),
  totalTests: number,
  fullTestListPath: text,
});

/** Of a crash log in the JSON of an `.ips` file. */
const frames = listOf({ symbol: maybe(text), sourceFile: maybe(text), sourceLine: maybe(number) });
export const crashLog = fields({
  exception: Schema.Struct({ type: maybe(text), signal: maybe(text) }),
  exceptionReason: Schema.Struct({ composed_message: maybe(text) }),
  asi: Schema.Record(text, Schema.Array(text)),
  lastExceptionBacktrace: frames,
  threads: listOf({ triggered: maybe(flag), frames: maybe(frames) }),
});

/** An entry of the manifest that `xcresulttool export attachments` writes. */
export const attachments = fields({
  testIdentifier: text,
  attachments: listOf({ exportedFileName: text }),
});

export const testRun = fields({
  summary: text,
  counts: Schema.Struct({
    passed: maybe(number),
    failed: maybe(number),
    expectedFailures: maybe(number),
    notRun: maybe(number),
  }),
  schemeName: text,
  activeTestPlanName: text,
  fullSummaryPath: text,
  fullConsoleLogsPath: text,
  xcresultBundlePath: text,
});

/** A snippet's result has the same errors. */
export const preview = fields({
  error: Schema.Struct({}),
  errors: Schema.Array(Schema.Unknown),
  previewSnapshotPath: text,
  snapshot: Schema.Struct({ path: text }),
});

/** What the lists and switches of schemes, destinations and test plans say is active. */
export const selection = fields({
  activeSchemeName: text,
  schemeName: text,
  activeDestinationDisplayTitle: text,
  activeTestPlanName: text,
  activeTestPlanPath: text,
  schemes: listOf({ name: maybe(text), isActive: maybe(flag), disambiguatedName: maybe(text) }),
  testPlans: listOf({ isActive: maybe(flag), path: maybe(text) }),
  destinations: listOf({ displayTitle: text, isSimulator: maybe(flag), osVersion: maybe(text) }),
});

/** What the tools that run, stop and debug an app, and read its console, say of it. */
export const launch = fields({
  launchSessionReference: text,
  launchSessionInfo: text,
  processIdentifier: number,
});

export const session = fields({
  interactionSessionKey: text,
  deviceUUID: text,
  hierarchyPath: text,
  screenshotPath: text,
  thumbnailScreenshotPath: text,
});

export const opened = fields({
  workspaceIdentifier: text,
  workspacePath: text,
  activeScheme: text,
  activeRunDestination: text,
});

const message = fields({ message: text });
const workspaceLine = /(tab|workspace)Identifier: ([^,\n]+), workspacePath: ([^\n]+)/g;

/** The lines of a list of windows or workspaces, with the paths as Xcode wrote them. */
export const workspacesIn = (reply: JsonRpc.Reply) => {
  const lines = (message(contentOf(reply)).message ?? "").matchAll(workspaceLine);
  return Array.from(lines, ([, kind, identifier = "", path = ""]) => ({
    identifier,
    path,
    isWindow: kind === "tab" || !identifier.startsWith("workspace"),
  }));
};

/** Xcode's words for the errors that the service acts on. */
export const errors = {
  unknownIdentifier: /^(Error: )?(Valid tabIdentifier required|Unknown workspace identifier)/,
  notApproved: /^(Error: )?This agent (isn.t|is not) approved/,
  requestPending: /Xcode is waiting for the user to approve/,
  packagesLoading: /Waiting for packages to load/,
  buildFailed: /^(Error: )?Build action failed/,
  sessionLapsed: /^(Error: )?Session (not found|with that key doesn.t exist)/,
  deviceInUse: /already in use by a different session with key '(.*)'/s,
  editorBusy: /SourceEditorCallableDiagnosticError error 5\b/,
};

export interface Request<A> {
  readonly tool: string;
  readonly decode: (content: Json.Members) => A;
}

const request = <A>(tool: string, decode: Request<A>["decode"]): Request<A> => ({ tool, decode });

export const listWorkspaces = request("XcodeListWorkspaces", message);
export const listWindows = request("XcodeListWindows", message);
export const workspaceLists = [listWorkspaces.tool, listWindows.tool];
export const openWorkspace = request("XcodeOpenWorkspace", opened);
export const closeWorkspace = request("XcodeCloseWorkspace", message);
export const listSchemes = request("XcodeListSchemes", selection);
export const listRunDestinations = request("XcodeListRunDestinations", selection);
export const listTestPlans = request("XcodeListTestPlans", selection);
export const switchScheme = request("XcodeSwitchScheme", selection);
export const switchRunDestination = request("XcodeSwitchRunDestination", selection);
export const switchTestPlan = request("XcodeSwitchTestPlan", selection);
export const buildProject = request("BuildProject", build);
export const getBuildLog = request("GetBuildLog", build);
export const listNavigatorIssues = request("XcodeListNavigatorIssues", message);
export const refreshCodeIssues = request("XcodeRefreshCodeIssuesInFile", fields({ content: text }));
export const getConsoleOutput = request("GetConsoleOutput", launch);
export const endSession = request("DeviceInteractionEndSession", message);
export const glob = request("XcodeGlob", fields({ matches: Schema.Array(text) }));

export const toCall = ({ tool }: Request<unknown>, args: object = {}) =>
  ({
    method: "tools/call",
    tool,
    params: JsonRpc.params({ name: Json.encode(tool), arguments: Json.encode(args) }),
  }) satisfies Call;
