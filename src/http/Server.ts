/** The listening sockets. */
import * as NodeHttpServer from "@effect/platform-node/NodeHttpServer";
import * as ByteSize from "effect/ByteSize";
import * as Data from "effect/Data";
import * as Effect from "effect/Effect";
import * as Option from "effect/Option";
import * as Scope from "effect/Scope";
import { MaxBodySize } from "effect/http/HttpIncomingMessage";
import { createServer } from "node:http";
import { defaultHost, type Settings } from "../config/Settings.ts";
import * as Limits from "../protocol/Limits.ts";
import type { Response } from "./Responses.ts";

export class CannotListen extends Data.TaggedError("CannotListen")<{
  /** Such as EADDRINUSE. */
  readonly code: string | undefined;
}> {}

/** Longer than clients keep an idle connection, so that we never close one just as it is reused. */
const keepAliveTimeout = 120_000;

const listen = Effect.fnUntraced(function* (host: string, port: number) {
  const node = createServer({ keepAliveTimeout });
  const server = yield* NodeHttpServer.make(() => node, {
    host,
    port,
    backlog: 4_096,
    gracefulShutdownTimeout: "250 millis",
  }).pipe(
    Effect.mapError(
      ({ cause }) => new CannotListen({ code: (cause as NodeJS.ErrnoException).code }),
    ),
  );
  // Otherwise one client that keeps its connection open would hold up the exit.
  yield* Effect.addFinalizer(() => Effect.sync(() => node.closeAllConnections()));
  return server;
});

/** Binds the port. Requests get 503 until `serve` is given the routes. */
export const bind = Effect.fnUntraced(function* (settings: Settings) {
  const scope = yield* Scope.fork(yield* Effect.scope);
  const host = settings.host === "localhost" ? defaultHost : settings.host;
  const main = yield* Scope.provide(listen(host, settings.port), scope);
  const port = "port" in main.address ? main.address.port : settings.port;
  // Clients that are given "localhost" may try ::1 alone. Not every machine has it.
  const ipv6 =
    host === defaultHost
      ? yield* Effect.option(Scope.provide(listen("::1", port), scope))
      : Option.none();

  const serve = <R>(routes: Effect.Effect<Response, never, R>) =>
    Effect.forEach([main, ...Option.toArray(ipv6)], (server) => server.serve(routes), {
      discard: true,
    }).pipe(
      Effect.provideService(MaxBodySize, ByteSize.bytes(Limits.requestBytes)),
      // In the sockets' scope, so that requests are still answered while whatever started later stops.
      Scope.provide(scope),
    );

  return { port, serve };
});
