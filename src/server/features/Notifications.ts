/** Takes the upstream's events to the clients that they concern. */
import * as Effect from "effect/Effect";
import * as Ref from "effect/Ref";
import * as FiberMap from "effect/FiberMap";
import * as Layer from "effect/Layer";
import * as Stream from "effect/Stream";
import { ServerConfig } from "../../config/ServerSpec.ts";
import { type Event, Upstream } from "../../contract/Upstream.ts";
import * as AwakeClock from "../../platform/AwakeClock.ts";
import * as Json from "../../protocol/Json.ts";
import * as JsonRpc from "../../protocol/JsonRpc.ts";
import * as Mcp from "../../protocol/Mcp.ts";
import { Calls } from "../calls/Calls.ts";
import { ServerCapabilities } from "../ServerCapabilities.ts";
import { Sessions } from "../session/Sessions.ts";
import { Listens } from "./Listens.ts";
import { admits, LogLevels } from "./LogLevels.ts";
import { ServerRequests } from "./ServerRequests.ts";
import { Subscriptions } from "./Subscriptions.ts";

/** Servers announce changes in bursts. */
const gatherTime = "25 millis";
/** A log message this soon after a call ended may still be about that call. */
const afterCallMillis = 60_000;

const run = Effect.gen(function* () {
  const { policy } = yield* ServerConfig;
  const capabilities = yield* ServerCapabilities;
  const sessions = yield* Sessions;
  const calls = yield* Calls;
  const listens = yield* Listens;
  const subscriptions = yield* Subscriptions;
  const logLevels = yield* LogLevels;
  const serverRequests = yield* ServerRequests;
  const gathering = yield* FiberMap.make<Mcp.List>();

  const announceList = (list: Mcp.List) =>
    Effect.sync(() => {
      for (const listener of [...sessions.all(), ...listens.following(list)]) {
        listener.announce(Mcp.listChanged(list), Json.noMembers);
      }
    }).pipe(Effect.delay(gatherTime), FiberMap.run(gathering, list, { onlyIfMissing: true }));

  const hasOneClient = (now: number) => {
    const [client, second] = sessions.all();
    if (client === undefined || second !== undefined) return false;
    for (const call of calls.active.values()) if (call.client !== client) return false;
    return now - calls.lastEnds.ofOthersThan(client) > afterCallMillis;
  };

  const broadcastLog = (method: string, params: Json.Members) => {
    const message = JsonRpc.encodeNotification(method, params);
    for (const client of sessions.all()) {
      const isLegacy = Mcp.isLegacyRevision(client.revision);
      if (isLegacy && admits(client.logLevel ?? "debug", params)) client.streams.send(message);
    }
  };

  const onConnected = Effect.gen(function* () {
    yield* subscriptions.renew;
    yield* logLevels.renew;
    // Tools are compared with the catalog, and announced by the upstream if they differ.
    for (const list of capabilities.lists()) if (list !== "tools") yield* announceList(list);
  });

  const handle = Effect.fnUntraced(function* (event: Event) {
    if (event._tag === "Connected") return yield* onConnected;
    const { method, params } = event;

    const list = Mcp.changedList(method);
    if (list !== undefined) {
      yield* announceList(list);
    } else if (method === "notifications/resources/updated") {
      const holders = subscriptions.holdersOf(Json.string(params.get("uri")) ?? "");
      const notice = Mcp.withMeta(params, { [Mcp.Meta.subscriptionId]: undefined });
      for (const holder of holders) holder.announce(method, notice);
    } else if (method === "notifications/elicitation/complete") {
      serverRequests.takeOwner(params.get("elicitationId"))?.announce(method, params);
    } else if (method === "notifications/message") {
      const mayGoToAll =
        Ref.getUnsafe(policy).broadcastLogs || hasOneClient(yield* AwakeClock.millis);
      if (mayGoToAll) broadcastLog(method, params);
      // Its data may quote a tool's arguments, so only the fact is logged.
      else yield* Effect.logDebug("Dropped a log message that belongs to no one client.");
    }
  });

  yield* Stream.runForEach((yield* Upstream).events, handle);
});

export const layer = Layer.effectDiscard(Effect.forkScoped(run));
