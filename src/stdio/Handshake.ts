/**
 * The one handshake that a child gets, whatever its clients do. It also finds out which eras the
 * child speaks, without sending a legacy server anything before `initialize`.
 */
import * as Context from "effect/Context";
import * as Effect from "effect/Effect";
import * as Fiber from "effect/Fiber";
import * as Latch from "effect/Latch";
import * as Layer from "effect/Layer";
import type * as Scope from "effect/Scope";
import { currentPolicy } from "../config/ServerSpec.ts";
import { ChildEnded } from "../contract/CallError.ts";
import * as Product from "../platform/Product.ts";
import * as Json from "../protocol/Json.ts";
import * as JsonRpc from "../protocol/JsonRpc.ts";
import * as Mcp from "../protocol/Mcp.ts";
import { Catalog } from "./Catalog.ts";
import { capabilitiesFor } from "./ChildRequests.ts";
import { Launcher } from "./Launcher.ts";
import * as ModernChild from "./ModernChild.ts";
import type { Connection } from "./Router.ts";
import { ToolLister } from "./ToolLister.ts";

export interface Handshake {
  /** Puts the child's answer in the catalog. The connection that it gives takes legacy calls. */
  readonly open: (connection: Connection) => Effect.Effect<Connection, ChildEnded, Scope.Scope>;
  /** Completes when the catalog says whether a child that took the handshake speaks 2026-07-28 too. */
  readonly discover: Effect.Effect<unknown>;
}

export const Handshake = Context.Service<Handshake>("xcode-mcp-bridge/Handshake");

/** Long enough for `npx` or `uvx` to download a server first. */
const patienceMinutes = 5;
const probeLimit = "5 seconds";

const make = Effect.gen(function* () {
  const policy = yield* currentPolicy;
  const launcher = yield* Launcher;
  const catalog = yield* Catalog;
  const lister = yield* ToolLister;
  const params = JsonRpc.params({
    protocolVersion: Json.encode(launcher.revision),
    capabilities: capabilitiesFor(policy),
    clientInfo: Json.encode(Product.implementation),
  });
  const isLegacyOnly = (handshake?: Json.Json) => policy.legacy || catalog.needsApproval(handshake);
  /** A server that crashes on the probe, or ignores it, is not probed again. */
  let answersProbe = true;
  let discover: Handshake["discover"] = Effect.void;

  /**
   * Many servers that know both eras keep to the era of their first request. The modern one serves
   * all clients best, since each question in it has an owner. So the first `initialize` has the
   * modern envelope: such a server refuses it, and a legacy one ignores the `_meta`.
   */
  const initialize = Effect.fnUntraced(function* ({ request }: Connection) {
    if (!isLegacyOnly()) {
      const reply = yield* request(ModernChild.toModern({ method: "initialize", params }));
      if (reply._tag === "Result") return reply;
    }
    return yield* request({ method: "initialize", params });
  });

  const probe = Effect.fnUntraced(
    function* (connection: Connection) {
      answersProbe = false;
      const discovery = yield* ModernChild.discover(connection);
      answersProbe = true;
      if (discovery !== undefined) yield* ModernChild.listenForChanges(connection);
      return discovery;
    },
    Effect.timeout(probeLimit),
    Effect.orElseSucceed(() => undefined),
  );

  /** A legacy server may log pages of warnings at the probe, so it waits until a modern client comes. */
  const probeOnDemand = Effect.fnUntraced(function* (connection: Connection, handshake: Json.Json) {
    const wanted = yield* Latch.make();
    const probing = yield* wanted.await.pipe(
      Effect.andThen(probe(connection)),
      Effect.flatMap((discovery) => catalog.setHandshake(Json.patch(handshake, { discovery }))),
      Effect.forkScoped,
    );
    // A server that has answered a later request is probably ignoring the probe.
    const isIgnored = wanted.await.pipe(
      Effect.andThen(lister.refresh),
      Effect.andThen(Effect.sleep("250 millis")),
    );
    const waiting = yield* Effect.forkScoped(Effect.raceFirst(Fiber.await(probing), isIgnored));
    discover = Effect.andThen(wanted.open, Fiber.await(waiting));
  });

  const openLegacy = Effect.fnUntraced(function* (connection: Connection, handshake: Json.Json) {
    connection.notify("notifications/initialized");
    // Servers of earlier revisions cannot know the modern one, and some crash on an unknown method.
    const revision = Json.string(Json.at(handshake, "protocolVersion"));
    const mayBeModern =
      revision === Mcp.newestLegacyRevision && answersProbe && !isLegacyOnly(handshake);
    const wasModern = catalog.discovery() !== undefined;

    if (mayBeModern && !wasModern) yield* probeOnDemand(connection, handshake);
    const discovery = mayBeModern && wasModern ? yield* probe(connection) : undefined;
    yield* catalog.setHandshake(Json.patch(handshake, { discovery }));
  });

  const openModern = Effect.fnUntraced(function* (connection: Connection, discovery: Json.Json) {
    const handshake = Json.object({
      capabilities: Json.at(discovery, "capabilities"),
      serverInfo: Json.at(discovery, "_meta", Mcp.Meta.serverInfo),
      instructions: Json.at(discovery, "instructions"),
      discovery,
    });
    yield* catalog.setHandshake(handshake);
    return yield* ModernChild.takeLegacyCalls(connection);
  });

  const open = Effect.fnUntraced(
    function* (connection: Connection) {
      const reply = yield* initialize(connection);
      if (reply._tag === "Result") {
        return yield* Effect.as(openLegacy(connection, reply.result), connection);
      }

      // A modern server may refuse `initialize` with any code.
      const code = JsonRpc.errorCode(reply);
      const namesVersion = code === JsonRpc.Code.unsupportedVersion;
      const mayBeModern = !policy.legacy && (namesVersion || !catalog.needsApproval());
      const discovery = mayBeModern ? yield* probe(connection) : undefined;
      if (discovery !== undefined) return yield* openModern(connection, discovery);

      return yield* new ChildEnded({
        reason: namesVersion ? { _tag: "NoCommonRevision" } : { _tag: "HandshakeRefused", code },
        lastWords: JsonRpc.errorMessage(reply.error),
      });
    },
    Effect.catchTag("CallError", () => new ChildEnded({ reason: { _tag: "HandshakeUnreadable" } })),
    Effect.timeoutOrElse({
      duration: `${patienceMinutes} minutes`,
      orElse: () =>
        new ChildEnded({ reason: { _tag: "HandshakeTimedOut", minutes: patienceMinutes } }),
    }),
  );

  return { open, discover: Effect.suspend(() => discover) };
});

export const layer = Layer.effect(Handshake, make);
