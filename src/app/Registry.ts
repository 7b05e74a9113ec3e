/** The servers that are running, each in a scope of its own, so that one can change while the rest stay. */
import * as Context from "effect/Context";
import * as Effect from "effect/Effect";
import * as Exit from "effect/Exit";
import * as Layer from "effect/Layer";
import * as Ref from "effect/Ref";
import * as Scope from "effect/Scope";
import * as Semaphore from "effect/Semaphore";
import * as Struct from "effect/Struct";
import { isDeepStrictEqual } from "node:util";
import { load } from "../config/ConfiguredServers.ts";
import type { Policy } from "../config/Policy.ts";
import type { ServerSet, ServerSpec } from "../config/ServerSpec.ts";
import type { Settings } from "../config/Settings.ts";
import * as Chunks from "../platform/Chunks.ts";
import { CommandError } from "../platform/CommandError.ts";
import * as ProcessTree from "../platform/ProcessTree.ts";
import { drain } from "../server/calls/Calls.ts";
import { McpServer, Servers } from "../server/McpServer.ts";
import * as StdioUpstream from "../stdio/StdioUpstream.ts";
import { isXcode } from "../xcode/Replies.ts";
import * as ServerLayer from "./ServerLayer.ts";

const listNames = (verb: string, names: ReadonlyArray<string>) =>
  names.length === 0 ? [] : [`${verb} ${names.join(", ")}.`];

const heardOnce = (policy: Policy) =>
  Struct.pick(policy, ["allowSampling", "allowElicitation", "roots", "legacy"]);

/** Some of a policy reaches a child only at its start. Xcode has no use for that part. */
const keepsChild = ({ spec, upstream }: McpServer, { source, policy }: ServerSpec) =>
  isDeepStrictEqual(spec.source, source) &&
  (source.kind !== "stdio" ||
    isXcode(upstream.handshake()) ||
    isDeepStrictEqual(heardOnce(Ref.getUnsafe(spec.policy)), heardOnce(policy)));

const programIsGone = () =>
  new CommandError({
    message:
      "The service's own files were removed after it started, so it cannot load the code for a wiki. Stop it and start it again.",
  });

const make = Effect.fnUntraced(function* (settings: Settings, initial: ServerSet) {
  const services = yield* Effect.context<Layer.Services<ReturnType<typeof ServerLayer.layer>>>();
  const parent = yield* Scope.fork(yield* Effect.scope, "parallel");
  const lock = yield* Semaphore.make(1);
  const running = new Map<string, { server: McpServer; scope: Scope.Closeable }>();
  let current: ServerSet = { servers: [], defaultName: "", warnings: [] };

  const restoreChunks = yield* Effect.orDie(Chunks.hold);

  /** Comes before any server stops, so that a failure changes nothing. */
  const loadCode = ({ servers }: ServerSet) =>
    servers.some(({ source }) => source.kind === "wikijs")
      ? Effect.ignore(restoreChunks).pipe(
          Effect.andThen(ServerLayer.loadWiki),
          Effect.mapError(programIsGone),
        )
      : Effect.void;

  const start = Effect.fnUntraced(function* (spec: ServerSpec) {
    const scope = yield* Scope.fork(parent);
    const build = Layer.buildWithScope(ServerLayer.layer(spec), scope);
    const context = yield* Effect.annotateLogs(build, "server", spec.name);
    running.set(spec.name, { server: Context.get(context, McpServer), scope });
  });

  /** The old server stays listed while it closes, so that its clients get an error and not a 404. */
  const stop = (name: string) => {
    const scope = running.get(name)?.scope;
    return scope === undefined ? Effect.void : Scope.close(scope, Exit.void);
  };

  const compare = (next: ServerSet) => {
    const kept = next.servers.flatMap((spec) => {
      const server = running.get(spec.name)?.server;
      return server && keepsChild(server, spec) ? { server, spec } : [];
    });
    const due = next.servers.filter((spec) => kept.every((each) => each.spec !== spec));
    return {
      due,
      updated: kept.filter(
        ({ server, spec }) => !isDeepStrictEqual(Ref.getUnsafe(server.spec.policy), spec.policy),
      ),
      added: due.map(({ name }) => name).filter((name) => !running.has(name)),
      changed: due.map(({ name }) => name).filter((name) => running.has(name)),
      removed: [...running.keys()].filter((name) =>
        next.servers.every((spec) => spec.name !== name),
      ),
    };
  };

  const drainEnding = (next: ServerSet, now: boolean) => {
    const { changed, removed } = compare(next);
    return Effect.forEach(
      [...changed, ...removed].flatMap((name) => running.get(name)?.server ?? []),
      ({ calls, spec }) => Effect.annotateLogs(drain(calls, now), "server", spec.name),
      { concurrency: "unbounded" },
    );
  };

  const apply = Effect.fnUntraced(function* (next: ServerSet) {
    const { due, updated, added, changed, removed } = compare(next);
    const newDefault = next.defaultName === current.defaultName ? [] : [next.defaultName];

    for (const { server, spec } of updated) yield* server.setPolicy(spec.policy);
    yield* Effect.forEach([...changed, ...removed], stop, { concurrency: "unbounded" });
    yield* Effect.forEach(due, start);
    for (const name of removed) running.delete(name);
    for (const warning of next.warnings) yield* Effect.logWarning(warning);
    current = next;

    const summary = [
      ...listNames("Started", added),
      ...listNames(
        "Updated",
        updated.map(({ spec }) => spec.name),
      ),
      ...listNames("Restarted", changed),
      ...listNames("Stopped", removed),
      ...listNames("The default is now", newDefault),
    ];
    return summary.join(" ") || "Nothing changed.";
  });

  const read = Effect.tap(load(settings), loadCode);

  /** The wait holds no lock, so that a reload with `now` can overtake it. The file is read again after it. */
  const reload = (now: boolean) =>
    read.pipe(
      Effect.flatMap((next) => drainEnding(next, now)),
      Effect.andThen(lock.withPermit(Effect.uninterruptible(Effect.flatMap(read, apply)))),
      Effect.scoped,
      Effect.tap((summary) => Effect.logInfo(`Reloaded. ${summary}`)),
      Effect.map((summary) => [...current.warnings, summary].join("\n")),
      Effect.tapError(({ message }) => Effect.logError(`Not reloaded: ${message}`)),
      // Not the caller's context, which a server that starts here would keep for good.
      Effect.setContext(services),
    );

  yield* apply(initial);

  return Servers.of({
    get: (name = current.defaultName) => running.get(name)?.server,
    all: () => current.servers.flatMap(({ name }) => running.get(name)?.server ?? []),
    reload,
  });
});

export const layer = (settings: Settings, initial: ServerSet) =>
  Layer.effect(Servers, make(settings, initial)).pipe(
    Layer.provide(Layer.provide(StdioUpstream.layerProcesses, ProcessTree.layer)),
  );
