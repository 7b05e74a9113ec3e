/** A workspace's builds: whose the log is, and when Xcode has finished one that we no longer hear of. */
import * as Duration from "effect/Duration";
import * as Effect from "effect/Effect";
import * as Schedule from "effect/Schedule";
import { currentPolicy } from "../../config/ServerSpec.ts";
import type { Agent, Call } from "../../contract/Call.ts";
import type * as JsonRpc from "../../protocol/JsonRpc.ts";
import * as Replies from "../Replies.ts";
import { contentOf, errorOf, withNote } from "../results/Content.ts";
import * as Verdict from "../results/Verdict.ts";
import type { Run, ToolCall } from "../ToolCall.ts";
import * as Requests from "./Requests.ts";
import type { Open } from "./Workspace.ts";

const lookInterval = "500 millis";
const maxBuilds = 8;

export const userKey = "user";
export const keyOf = (agent: Agent) => (agent.isOneShot ? userKey : agent.key);

export interface Author {
  readonly agent: string;
  readonly description: string;
}

export const authorOf = ({ caller, tool }: ToolCall): Effect.Effect<Author> =>
  Effect.map(caller.agent, (agent) => ({
    agent: keyOf(agent),
    description: `${agent.name}'s ${tool}`,
  }));

export const callTimeout = Effect.map(currentPolicy, (policy) =>
  Duration.seconds(policy.callTimeoutSeconds),
);

/** If a build has not been seen to end, asks the log until it says that none is running. */
export const untilFinished = Effect.fnUntraced(function* (open: Omit<Open, "workspace">) {
  if (!open.record.get().mayBeBuilding) return;
  if (Requests.offers(open, Replies.getBuildLog)) {
    yield* Requests.ask(open, Replies.getBuildLog).pipe(
      Effect.repeat({
        schedule: Schedule.spaced(lookInterval),
        while: (log) => log.buildIsRunning === true,
      }),
      Effect.timeoutOption(yield* callTimeout),
    );
  }
  yield* open.record.update({ mayBeBuilding: undefined });
});

/** Xcode goes on with a build when its mcpbridge, or the service, has ended. Each turn begins by waiting for that. */
export const awaitUnfinished = Effect.fnUntraced(function* (call: Call, open: Open) {
  if (!open.record.get().mayBeBuilding) return;
  call.report?.({ _tag: "Waiting", blocker: open.workspace.lastBuild });
  yield* untilFinished(open);
  call.report?.({ _tag: "Waiting", blocker: undefined });
});

/** Whether the call's own build succeeded, where a test run's reply shows that. */
const hasBuilt = (reply: JsonRpc.Reply) => {
  if (Replies.errors.buildFailed.test(errorOf(reply) ?? "")) return false;
  return Replies.testRun(contentOf(reply)).counts && true;
};

export const sendAndRecord = Effect.fnUntraced(function* (call: ToolCall, open: Open) {
  const { record, workspace } = open;
  const own = yield* authorOf(call);
  const others = record.get().builds.filter((earlier) => earlier.agent !== own.agent);
  workspace.lastBuild = call;
  yield* record.update({ builds: [...others, own].slice(-maxBuilds), mayBeBuilding: true });

  const reply = yield* Requests.send(call, open);
  const succeeded = hasBuilt(reply);
  const isInLog = call.traits.replacesLog && (errorOf(reply) === undefined || succeeded === false);
  const builds = isInLog ? [{ ...own, succeeded }] : record.get().builds;
  yield* record.update({ builds, mayBeBuilding: undefined });
  return reply;
});

/** Only its reply tells when a test run, a preview or a snippet has ended, so Xcode is not told to cancel it. */
export const run: Run = Effect.fnUntraced(function* (call, open) {
  return yield* Requests.toItsEnd(call, yield* callTimeout, (sent) => sendAndRecord(sent, open));
});

const isLoadingPackages = (reply: JsonRpc.Reply) => {
  const content = contentOf(reply);
  const error = errorOf(reply) ?? content.get("errors") ?? content.get("error") ?? "";
  return Replies.errors.packagesLoading.test(error);
};

/** For a preview or a snippet, which Xcode declines until a project that was just opened has loaded its packages. */
export const runOnceLoaded: Run = (call, open) =>
  Effect.repeat(run(call, open), {
    schedule: Schedule.spaced("3 seconds").pipe(Schedule.upTo({ times: 40 })),
    while: isLoadingPackages,
  });

/** A cancellation is passed on, in case Xcode honours it. The log tells whether it did. */
export const runCancellable: Run = (call, open) => {
  if (!Requests.offers(open, Replies.getBuildLog)) return run(call, open);
  const watchLog = Effect.delay(untilFinished(open), lookInterval).pipe(
    Effect.ignore,
    Effect.interruptible,
  );
  return Effect.onInterrupt(sendAndRecord(call, open), () => Effect.addFinalizer(() => watchLog));
};

const buildAgain = "agents share a workspace's log. Build again to get your own.";

/** A workspace has one log. When that may be of another build than the caller's, this says whose. */
export const readLog: Run = Effect.fnUntraced(function* (call, open) {
  const before = open.record.get().builds;
  const reply = yield* Requests.send(call, open);
  const { buildIsRunning, buildResult = "" } = Replies.build(contentOf(reply));
  // A build may have begun or ended while Xcode was answering.
  const candidates = [before, open.record.get().builds].flatMap((builds) =>
    buildIsRunning ? builds.slice(-1) : builds,
  );
  if (candidates.length === 0 || errorOf(reply) !== undefined) return reply;

  const own = keyOf(yield* call.caller.agent);
  const others = candidates.filter(({ agent }) => agent !== own);
  if (others.length === 0) {
    // That a test run's build reaches the log is only reported, so its verdict is checked.
    const differs = ({ succeeded }: { succeeded?: boolean }) =>
      succeeded !== undefined && succeeded !== Verdict.saysSuccess(buildResult);
    return !buildIsRunning && candidates.every(differs)
      ? withNote(
          reply,
          `This log is not of your test run, whose build ended otherwise: ${buildAgain}`,
        )
      : reply;
  }

  const whose = [...new Set(others.map(({ description }) => description))].join(" or ");
  const verdict =
    others.length === candidates.length
      ? `This log is not of your build, but of ${whose}`
      : `This log may be of ${whose}, and not of your build`;
  return withNote(reply, `${verdict}: ${buildAgain}`);
});
