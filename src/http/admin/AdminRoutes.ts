/** The routes beside MCP: the status and its page, the user's controls, and `/healthz`. */
import * as Clock from "effect/Clock";
import * as Effect from "effect/Effect";
import * as Exit from "effect/Exit";
import * as Scope from "effect/Scope";
import * as HttpServerResponse from "effect/http/HttpServerResponse";
import files from "virtual:page-files";
import * as ServerIdentity from "../../config/clients/ServerIdentity.ts";
import {
  bindHost,
  defaultHost,
  needsToken,
  originOf,
  type Settings,
} from "../../config/Settings.ts";
import * as Token from "../../config/Token.ts";
import * as State from "../../contract/State.ts";
import type { Commands, Status } from "../../contract/Status.ts";
import { Observations } from "../../platform/Observations.ts";
import * as Product from "../../platform/Product.ts";
import * as Json from "../../protocol/Json.ts";
import * as Calls from "../../server/calls/Calls.ts";
import { drain } from "../../server/calls/Calls.ts";
import * as Metrics from "../../server/calls/Metrics.ts";
import { type McpServer, Servers } from "../../server/McpServer.ts";
import * as Http from "../Http.ts";
import { HttpError } from "../HttpError.ts";
import * as StatusStream from "./StatusStream.ts";

interface Route {
  readonly method: "GET" | "POST";
  /** The same for everyone: it shows and changes nothing of the user's. */
  readonly isStatic?: true;
  readonly handle: (request: Http.Request) => Effect.Effect<Http.Response, HttpError, Scope.Scope>;
}

export const unknownServer = (servers: Servers) =>
  new HttpError({ _tag: "UnknownServer", names: servers.all().map(({ spec }) => spec.name) });

const done = (message: string) => Http.json(Json.encode({ message }));

const contentPolicy = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
].join("; ");

/** For the page, and for whatever else of ours a browser may be pointed at. */
export const protections: Http.Headers = {
  "content-security-policy": contentPolicy,
  "cross-origin-opener-policy": "same-origin",
  "x-content-type-options": "nosniff",
  "x-frame-options": "DENY",
  "cache-control": "no-store",
};

const pageFile = (name: keyof typeof files, type: string): Route => ({
  method: "GET",
  isStatic: true,
  handle: () =>
    Effect.succeed(HttpServerResponse.text(files[name], { contentType: `${type}; charset=utf-8` })),
});

const isNow = (request: Http.Request) => Http.queryParameter(request, "now") === "true";

export const make = Effect.fnUntraced(function* (settings: Settings, commands: Commands) {
  const servers = yield* Servers;
  const scope = yield* Effect.scope;
  const startedAt = yield* Clock.currentTimeMillis;

  const statusOf = (server: McpServer, now: number) => ({
    ...server.status(now),
    isDefault: server === servers.get(),
  });

  const status = Effect.map(Clock.currentTimeMillis, (now): Status => ({
    version: Product.version,
    pid: process.pid,
    url: originOf(settings),
    tokenRequired: needsToken(settings),
    startedAt,
    now,
    servers: servers.all().map((server) => statusOf(server, now)),
  }));

  const reconnect = Effect.fnUntraced(function* (request: Http.Request) {
    const server = servers.get(Http.queryParameter(request, "server"));
    if (server === undefined) return yield* unknownServer(servers);
    yield* drain(server.calls, isNow(request)).pipe(
      Effect.andThen(server.upstream.reconnect),
      Effect.scoped,
      Effect.annotateLogs("server", server.spec.name),
    );
    const identity = statusOf(server, yield* Clock.currentTimeMillis);
    return done(`Reconnecting ${ServerIdentity.title(identity)}.`);
  });

  const cancel = Effect.fnUntraced(function* (request: Http.Request) {
    const id = Number(Http.queryParameter(request, "call"));
    const [call] = servers.all().flatMap(({ calls }) => calls.active.get(id) ?? []);
    if (call === undefined) return yield* new HttpError({ _tag: "CallEnded" });
    Calls.cancel(call, "CancelledByUser");
    return done("Cancelled the call.");
  });

  /** Waits for the running calls. New ones stay refused for 10 s more, so that the caller has time to stop the service. */
  const drainAll = Effect.gen(function* () {
    const held = yield* Scope.fork(scope);
    const release = Scope.close(held, Exit.void);
    yield* Effect.forEach(servers.all(), ({ calls }) => drain(calls, false), {
      concurrency: "unbounded",
    }).pipe(
      Scope.provide(held),
      Effect.onInterrupt(() => release),
    );
    yield* Effect.forkIn(Effect.delay(release, "10 seconds"), scope);
    return done("No call is running.");
  });

  const reload = (request: Http.Request) =>
    servers.reload(isNow(request)).pipe(
      Effect.map(done),
      Effect.mapError((error) => new HttpError({ _tag: "ConfigRefused", error })),
    );

  const showStatus = Effect.map(status, (now) => Http.json(Json.encode(now)));
  const streamStatus = yield* StatusStream.make(status);

  const contentType = "text/plain; version=0.0.4; charset=utf-8";
  const showMetrics = status.pipe(
    Effect.flatMap(({ servers }) => Metrics.scrape(servers)),
    Effect.map((text) => HttpServerResponse.text(text, { contentType })),
  );

  const { snapshot } = yield* Observations;
  const showObservations = Effect.sync(() => Http.json(Json.encode(snapshot())));

  return new Map<string, Route>([
    ["/", pageFile("index.html", "text/html")],
    ["/assets/main.js", pageFile("main.js", "text/javascript")],
    ["/assets/main.css", pageFile("main.css", "text/css")],
    ["/assets/icon.svg", pageFile("icon.svg", "image/svg+xml")],
    ["/status", { method: "GET", handle: () => showStatus }],
    ["/status/events", { method: "GET", handle: () => streamStatus }],
    [
      "/commands",
      { method: "GET", handle: () => Effect.succeed(Http.json(Json.encode(commands))) },
    ],
    ["/metrics", { method: "GET", handle: () => showMetrics }],
    ["/observations", { method: "GET", handle: () => showObservations }],
    ["/control/reconnect", { method: "POST", handle: reconnect }],
    ["/control/cancel", { method: "POST", handle: cancel }],
    ["/control/reload", { method: "POST", handle: reload }],
    ["/control/drain", { method: "POST", handle: () => drainAll }],
  ]);
});

/**
 * If we are bound elsewhere, a stranger on the commands' default address could fetch a proof for
 * the port alone, and pass it off as their own.
 */
const provedPlace = (settings: Settings) =>
  needsToken(settings) || bindHost(settings) === defaultHost ? settings.port : originOf(settings);

/** `/healthz`: whether a server really answers, and whether the listener is this service. */
export const health = (settings: Settings, token: Token.Token) =>
  Effect.fnUntraced(function* (
    server: McpServer,
    request: Http.Request,
    admit: Effect.Effect<void, HttpError>,
  ) {
    const challenge = request.headers[Product.challengeHeader];
    const headers = {
      "cache-control": "no-store",
      [Product.versionHeader]: Product.version,
      [Product.handOverHeader]: "asks",
      [Product.pidHeader]: String(process.pid),
      ...(challenge !== undefined && {
        [Product.proofHeader]: Token.proof(token, provedPlace(settings), challenge),
      }),
    };
    if (request.method === "OPTIONS") return HttpServerResponse.empty({ status: 204, headers });

    const state = yield* server.upstream.probe;
    const isReady = state.name === "ready";
    const shown = isReady || (yield* Effect.isSuccess(admit)) ? state : State.withoutQuote(state);
    return HttpServerResponse.text(isReady ? "ok" : `${State.describe(shown)}\n`, {
      status: isReady ? 200 : 503,
      headers,
      contentType: "text/plain; charset=utf-8",
    });
  });
