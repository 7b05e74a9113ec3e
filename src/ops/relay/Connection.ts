/** One HTTP+SSE connection from the `stdio` command to the service. */
import * as Data from "effect/Data";
import * as Deferred from "effect/Deferred";
import * as Effect from "effect/Effect";
import * as Fiber from "effect/Fiber";
import * as Result from "effect/Result";
import * as Stream from "effect/Stream";
import * as HttpClient from "effect/http/HttpClient";
import * as HttpClientRequest from "effect/http/HttpClientRequest";
import type { Address } from "../../config/Settings.ts";
import * as Json from "../../protocol/Json.ts";
import * as JsonRpc from "../../protocol/JsonRpc.ts";
import * as Limits from "../../protocol/Limits.ts";
import * as Lines from "../../protocol/Lines.ts";
import * as Listener from "../control/Listener.ts";
import * as LocalHttp from "../control/LocalHttp.ts";
import { wikiKeyHeaders } from "../control/WikiKey.ts";

export interface Target {
  readonly address: Address;
  /** Undefined for the default server. */
  readonly server: string | undefined;
  /** Tells the service that each new connection is the same agent's, and where that agent works. */
  readonly agent: { readonly adapter: string; readonly folder: string };
}

type Reason =
  | { readonly _tag: "NotRunning" | "PortTaken"; readonly port: number }
  | { readonly _tag: "Refused"; readonly status: number; readonly body: string }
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
      case "Lost":
        return "The connection to the xcode-mcp-bridge service was lost before it answered. The call may have taken effect, so check before you repeat it.";
      case "Refused": {
        const error = Json.at(Json.parse(reason.body), "error");
        return error ? JsonRpc.errorMessage(error) : `The service answered HTTP ${reason.status}.`;
      }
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

export const open = Effect.fnUntraced(function* (
  target: Target,
  onMessage: (message: Json.Json) => Effect.Effect<void>,
) {
  const { port } = target.address;
  const notRunning = () => failure({ _tag: "NotRunning", port });
  const service = yield* Listener.identify(target.address);
  if (service._tag === "None") return yield* notRunning();
  if (service._tag === "OtherProgram") return yield* failure({ _tag: "PortTaken", port });

  const headers = { ...service.headers, ...wikiKeyHeaders() };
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
  // Repair may copy a result's text into `structuredContent`, so a message can outgrow the limit.
  const reader = yield* Lines.split(
    Stream.timeout(response.stream, longestSilence),
    3 * Limits.upstreamMessageBytes,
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
      // No timeout: a service that was frozen would still run the call. The stream's silence sets the limit.
      LocalHttp.sendPatiently,
      Effect.mapError(lost),
      Effect.raceFirst(Effect.andThen(Fiber.await(reader), lost)),
      Effect.flatMap(({ status, body }) =>
        status === 202 ? Effect.void : failure({ _tag: "Refused", status, body }),
      ),
    );
  return { post, ended: Effect.asVoid(Fiber.join(reader)) } satisfies Connection;
});
