/** The HTTP+SSE connection from the `stdio` command to the service, reopened whenever it ends. */
import * as Data from "effect/Data";
import * as Deferred from "effect/Deferred";
import * as Effect from "effect/Effect";
import * as Fiber from "effect/Fiber";
import * as Latch from "effect/Latch";
import * as Result from "effect/Result";
import * as Stream from "effect/Stream";
import * as HttpClient from "effect/http/HttpClient";
import * as HttpClientRequest from "effect/http/HttpClientRequest";
import type { Address } from "../../config/Settings.ts";
import * as AwakeClock from "../../platform/AwakeClock.ts";
import * as Json from "../../protocol/Json.ts";
import * as Lines from "../../protocol/Lines.ts";
import * as Listener from "../control/Listener.ts";
import * as LocalHttp from "../control/LocalHttp.ts";

export interface Target {
  readonly address: Address;
  /** Undefined for the default server. */
  readonly server: string | undefined;
  /** Tells the service that each new connection is the same agent's, where that agent works, and which tools it lists. */
  readonly agent: { readonly adapter: string; readonly folder: string; readonly tools: string };
}

type Reason =
  | { readonly _tag: "NotRunning" | "PortTaken"; readonly port: number }
  | { readonly _tag: "Refused"; readonly status: number; readonly body: string }
  | { readonly _tag: "Unproven"; readonly origin: string }
  | { readonly _tag: "Lost" };

export class ConnectionError extends Data.TaggedError("ConnectionError")<{
  readonly reason: Reason;
}> {
  override get message() {
    const { reason } = this;
    switch (reason._tag) {
      case "NotRunning":
        return `The xcode-mcp-bridge service is not running on port ${reason.port}. Start it with \`xcode-mcp-bridge start\`, then try again.`;
      case "PortTaken":
        return `Port ${reason.port} is held by a program that is not the xcode-mcp-bridge service. Run \`xcode-mcp-bridge doctor\`.`;
      case "Unproven":
        return Listener.unproven(reason.origin);
      case "Lost":
        return "The connection to the xcode-mcp-bridge service was lost before it answered. The call may have taken effect, so check before you repeat it.";
      case "Refused":
        return LocalHttp.refusalText(reason);
    }
  }
}

const failure = (reason: Reason) => new ConnectionError({ reason });
export const lost = () => failure({ _tag: "Lost" });

export interface Connection {
  readonly post: (
    message: Json.Json,
  ) => Effect.Effect<void, ConnectionError, HttpClient.HttpClient>;
  /** Completes when the stream has ended. */
  readonly ended: Effect.Effect<void>;
}

/** The service writes a comment every 15 s. */
const longestSilence = "60 seconds";

const dataPrefix = "data: ";

/** Our own service writes the stream, so each event is one `data` line, and the first is the endpoint. */
const dataOf = (frame: Lines.Frame) =>
  frame._tag === "Line" && frame.text.startsWith(dataPrefix)
    ? frame.text.slice(dataPrefix.length)
    : undefined;

const open = Effect.fnUntraced(function* (
  target: Target,
  onMessage: (message: Json.Json) => Effect.Effect<void>,
) {
  const { port } = target.address;
  const notRunning = () => failure({ _tag: "NotRunning", port });
  const service = yield* Listener.identify(target.address);
  if (service._tag === "None") return yield* notRunning();
  if (service._tag === "OtherProgram") return yield* failure({ _tag: "PortTaken", port });
  if (!Listener.isProven(service)) {
    return yield* failure({ _tag: "Unproven", origin: service.origin });
  }

  const headers = { ...service.headers, ...LocalHttp.wikiKeyHeaders() };
  const query = new URLSearchParams({ via: "stdio", ...target.agent });
  const prefix = target.server === undefined ? "" : `/${encodeURIComponent(target.server)}`;
  const response = yield* HttpClient.get(`${service.origin}${prefix}/sse?${query}`, {
    headers,
  }).pipe(Effect.timeout("15 seconds"), Effect.mapError(notRunning));
  if (response.status !== 200) {
    const body = yield* Effect.orElseSucceed(response.text, () => "");
    return yield* failure({ _tag: "Refused", status: response.status, body });
  }

  const endpoint = yield* Deferred.make<string, ConnectionError>();
  const onFrame = (frame: Lines.Frame) => {
    const data = dataOf(frame);
    if (data === undefined) return Effect.void;
    if (!Deferred.isDoneUnsafe(endpoint)) {
      return Deferred.succeed(endpoint, service.origin + data);
    }
    const message = Json.validate(data);
    return Result.isSuccess(message) ? onMessage(message.success) : Effect.void;
  };
  const reader = yield* Lines.split(
    Stream.timeout(response.stream, longestSilence),
    LocalHttp.maxMessageBytes,
  ).pipe(
    Stream.runForEach(onFrame),
    Effect.ignore,
    Effect.andThen(Deferred.fail(endpoint, notRunning())),
    Effect.forkScoped,
  );
  const request = HttpClientRequest.post(yield* Deferred.await(endpoint), { headers });

  const post = (message: Json.Json) =>
    request.pipe(
      HttpClientRequest.bodyUint8Array(Json.toBytes(message), "application/json"),
      // No timeout, since a frozen service would still run the call later. This fails when the stream does.
      LocalHttp.sendPatiently,
      Effect.mapError(lost),
      Effect.raceFirst(Effect.andThen(Fiber.await(reader), lost)),
      Effect.flatMap(({ status, body }) =>
        status === 202 ? Effect.void : failure({ _tag: "Refused", status, body }),
      ),
    );
  return { post, ended: Effect.asVoid(Fiber.join(reader)) } satisfies Connection;
});

/** A restart takes about this long. Past it, a request is told at once that the service is down. */
const restartMillis = 3_000;
const retryPause = "50 millis";

export interface Hooks {
  readonly onMessage: (message: Json.Json) => Effect.Effect<void>;
  /** Runs before anything else is sent on a new connection. */
  readonly onOpen: (connection: Connection) => ReturnType<Connection["post"]>;
  readonly onClose: Effect.Effect<void>;
}

/** Keeps reconnecting in the background. The Effect that it gives waits for the connection, or for one failed attempt. */
export const keep = Effect.fnUntraced(function* <R>(
  target: Effect.Effect<Target, never, R>,
  hooks: Hooks,
) {
  const wanted = yield* Latch.make();
  let next = Deferred.makeUnsafe<Connection, ConnectionError>();
  let downSince = yield* AwakeClock.millis;

  const holdConnection = Effect.gen(function* () {
    const connection = yield* open(yield* target, hooks.onMessage);
    yield* hooks.onOpen(connection);
    yield* Deferred.succeed(next, connection);
    yield* connection.ended;
    next = Deferred.makeUnsafe();
    downSince = yield* AwakeClock.millis;
    yield* hooks.onClose;
  }).pipe(Effect.scoped);

  const afterFailure = Effect.fnUntraced(function* (failure: ConnectionError) {
    if ((yield* AwakeClock.millis) - downSince < restartMillis) {
      return yield* Effect.sleep(retryPause);
    }
    const failed = next;
    next = Deferred.makeUnsafe();
    wanted.closeUnsafe();
    yield* Deferred.fail(failed, failure);
    yield* Effect.timeoutOption(wanted.await, "2 seconds");
  });

  yield* holdConnection.pipe(
    Effect.andThen(Effect.sleep(retryPause)),
    Effect.catch(afterFailure),
    Effect.forever,
    Effect.forkScoped,
  );

  return Effect.suspend(() => {
    wanted.openUnsafe();
    return Deferred.await(next);
  });
});
