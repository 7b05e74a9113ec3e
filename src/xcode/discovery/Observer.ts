/** Notes how one mcpbridge behaves, for `doctor --report`. It changes no call. */
import * as Effect from "effect/Effect";
import * as Exit from "effect/Exit";
import * as Stream from "effect/Stream";
import { ServerConfig } from "../../config/ServerSpec.ts";
import type { Call } from "../../contract/Call.ts";
import type { State } from "../../contract/State.ts";
import type { Health } from "../../contract/Upstream.ts";
import * as AwakeClock from "../../platform/AwakeClock.ts";
import { Observations } from "../../platform/Observations.ts";
import * as Json from "../../protocol/Json.ts";
import type * as JsonRpc from "../../protocol/JsonRpc.ts";
import { Availability } from "../../stdio/Availability.ts";
import * as Replies from "../Replies.ts";
import { contentOf, errorOf } from "../results/Content.ts";
import { argumentOf, workspaceArguments } from "../ToolCall.ts";
import * as Tools from "../Tools.ts";
import type { Bridge } from "./Bridges.ts";

const keptIdentifiers = 1_000;

const identifierOf = (call: Call) =>
  workspaceArguments.map((name) => argumentOf(call, name)).join();

export const make = Effect.fnUntraced(function* (app: Bridge["app"], health: () => Health) {
  const { note } = yield* Observations;
  const { name: server, source } = yield* ServerConfig;
  const now = yield* AwakeClock.reader;
  const builds = new Set<{ callsSentMeanwhile: number; callsAnsweredMeanwhile: number }>();
  let lastState: { cause: string; child: number | undefined } | undefined;
  let lastList = { child: 0, text: "", paths: new Map<string, string>() };
  let cancelled: { identifier: string; at: number; logsStillRunning: number } | undefined;

  const childPid = () => health().child?.pid;
  const millisSince = (start: number) => Math.round(now() - start);

  const noteState = ({ name, cause }: State = health().state) => {
    const child = childPid();
    if (lastState?.cause === cause && lastState.child === child) return;
    lastState = { cause, child };
    // Kept apart, so that a server that keeps crashing does not push out Xcode's history.
    note(source.kind === "xcode" ? "xcodeStates" : "otherStates", {
      server,
      state: name,
      // Another server's cause may quote its command or its output.
      cause: source.kind === "xcode" ? cause : undefined,
      child,
      xcode: app()?.path,
      xcodeVersion: app()?.version,
      xcodePid: app()?.pid,
    });
  };
  // A child that has listed its tools may still lack approval, which only `health` knows.
  yield* Stream.runForEach((yield* Availability).changes, ({ state }) =>
    Effect.sync(() => noteState(state.name === "ready" ? undefined : state)),
  ).pipe(Effect.forkScoped({ startImmediately: true }));

  /** In numbers, since the paths are a result. */
  const noteList = (reply: JsonRpc.Reply) => {
    if (reply._tag === "Error" || errorOf(reply) !== undefined) return;
    const child = childPid() ?? 0;
    if (child !== lastList.child) lastList = { child, text: "", paths: new Map() };
    if (reply.result === lastList.text) return;

    const open = Replies.workspacesIn(reply);
    const { paths } = lastList;
    const reused = open.filter(({ identifier, path }) => (paths.get(identifier) ?? path) !== path);
    const windows = open.filter(({ isWindow }) => isWindow).length;
    note("workspaceLists", {
      child,
      windows,
      headlessCopies: open.length - windows,
      reusedIdentifiers: reused.length,
    });

    lastList.text = Json.copy(reply.result);
    if (paths.size > keptIdentifiers) paths.clear();
    for (const { identifier, path } of open) paths.set(identifier, path);
  };

  /** Shows how soon a cancelled build ends. */
  const noteLog = (call: Call, reply: JsonRpc.Reply) => {
    if (cancelled?.identifier !== identifierOf(call)) return;
    const { buildIsRunning } = Replies.build(contentOf(reply));
    if (buildIsRunning) return void cancelled.logsStillRunning++;
    note("cancelledBuilds", {
      child: childPid(),
      logsStillRunning: cancelled.logsStillRunning,
      endedAfterMillis: buildIsRunning === undefined ? undefined : millisSince(cancelled.at),
    });
    cancelled = undefined;
  };

  /** Shows whether Xcode answers other calls during a build. */
  const watchBuild = <E>(call: Call, tool: string, request: Effect.Effect<JsonRpc.Reply, E>) => {
    const [start, child, identifier] = [now(), childPid(), identifierOf(call)];
    const meanwhile = { callsSentMeanwhile: 0, callsAnsweredMeanwhile: 0 };
    if (cancelled?.identifier === identifier) cancelled = undefined;
    builds.add(meanwhile);

    return Effect.onExit(request, (exit) =>
      Effect.sync(() => {
        builds.delete(meanwhile);
        const wasCancelled = Exit.hasInterrupts(exit);
        note("builds", {
          child,
          // Any other name is a client's own text.
          tool: Tools.isKnown(tool) ? tool : undefined,
          millis: millisSince(start),
          wasAnswered: Exit.isSuccess(exit),
          wasCancelled,
          ...meanwhile,
        });
        if (wasCancelled && tool === Replies.buildProject.tool) {
          cancelled = { identifier, at: now(), logsStillRunning: 0 };
        }
      }),
    );
  };

  const watch = <E>(call: Call, tool: string, request: Effect.Effect<JsonRpc.Reply, E>) => {
    if (Tools.find(tool).builds) return watchBuild(call, tool, request);
    const earlier = [...builds];
    for (const build of earlier) build.callsSentMeanwhile++;
    return Effect.map(request, (reply) => {
      for (const build of earlier) build.callsAnsweredMeanwhile++;
      if (tool === Replies.getBuildLog.tool) noteLog(call, reply);
      if (Replies.workspaceLists.includes(tool)) noteList(reply);
      return reply;
    });
  };

  return { noteState, watch };
});
