/** What the service assumes of Xcode. Each entry is checked in turn, against the simulator or a real Xcode. */
import * as Console from "effect/Console";
import * as Effect from "effect/Effect";
import { FileSystem } from "effect/FileSystem";
import * as Option from "effect/Option";
import * as Schedule from "effect/Schedule";
import type { HttpClient } from "effect/http/HttpClient";
import type { PlatformError } from "effect/PlatformError";
import { basename, join } from "node:path";
import * as Json from "../../protocol/Json.ts";
import * as States from "../../xcode/discovery/States.ts";
import * as Replies from "../../xcode/Replies.ts";
import * as Items from "../../xcode/results/Items.ts";
import * as Verdict from "../../xcode/results/Verdict.ts";
import { sourceFile } from "./Sample.ts";
import { type Answer, type Differs, NotReached, type Tester } from "./Tester.ts";

export interface Assumption {
  readonly claim: string;
  /** Nothing after it is reached unless it holds. */
  readonly isEssential?: true;
  /** How long it may take, if longer than usual. */
  readonly minutes?: number;
  /** `a` works in the sample's main checkout, and `b` in its second worktree. */
  readonly check: (
    a: Tester,
    b: Tester,
  ) => Effect.Effect<unknown, Differs | NotReached | PlatformError, FileSystem | HttpClient>;
}

const glob = ["XcodeGlob", { pattern: `**/${basename(sourceFile)}` }] as const;
const matchIn = ({ content }: Answer) => Replies.glob.decode(content).matches?.[0];
const isPending = ({ text }: Answer) => Replies.errors.requestPending.test(text);

/** The user may have to approve the folder, and Xcode lists a package's files only once it has loaded it. */
const open = Effect.fnUntraced(function* (agent: Tester) {
  if (isPending(yield* agent.attempt(...glob))) {
    yield* Console.error(`${States.requestPending.cause} Use its MCP icon in the menu bar.`);
  }
  const answer = yield* Effect.repeat(agent.attempt(...glob), {
    schedule: Schedule.spaced("2 seconds").pipe(Schedule.upTo({ times: 30 })),
    while: (answer) => isPending(answer) || (answer.error === undefined && !matchIn(answer)),
  });
  yield* answer.expect(matchIn(answer));
});

/** Xcode's file tools take a path in the project navigator. */
const navigatorPath = (agent: Tester) => Effect.map(agent.call(...glob), matchIn);

const write = (agent: Tester, content: string) =>
  Effect.flatMap(navigatorPath(agent), (filePath) =>
    agent.call("XcodeWrite", { filePath, content }),
  );

const onDisk = ({ folder }: Tester) =>
  FileSystem.use((fs) => fs.readFileString(join(folder, sourceFile)));

const build = (agent: Tester, workspace?: string) =>
  Effect.tap(agent.call("BuildProject", {}, workspace), ({ content, expect }) =>
    expect(Replies.build(content).buildResult && Verdict.ofBuild(content) === undefined),
  );

const buildError = "broken on purpose";

const expectBuildError = (list: Items.List, { content, expect }: Answer) =>
  expect(
    Items.itemsIn(list, content).some(
      (issue) =>
        issue.kind === "error" &&
        issue.said?.includes(buildError) &&
        Items.placeOf(issue)?.endsWith(`${sourceFile}:2`),
    ),
  );

const destinationOf = ({ content }: Answer) =>
  Replies.selection(content).activeDestinationDisplayTitle;

export const assumptions: ReadonlyArray<Assumption> = [
  {
    claim: "A package opens, and its files are found",
    isEssential: true,
    check: (a) => open(a),
  },
  {
    claim: "A second worktree opens beside it, and is read apart from it",
    isEssential: true,
    check: Effect.fnUntraced(function* (_a, b) {
      yield* open(b);
      const { text, expect } = yield* b.call("XcodeRead", { filePath: yield* navigatorPath(b) });
      yield* expect(text.includes("in second"));
    }),
  },
  {
    claim: "An agent's project is found from its process's folder",
    check: Effect.fnUntraced(function* (a) {
      const { content, expect } = yield* a.call(...glob, null);
      yield* expect(Replies.opened(content).workspacePath === a.folder);
    }),
  },
  {
    claim: "A write reaches the disk, in its own worktree alone",
    check: Effect.fnUntraced(function* (a, b) {
      const value = 'public let value = "wrïtten ✓"';
      const { expect } = yield* write(b, `${value}\n`);
      yield* expect((yield* onDisk(b)).includes(value) && (yield* onDisk(a)).includes("in main"));
    }),
  },
  {
    claim: "Schemes and destinations are listed, and a switch names its outcome",
    check: Effect.fnUntraced(function* (a, b) {
      for (const agent of [a, b]) {
        const listed = yield* agent.call("XcodeListSchemes");
        const schemeName = Replies.selection(listed.content).activeSchemeName;
        yield* listed.expect(schemeName);
        const switched = yield* agent.call("XcodeSwitchScheme", { schemeName });
        yield* switched.expect(Replies.selection(switched.content).activeSchemeName === schemeName);
        const moved = yield* agent.call("XcodeSwitchRunDestination", { displayTitle: "My Mac" });
        yield* moved.expect(destinationOf(moved) === "My Mac");
      }
    }),
  },
  {
    claim: "Two worktrees build at once, and each build says that it succeeded",
    check: (a, b) => Effect.all([build(a), build(b)], { concurrency: 2 }),
  },
  {
    claim: "Two agents in one workspace each build for their own destination",
    check: Effect.fnUntraced(function* (a, b) {
      const listed = yield* a.call("XcodeListRunDestinations");
      const generic = Json.elements(listed.content.get("destinations")).find(
        (each) =>
          Json.isTrue(Json.at(each, "isGenericDevice")) && Json.isTrue(Json.at(each, "isEligible")),
      );
      const displayTitle = Json.string(Json.at(generic, "displayTitle"));
      yield* listed.expect(displayTitle);
      yield* b.call("XcodeSwitchRunDestination", { displayTitle }, a.folder);
      const [ofA, ofB] = [yield* build(a), yield* build(b, a.folder)];
      yield* ofA.expect(destinationOf(ofA) === destinationOf(listed));
      yield* ofB.expect(destinationOf(ofB) === displayTitle);
    }),
  },
  {
    claim: "A test run counts its tests, and gives a failure's message",
    check: Effect.fnUntraced(function* (a) {
      const { content, expect } = yield* a.call("RunAllTests");
      const { passed, failed } = Replies.testRun(content).counts ?? {};
      const messages = Items.itemsIn(Items.testResults, content).flatMap(Items.messagesOf);
      yield* expect(passed === 1 && failed === 1 && messages.join().includes("failing on purpose"));
    }),
  },
  {
    claim: "A failed build is an ordinary result, with the error's file and line",
    check: Effect.fnUntraced(function* (a) {
      yield* write(a, `public let value = "in main"\n#error("${buildError}")\n`);
      yield* expectBuildError(Items.errors, yield* a.call("BuildProject"));
    }),
  },
  {
    claim: "Each workspace has a log of its own latest build",
    check: Effect.fnUntraced(function* (a, b) {
      yield* build(b);
      const log = yield* a.call("GetBuildLog");
      yield* log.expect(Replies.build(log.content).buildIsRunning === false);
      yield* expectBuildError(Items.logEntries, log);
    }),
  },
  {
    claim: "Tests that do not compile give an error, and not the last run's results",
    check: (a) => Effect.flatMap(a.attempt("RunAllTests"), ({ error, expect }) => expect(error)),
  },
  {
    claim: "After a build is cancelled, another agent's build gets its turn",
    check: Effect.fnUntraced(function* (a, b) {
      yield* write(b, 'public let value = "changed"\n');
      if (Option.isSome(yield* Effect.timeoutOption(b.call("BuildProject"), "300 millis"))) {
        return yield* new NotReached({ message: "The build ended before it was cancelled." });
      }
      yield* build(a, b.folder);
    }),
  },
  {
    claim: "A headless copy closes when its last agent has left",
    check: Effect.fnUntraced(function* (a, b) {
      for (const { folder } of [a, b]) {
        for (const agent of [a, b]) yield* agent.attempt("XcodeCloseWorkspace", {}, folder);
      }
      const { text, expect } = yield* a.call("XcodeListWorkspaces");
      yield* expect(!text.includes(a.folder) && !text.includes(b.folder));
    }),
  },
];
