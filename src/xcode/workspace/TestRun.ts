/**
 * Makes a test run an error that names the cause when it shows nothing to pass: when no test ran, and when
 * its build failed. Xcode then gives no cause or, before 26.6, repeats the results of earlier runs.
 */
import * as Effect from "effect/Effect";
import { basename } from "node:path";
import * as Plural from "../../platform/Plural.ts";
import * as Json from "../../protocol/Json.ts";
import * as Mcp from "../../protocol/Mcp.ts";
import * as Replies from "../Replies.ts";
import { contentOf, errorOf, withNote } from "../results/Content.ts";
import { attachCrashes } from "../results/Crashes.ts";
import * as Items from "../results/Items.ts";
import * as Verdict from "../results/Verdict.ts";
import type { Run, ToolCall } from "../ToolCall.ts";
import * as Builds from "./Builds.ts";
import * as Requests from "./Requests.ts";
import type { Open } from "./Workspace.ts";

type Issues = ReadonlyArray<Items.Item>;

/** mcpbridge's version in Xcode 26.6. */
const firstSoundVersion = 24_950;
/** Checking a file can take seconds, and a few with errors settle the matter. */
const maxFiles = 3;

/** Not every version is on record, but 26.6 also renamed ExecuteSnippet. */
const repeatsOldResults = (open: Open) => {
  const version = Number.parseFloat(Mcp.serverVersion(open.bridge.upstream.handshake()) ?? "");
  return !(version >= firstSoundVersion) || Requests.offers(open, { tool: "ExecuteSnippet" });
};

/** Once the tests have run, no failure may escape: it could have the call sent again. */
const askAfterwards = <A>(open: Open, request: Replies.Request<A>, args?: object) =>
  Effect.orElseSucceed(Requests.ask(open, request, args), () => undefined);

/** What a build's result or its log says. `hasFailed` is undefined when that is unclear. */
const readBuild = (list: Items.List, content = Json.noMembers) => {
  const { buildResult = "", buildIsRunning, fullLogPath } = Replies.build(content);
  const errors = Items.itemsIn(list, content).filter(({ kind }) => kind === "error");
  const saysFailure = errors.length > 0 || /\bfail/i.test(buildResult);
  const isClear = !buildIsRunning && (Verdict.saysSuccess(buildResult) || saysFailure);
  return {
    hasFailed: isClear ? !Verdict.saysSuccess(buildResult) : undefined,
    errors,
    fullLogPath,
  };
};

const messageOf = (issue: Items.Item) => Items.messagesOf(issue).join("\n");

const isFailureOf = (tests: Issues, message: string) =>
  tests
    .filter(({ kind }) => kind === "failed test")
    .flatMap(Items.messagesOf)
    .some((failure) => failure && (failure.includes(message) || message.endsWith(failure)));

/** The navigator gives a path on disk, and the compiler's check takes one in the project. */
const diagnosticsOf = Effect.fnUntraced(function* (open: Open, path: string) {
  const found = yield* askAfterwards(open, Replies.glob, { pattern: `**/${basename(path)}` });
  const checks = yield* Effect.forEach((found?.matches ?? []).slice(0, maxFiles), (filePath) =>
    Effect.repeat(askAfterwards(open, Replies.refreshCodeIssues, { filePath }), {
      schedule: Requests.editorRetries,
      while: (check) => Replies.errors.editorBusy.test(check?.error ?? ""),
    }),
  );
  const texts = checks.flatMap((check) => check?.content ?? []);
  return texts.length > 0 ? texts.join("\n").toLowerCase() : undefined;
});

/**
 * Finds the errors of test targets, which a plain build leaves out. The Issue navigator may also list the
 * failures of earlier tests, so an error is stale if the compiler, when asked, does not repeat it.
 * Undefined when the navigator cannot be read.
 */
const navigatorErrors = Effect.fnUntraced(function* (open: Open, tests: Issues) {
  const navigator = (yield* askAfterwards(open, Replies.listNavigatorIssues))?.members;
  if (!navigator?.has(Items.navigatorIssues.field)) return undefined;

  const errors = Items.itemsIn(Items.navigatorIssues, navigator).filter(
    (issue) =>
      issue.kind === "error" &&
      Json.string(Json.at(issue.json, "vitality")) !== "stale" &&
      !isFailureOf(tests, messageOf(issue)),
  );
  const standing: Array<Issues> = [];
  for (const inFile of Items.groupBy(errors, (issue) => Items.pathOf(issue) ?? "")) {
    // An error with no file, such as the linker's, cannot be checked, and so counts.
    const path = standing.length < maxFiles && Items.pathOf(inFile[0]);
    const diagnostics = path ? yield* diagnosticsOf(open, path) : undefined;
    const repeated = inFile.filter(
      (issue) => diagnostics?.includes(messageOf(issue).toLowerCase()) ?? true,
    );
    if (repeated.length > 0) standing.push(repeated);
  }
  return standing.flat();
});

/** Repeats go last, since a long error is cut at its end. */
const buildFailed = (call: ToolCall, errors: Issues, logPath?: string) => {
  const groups = Items.groupBy(errors, ({ said }) => said);
  const ordered = [...groups.map(([first]) => first), ...groups.flatMap((group) => group.slice(1))];
  const lines = [
    `The build failed${errors.length > 0 ? ` with ${Plural.count(errors.length, "error")}` : ""}, so no test ran. Fix it, and run the tests again.`,
    logPath && `The build's log is in ${logPath}`,
    ...ordered.map((issue) =>
      [Items.placeOf(issue), "error", messageOf(issue)].filter(Boolean).join(": "),
    ),
  ];
  Verdict.report(call, "BuildFailed", ordered);
  return Mcp.toolError(lines.filter(Boolean).join("\n"));
};

const unchecked =
  "The service could not confirm that the tests compiled. If they did not, this Xcode has repeated earlier results, so check for errors before you rely on these.";

/**
 * Whether a test run's build replaces the build log is not on record for these releases. So the project is
 * built first: the log after the run is then of the run's build or of that one, and never of an older one.
 */
const runGuarded: Run = Effect.fnUntraced(function* (call, open) {
  const plainBuild = { ...call, ...Replies.toCall(Replies.buildProject), wantsProgress: false };
  const built = yield* Builds.runCancellable(plainBuild, open);
  // The tests run even if that failed, since a scheme may build other targets for them.
  const traits = { ...call.traits, replacesLog: undefined };
  const reply = yield* Builds.run({ ...call, traits }, open);
  if (errorOf(reply) !== undefined) return reply;

  const build = readBuild(Items.errors, contentOf(built));
  const isLogRecent = build.hasFailed !== undefined;
  const logged = isLogRecent ? yield* askAfterwards(open, Replies.getBuildLog) : undefined;
  const log = readBuild(Items.logEntries, logged?.members);
  if (log.hasFailed ?? build.hasFailed) {
    // The log stops at 100 issues.
    const { errors } = build.errors.length > log.errors.length ? build : log;
    return buildFailed(call, errors, log.fullLogPath ?? build.fullLogPath);
  }

  const errors = yield* navigatorErrors(open, Items.itemsIn(Items.testResults, contentOf(reply)));
  if (errors !== undefined && errors.length > 0) return buildFailed(call, errors);
  return errors !== undefined && isLogRecent ? reply : withNote(reply, unchecked);
});

/** From 26.6 on, Xcode says only that the build failed. Its log is reported to be of that build only on 27. */
const runExplained: Run = Effect.fnUntraced(function* (call, open) {
  const reply = yield* Builds.run(call, open);
  if (!Replies.errors.buildFailed.test(errorOf(reply) ?? "")) return reply;

  const definition = open.bridge.upstream.tools().get(Replies.buildProject.tool);
  const canBuildTests = Json.at(definition, "inputSchema", "properties", "buildForTesting");
  const listed = canBuildTests ? undefined : yield* navigatorErrors(open, []);
  if (listed?.length) return buildFailed(call, listed);

  const logged = yield* askAfterwards(open, Replies.getBuildLog);
  let build = readBuild(Items.logEntries, logged?.members);
  if (build.errors.length === 0 && canBuildTests) {
    const again = Replies.toCall(Replies.buildProject, { buildForTesting: true });
    const building = Builds.runCancellable({ ...call, ...again, wantsProgress: false }, open);
    build = readBuild(Items.errors, contentOf(yield* Effect.orElseSucceed(building, () => reply)));
  }
  return build.errors.length > 0 ? buildFailed(call, build.errors, build.fullLogPath) : reply;
});

const explainNoTest = (run: ReturnType<typeof Replies.testRun>): string => {
  const consoleLog = run.fullConsoleLogsPath ?? "Xcode's Report navigator";
  const line = (label: string, text: string | undefined) => text && `${label}: ${text}`;
  const lines = [
    "No test ran, so nothing has been shown to pass.",
    line("Xcode's summary", run.summary),
    run.counts?.notRun
      ? `Unless these tests are disabled, the app may have crashed at launch. Read the console log in ${consoleLog}`
      : "The tests were all skipped, or there are none. GetTestList shows those of the active test plan.",
    line("Scheme", run.schemeName),
    line("Test plan", run.activeTestPlanName),
    line("Each test's state", run.fullSummaryPath),
    line("Result bundle", run.xcresultBundlePath),
  ];
  return lines.filter(Boolean).join("\n");
};

export const runTests: Run = Effect.fnUntraced(function* (call, open) {
  const reply = yield* (repeatsOldResults(open) ? runGuarded : runExplained)(call, open);
  // Such a run says "0 failed", which an agent takes for a success.
  if (Verdict.failureOf(Verdict.ofTests, reply) !== "NoTestRan") {
    return yield* attachCrashes(reply, open.bridge.app()?.path);
  }
  Verdict.report(call, "NoTestRan");
  return Mcp.toolError(explainNoTest(Replies.testRun(contentOf(reply))));
});
