/** Requests of the modern era, 2026-07-28. Each stands alone, and is translated only for a legacy server. */
import * as Effect from "effect/Effect";
import { isToolError, type RequestError } from "../contract/CallError.ts";
import { Upstream } from "../contract/Upstream.ts";
import * as ClientCapabilities from "../protocol/ClientCapabilities.ts";
import * as Json from "../protocol/Json.ts";
import * as JsonRpc from "../protocol/JsonRpc.ts";
import * as Mcp from "../protocol/Mcp.ts";
import * as Modern from "../protocol/Modern.ts";
import { methodNotFound, ProtocolError } from "../protocol/ProtocolError.ts";
import * as InputRequired from "./features/InputRequired.ts";
import { Listens } from "./features/Listens.ts";
import { admits, LogLevels } from "./features/LogLevels.ts";
import * as Owners from "./features/Owners.ts";
import * as UrlElicitations from "./features/UrlElicitations.ts";
import * as Forward from "./Forward.ts";
import { ServerCapabilities } from "./ServerCapabilities.ts";
import type { Channel } from "./session/Client.ts";
import { Guests } from "./session/Guests.ts";

const legacyOnly = new Set([
  "initialize",
  "initialized",
  "ping",
  "logging/setLevel",
  "resources/subscribe",
  "resources/unsubscribe",
]);

const supportedVersions = Json.encode(Mcp.revisions);

/** The client can be asked only through the call's reply, so the call itself has no capabilities. */
const toCall = (
  request: Pick<JsonRpc.Request, "method" | "params">,
  channel: Channel,
  { logLevel }: Modern.Envelope,
) =>
  Forward.toCall(request, channel, {
    capabilities: [],
    ask: (method, params) => Effect.succeed(ClientCapabilities.refusal(method, params)),
    notify:
      logLevel &&
      ((method, params) => {
        if (admits(logLevel, params)) channel.send(JsonRpc.encodeNotification(method, params));
      }),
  });

export const make = Effect.gen(function* () {
  const upstream = yield* Upstream;
  const server = yield* ServerCapabilities;
  const guests = yield* Guests;
  const listens = yield* Listens;
  const logLevels = yield* LogLevels;
  const withOwner = yield* Owners.make;
  const forward = yield* Forward.make;
  const forwardInRounds = yield* InputRequired.make(forward);

  const discover = Effect.map(server.awaited, ({ capabilities, instructions }) =>
    JsonRpc.result(Json.object({ supportedVersions, capabilities, instructions })),
  );

  const withLogLevel = <A, E>(answer: Effect.Effect<A, E>, level: Mcp.LogLevel | undefined) =>
    level === undefined
      ? answer
      : logLevels
          .want(answer, level)
          .pipe(Effect.andThen(answer), Effect.ensuring(logLevels.release(answer)));

  const withServerInfo = (method: string, reply: JsonRpc.Reply) =>
    Modern.fillIn(method, reply, server.current().serverInfo);

  const translate = (request: JsonRpc.Request, channel: Channel, envelope: Modern.Envelope) => {
    const { method, params } = request;
    const { capabilities } = envelope;
    if (method === "server/discover") return discover;

    const call = toCall({ method, params: Modern.toLegacyParams(params) }, channel, envelope);
    if (!InputRequired.methods.has(method)) return forward(call);
    const inRounds = forwardInRounds({ request, client: channel.client, capabilities, call });
    return UrlElicitations.intoInputRequired(inRounds, params, capabilities);
  };

  const askServer = Effect.fnUntraced(function* (
    request: JsonRpc.Request,
    channel: Channel,
    envelope: Modern.Envelope,
  ): Effect.fn.Return<JsonRpc.Reply, RequestError> {
    const { method, params } = request;
    const discovery = upstream.discovery && (yield* upstream.discovery);
    if (discovery !== undefined) {
      const reply =
        method === "server/discover"
          ? JsonRpc.result(Json.patch(discovery, { supportedVersions }))
          : yield* Forward.send(upstream, toCall(request, channel, envelope));
      return Modern.fillIn(method, reply);
    }

    const answer = Effect.suspend(() => translate(request, channel, envelope));
    const reply = yield* withLogLevel(answer, envelope.logLevel);
    return reply._tag === "Error"
      ? Modern.toError(UrlElicitations.intoMessage(reply), params)
      : withServerInfo(method, reply);
  });

  return Effect.fnUntraced(function* (request: JsonRpc.Request, channel: Channel) {
    const { client } = channel;
    const envelope = yield* Effect.fromResult(Modern.readEnvelope(request.params));
    if (envelope.revision !== Mcp.modernRevision) {
      return yield* new ProtocolError({ _tag: "UnsupportedVersion", requested: envelope.revision });
    }
    // A legacy session may probe with `server/discover`, and must keep the revision that it agreed to.
    if (!client.isInitialized) client.revision = Mcp.modernRevision;
    client.introduce(envelope.clientInfo);
    yield* guests.identify(client);

    const { method } = request;
    if (legacyOnly.has(method)) return yield* methodNotFound(method);
    if (method === "subscriptions/listen") {
      return withServerInfo(method, yield* listens.serve(request, channel));
    }

    const wantsLogs = envelope.logLevel !== undefined;
    return yield* withOwner(client, wantsLogs, askServer(request, channel, envelope)).pipe(
      // A tool error is a result, and needs the same additions as any other.
      Effect.catchIf(
        (error) => isToolError(method, error),
        ({ message }) => Effect.succeed(withServerInfo(method, Mcp.toolError(message))),
      ),
    );
  });
});
