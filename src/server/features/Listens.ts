/** `subscriptions/listen`: a request that stays open and carries the changes that it asked for. */
import * as Context from "effect/Context";
import * as Deferred from "effect/Deferred";
import * as Effect from "effect/Effect";
import * as Layer from "effect/Layer";
import type { RequestError } from "../../contract/CallError.ts";
import type { CallEvent } from "../../contract/Call.ts";
import { Upstream } from "../../contract/Upstream.ts";
import * as Json from "../../protocol/Json.ts";
import * as JsonRpc from "../../protocol/JsonRpc.ts";
import * as Limits from "../../protocol/Limits.ts";
import * as Mcp from "../../protocol/Mcp.ts";
import { invalidParam, ProtocolError } from "../../protocol/ProtocolError.ts";
import { ServerCapabilities } from "../ServerCapabilities.ts";
import type { Channel } from "../session/Client.ts";
import { type Holder, Subscriptions } from "./Subscriptions.ts";

export interface Listens {
  readonly serve: (
    request: JsonRpc.Request,
    channel: Channel,
  ) => Effect.Effect<JsonRpc.Reply, RequestError>;
  readonly following: (list: Mcp.List) => ReadonlyArray<Holder>;
  /** Ends each listen with its result. */
  readonly closeAll: Effect.Effect<void>;
}

export const Listens = Context.Service<Listens>("xcode-mcp-bridge/Listens");

interface Listen extends Holder {
  readonly lists: ReadonlyArray<Mcp.List>;
}

const filterKey = (list: Mcp.List) => `${list}ListChanged`;

const coreKeys = new Set([...Mcp.lists.map(filterKey), "resourceSubscriptions"]);

const make = Effect.gen(function* () {
  const capabilities = yield* ServerCapabilities;
  const upstream = yield* Upstream;
  const subscriptions = yield* Subscriptions;
  const open = new Set<Listen>();
  const held = { count: 0, bytes: 0 };
  const closing = Deferred.makeUnsafe<void>();

  /** Only the server knows what an extension's filter means. Such a listen is its own, and ends with its process. */
  const passOn = ({ id, method, params }: JsonRpc.Request, channel: Channel) => {
    const retag = (fields: Json.Members) => Mcp.withMeta(fields, { [Mcp.Meta.subscriptionId]: id });
    const report = (event: CallEvent) => {
      if (event._tag !== "Notification") return;
      channel.send(JsonRpc.encodeNotification(event.method, retag(event.params)));
    };
    return Effect.map(upstream.request({ method, params, report }), (reply) =>
      reply._tag === "Error"
        ? reply
        : JsonRpc.result(Json.fromMembers(retag(Json.members(reply.result)))),
    );
  };

  /** Counts a listen against the limits until its scope closes. It keeps its request for that long. */
  const admit = Effect.fnUntraced(function* ({ params }: JsonRpc.Request) {
    const bytes = Json.sizeOf(params);
    const count = (change: 1 | -1) =>
      Effect.sync(() => {
        held.count += change;
        held.bytes += change * bytes;
      });
    yield* Effect.acquireRelease(count(1), () => count(-1));
    if (held.count > Limits.sessions || held.bytes > Limits.subscriptionBytes) {
      return yield* new ProtocolError({ _tag: "TooManyListens" });
    }
  });

  const serve = Effect.fnUntraced(function* (request: JsonRpc.Request, channel: Channel) {
    const filter = request.params.get("notifications");
    if (!Json.isObject(filter)) return yield* invalidParam("notifications", "an object");
    yield* admit(request);

    const isExtended = [...Json.members(filter).keys()].some((key) => !coreKeys.has(key));
    if (isExtended && upstream.discovery && (yield* upstream.discovery)) {
      return yield* passOn(request, channel);
    }

    const server = yield* capabilities.awaited;
    const lists = Mcp.lists.filter(
      (list) => Json.isTrue(Json.at(filter, filterKey(list))) && server.supports(`${list}/list`),
    );
    if (Json.count(Json.at(filter, "resourceSubscriptions")) > Limits.subscriptionsPerClient) {
      return yield* new ProtocolError({ _tag: "TooManyUris" });
    }
    const uris = server.supports("resources/subscribe")
      ? Json.elements(Json.at(filter, "resourceSubscriptions")).flatMap(
          (uri) => Json.string(uri) ?? [],
        )
      : [];

    const tag = { [Mcp.Meta.subscriptionId]: request.id };
    const send = (method: string, params: Json.Members) =>
      channel.send(JsonRpc.encodeNotification(method, Mcp.withMeta(params, tag)));
    const listen: Listen = {
      lists,
      subscriptions: new Set(),
      // Nothing may come before the acknowledgement.
      announce: (method, params) => {
        if (open.has(listen)) send(method, params);
      },
    };
    yield* Effect.addFinalizer(() => {
      open.delete(listen);
      return subscriptions.release(listen);
    });
    // Together, so that a server that is down is waited for once.
    yield* Effect.forEach(uris, (uri) => subscriptions.subscribe(listen, uri), {
      concurrency: Limits.subscriptionsPerClient,
    });

    const notifications = Json.encode({
      ...Object.fromEntries(lists.map((list) => [filterKey(list), true])),
      resourceSubscriptions: listen.subscriptions.size > 0 ? [...listen.subscriptions] : undefined,
    });
    send("notifications/subscriptions/acknowledged", JsonRpc.params({ notifications }));
    open.add(listen);

    yield* Deferred.await(closing);
    return JsonRpc.result(Json.object({ _meta: Json.object(tag) }));
  }, Effect.scoped);

  return Listens.of({
    serve,
    following: (list) => [...open].filter(({ lists }) => lists.includes(list)),
    closeAll: Effect.andThen(Deferred.succeed(closing, undefined), Effect.yieldNow),
  });
});

export const layer = Layer.effect(Listens, make);
