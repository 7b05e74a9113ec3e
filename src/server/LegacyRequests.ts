/** Requests of the legacy era, 2024-11-05 to 2025-11-25. */
import * as Effect from "effect/Effect";
import type { RequestError } from "../contract/CallError.ts";
import * as ClientCapabilities from "../protocol/ClientCapabilities.ts";
import * as Json from "../protocol/Json.ts";
import * as JsonRpc from "../protocol/JsonRpc.ts";
import * as Mcp from "../protocol/Mcp.ts";
import { invalidParam, methodNotFound, ProtocolError } from "../protocol/ProtocolError.ts";
import { admits, LogLevels } from "./features/LogLevels.ts";
import { ServerRequests } from "./features/ServerRequests.ts";
import { Subscriptions } from "./features/Subscriptions.ts";
import * as Forward from "./Forward.ts";
import { ServerCapabilities } from "./ServerCapabilities.ts";
import type { Channel, Client } from "./session/Client.ts";
import { Sessions } from "./session/Sessions.ts";

type Handler = (
  request: JsonRpc.Request,
  channel: Channel,
) => Effect.Effect<JsonRpc.Reply, RequestError>;

const acknowledge: Handler = () => Effect.succeed(JsonRpc.emptyResult);
const modernOnly: Handler = ({ method }) => Effect.fail(methodNotFound(method));

export const make = Effect.gen(function* () {
  const server = yield* ServerCapabilities;
  const sessions = yield* Sessions;
  const subscriptions = yield* Subscriptions;
  const logLevels = yield* LogLevels;
  const serverRequests = yield* ServerRequests;
  const forward = yield* Forward.make;

  const initialize: Handler = Effect.fnUntraced(function* ({ params }, { client }) {
    const requested = Json.string(params.get("protocolVersion"));
    client.revision = Mcp.isLegacyRevision(requested) ? requested : Mcp.newestLegacyRevision;
    client.isInitialized = true;
    client.capabilities = ClientCapabilities.declaredIn(params.get("capabilities"));
    client.introduce(params.get("clientInfo"));
    yield* sessions.save(client);

    const { capabilities, serverInfo, instructions } = yield* server.awaited;
    const protocolVersion = Json.encode(client.revision);
    return JsonRpc.result(Json.object({ protocolVersion, capabilities, serverInfo, instructions }));
  });

  const requireSession = Effect.fnUntraced(function* (method: string, client: Client) {
    yield* server.require(method);
    if (!client.hasSession) return yield* new ProtocolError({ _tag: "NeedsSession", method });
  });

  const setLevel: Handler = Effect.fnUntraced(function* ({ method, params }, { client }) {
    yield* requireSession(method, client);
    const level = Mcp.logLevelOf(params.get("level"));
    if (level === undefined) {
      return yield* invalidParam("level", `one of ${Mcp.logLevels.join(", ")}`);
    }

    client.logLevel = level;
    yield* logLevels.want(client, level);
    yield* sessions.save(client);
    return JsonRpc.emptyResult;
  });

  const changeSubscription: Handler = Effect.fnUntraced(function* ({ method, params }, { client }) {
    yield* requireSession(method, client);
    const uri = Json.string(params.get("uri"));
    if (uri === undefined) return yield* invalidParam("uri", "a string");

    const reply = yield* method === "resources/subscribe"
      ? subscriptions.subscribe(client, uri)
      : Effect.as(subscriptions.unsubscribe(client, uri), JsonRpc.emptyResult);
    yield* sessions.save(client);
    return reply;
  });

  const toUpstream: Handler = (request, channel) => {
    const { client } = channel;
    const call = Forward.toCall(request, channel, {
      capabilities: client.capabilities,
      ask: (method, params) => serverRequests.ask(channel, method, params),
      listRoots: client.capabilities.includes("roots")
        ? serverRequests.ask(channel, "roots/list", Json.noMembers)
        : undefined,
      notify: (method, params) => {
        if (!admits(client.logLevel ?? "debug", params)) return;
        const message = JsonRpc.encodeNotification(method, params);
        if (!channel.send(message)) client.streams.send(message);
      },
    });
    return Effect.map(forward(call), (reply) => {
      serverRequests.noteReply(client, reply);
      return reply;
    });
  };

  const local = new Map<string, Handler>([
    ["initialize", initialize],
    ["ping", acknowledge],
    // Hand-written clients give the notification an id, under either spelling.
    ["initialized", acknowledge],
    ["notifications/initialized", acknowledge],
    ["logging/setLevel", setLevel],
    ["resources/subscribe", changeSubscription],
    ["resources/unsubscribe", changeSubscription],
    ["server/discover", modernOnly],
    ["subscriptions/listen", modernOnly],
  ]);

  return (request: JsonRpc.Request, channel: Channel) =>
    (local.get(request.method) ?? toUpstream)(request, channel);
});
