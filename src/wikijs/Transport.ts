/** HTTP to the configured wiki and nowhere else, bounded in time, size and requests at once. */
import * as NodeHttpClient from "@effect/platform-node/NodeHttpClient";
import * as NodeStream from "@effect/platform-node/NodeStream";
import * as ByteSize from "effect/ByteSize";
import * as Effect from "effect/Effect";
import * as HttpBody from "effect/http/HttpBody";
import * as HttpClient from "effect/http/HttpClient";
import type { HttpClientError } from "effect/http/HttpClientError";
import * as HttpClientRequest from "effect/http/HttpClientRequest";
import type { HttpClientResponse } from "effect/http/HttpClientResponse";
import type * as Redacted from "effect/Redacted";
import * as Schema from "effect/Schema";
import * as Semaphore from "effect/Semaphore";
import * as Stream from "effect/Stream";
import http from "node:http";
import https from "node:https";
import { createUnzip } from "node:zlib";
import * as Product from "../platform/Product.ts";
import { MiB } from "../protocol/Limits.ts";
import * as WikiError from "./WikiError.ts";
import * as Limits from "./WikiLimits.ts";

interface Request {
  /** Below the wiki's address, with a leading slash. */
  readonly route: string;
  readonly key: Redacted.Redacted<string> | undefined;
  /** Makes it a POST. */
  readonly json?: object;
  readonly seconds?: number | undefined;
  readonly isWrite?: boolean;
}

export type Transport = Effect.Success<ReturnType<typeof make>>;

const hasCode = Schema.is(Schema.Struct({ code: Schema.String }));

const localNetworkPrivacy =
  "If it is on your local network and answers in a terminal, macOS's Local Network privacy may be blocking the installed service: allow node under System Settings > Privacy & Security > Local Network, or run the service from a terminal.";

const tooLarge = () =>
  WikiError.unexpected(
    `The wiki's answer is larger than the limit of ${Limits.responseBytes / MiB} MiB.`,
  );

type Bytes = Stream.Stream<Uint8Array, HttpClientError | WikiError.WikiError>;

const decompressed = ({ headers, stream }: HttpClientResponse): Bytes =>
  /gzip|deflate/i.test(headers["content-encoding"] ?? "")
    ? NodeStream.pipeThroughDuplex(stream, {
        evaluate: createUnzip,
        onError: () => WikiError.unexpected("The wiki's answer is damaged. Try again."),
      })
    : stream;

const readBody = (response: HttpClientResponse) =>
  Stream.limitBytes(decompressed(response), ByteSize.bytes(Limits.responseBytes), (): Bytes =>
    Stream.fail(tooLarge()),
  ).pipe(Stream.decodeText(), Stream.mkString);

const sentHeaders = {
  accept: "*/*",
  "accept-encoding": "gzip, deflate",
  "user-agent": `${Product.name}/${Product.version}`,
};

/** Not `fetch`, which on macOS can throw from a socket's event, and so end the process. */
const nodeClient = Effect.provideService(NodeHttpClient.makeNodeHttp, NodeHttpClient.HttpAgent, {
  http: http.globalAgent,
  https: https.globalAgent,
});

export const make = Effect.fnUntraced(function* (base: string) {
  const client = HttpClient.withScope(yield* nodeClient);
  const reads = yield* Semaphore.make(Limits.readsAtOnce);
  // A write that queued behind reads would leave time for someone else's save.
  const writes = yield* Semaphore.make(Limits.writesAtOnce);

  const unreachable = (what: string, advice = "") =>
    WikiError.unreachable(
      `The wiki at ${base} ${what}. Check its address, that it is running, and any VPN it needs.${advice}`,
    );

  // Only the code is passed on, as the error's text can quote the request's headers.
  const connectionFailed = ({ reason: { cause } }: HttpClientError) => {
    const code = hasCode(cause) ? cause.code : undefined;
    const advice = code === "EHOSTUNREACH" ? ` ${localNetworkPrivacy}` : "";
    return unreachable(`cannot be reached${code ? ` (${code})` : ""}`, advice);
  };

  const redirected = (location: string) =>
    WikiError.unreachable(
      `The wiki at ${base} redirects to ${location.replace(/[?#].*/, "").slice(0, 200)}, and keys never follow a redirect. Configure the wiki's final address, and let API keys past any sign-in proxy.`,
    );

  const exchange = Effect.fnUntraced(function* ({ route, key, json }: Request) {
    const request = HttpClientRequest.make(json ? "POST" : "GET")(base + route, {
      headers: sentHeaders,
      body: json && HttpBody.jsonUnsafe(json),
    });
    const response = yield* client.execute(
      key ? HttpClientRequest.bearerToken(request, key) : request,
    );
    const { status, headers } = response;
    if (status >= 300 && status < 400) return yield* redirected(headers.location ?? "elsewhere");
    if (status >= 502 && status <= 504) {
      return yield* unreachable(`is unavailable (HTTP ${status})`);
    }
    return { status, body: yield* readBody(response) };
  }, Effect.scoped);

  const send = (request: Request) => {
    const { key, isWrite, seconds = isWrite ? Limits.writeSeconds : Limits.readSeconds } = request;
    return exchange(request).pipe(
      Effect.catchTag("HttpClientError", connectionFailed),
      // The probe has no key, and must not queue behind calls.
      key ? Semaphore.withPermit(isWrite ? writes : reads) : (unqueued) => unqueued,
      Effect.timeoutOrElse({
        duration: `${seconds} seconds`,
        orElse: () => unreachable(`timed out: no answer within ${seconds} s`),
      }),
      Effect.provideService(HttpClient.TracerDisabledWhen, () => true),
    );
  };

  return { base, send };
});
