/** The server has one log level, so it is set to the most verbose that any client wants. */
import * as Effect from "effect/Effect";
import * as Semaphore from "effect/Semaphore";
import * as Json from "../protocol/Json.ts";
import * as JsonRpc from "../protocol/JsonRpc.ts";
import * as Mcp from "../protocol/Mcp.ts";
import type { Upstream } from "../upstream/Upstream.ts";

/** Whether a log notification with these params reaches a client that asked for `wanted`. */
export const admits = (wanted: Mcp.LogLevel, params: Json.Members): boolean =>
  Mcp.logLevels.indexOf(Mcp.logLevelOf(params.get("level")) ?? "debug") >=
  Mcp.logLevels.indexOf(wanted);

export const make = Effect.fnUntraced(function* (upstream: Upstream) {
  const scope = yield* Effect.scope;
  const lock = yield* Semaphore.make(1);
  const wishes = Mcp.logLevels.map((level) => ({ level, holders: new Set<object>() }));
  let applied: Mcp.LogLevel | undefined;

  // A failure needs no handling: each new child is told again.
  const apply = Effect.gen(function* () {
    const level = wishes.find(({ holders }) => holders.size > 0)?.level;
    if (level === undefined || level === applied) return;
    if (!Mcp.offers(upstream.snapshot().handshake, "logging")) return;
    const params = JsonRpc.params({ level: Json.encode(level) });
    applied = level;
    yield* upstream.request({ method: "logging/setLevel", params });
  }).pipe(lock.withPermit, Effect.timeout("3 seconds"), Effect.ignore);

  const forget = (holder: object) => wishes.some(({ holders }) => holders.delete(holder));
  const applyLater = Effect.asVoid(Effect.forkIn(apply, scope));

  return {
    want: (holder: object, level: Mcp.LogLevel) =>
      Effect.suspend(() => {
        forget(holder);
        wishes.find((wish) => wish.level === level)?.holders.add(holder);
        return apply;
      }),
    release: (holder: object) => Effect.suspend(() => (forget(holder) ? applyLater : Effect.void)),
    /** For a new child. */
    renew: Effect.suspend(() => {
      applied = undefined;
      return applyLater;
    }),
  };
});

export type LogLevels = Effect.Success<ReturnType<typeof make>>;
