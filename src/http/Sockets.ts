/** The listening sockets. */
import * as NodeHttpServer from "@effect/platform-node/NodeHttpServer";
import * as Data from "effect/Data";
import * as Deferred from "effect/Deferred";
import * as Effect from "effect/Effect";
import type { HttpServerRequest } from "effect/http/HttpServerRequest";
import type * as Scope from "effect/Scope";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { Socket } from "node:net";
import { bindHost, defaultHost, type Settings } from "../config/Settings.ts";
import type { Response } from "./Http.ts";
import type { Backlogs } from "./transport/OpenResponses.ts";
import type { Resumption } from "./transport/Resumption.ts";

type Routes = Effect.Effect<
  Response,
  never,
  HttpServerRequest | Scope.Scope | Resumption | Backlogs
>;

export class CannotListen extends Data.TaggedError("CannotListen")<{
  /** Such as EADDRINUSE. */
  readonly code: string | undefined;
}> {}

/** Longer than clients keep an idle connection, so that we never close one just as it is reused. */
const keepAliveTimeout = 120_000;

const pipelined = new WeakMap<Socket, Set<ServerResponse>>();

/** When a client hangs up, Node 20 closes only the response that has the socket, and not those queued behind it. */
const closeWithSocket = ({ socket }: IncomingMessage, response: ServerResponse) => {
  if (response.socket !== null) return;
  const queued = pipelined.get(socket) ?? new Set();
  if (!pipelined.has(socket)) {
    pipelined.set(socket, queued);
    // Runs before Node's own listener. That one cancels the running call, which would let a queued call start.
    socket.prependOnceListener("close", () =>
      queued.forEach((each) => each.destroy().emit("close")),
    );
  }
  queued.add(response);
  response.once("socket", () => queued.delete(response));
};

const listen = Effect.fnUntraced(function* (host: string, port: number, routes: Routes) {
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
  yield* server.serve(routes);
  node.on("request", closeWithSocket).on("checkContinue", closeWithSocket);
  // Java's client offers an upgrade to HTTP/2 with its first request, which is to be served as any other.
  node.removeAllListeners("upgrade");
  return "port" in server.address ? server.address.port : port;
});

/** Binds the port. Requests that come before `serve` is given the routes wait for them. */
export const bind = Effect.fnUntraced(function* (settings: Settings) {
  const routes = yield* Deferred.make<Routes>();
  const handle = Effect.interruptible(Effect.flatten(Deferred.await(routes)));

  const host = bindHost(settings);
  const port = yield* listen(host, settings.port, handle);
  // Clients that are given "localhost" may try ::1 alone. Not every machine has it.
  if (host === defaultHost) yield* Effect.ignore(listen("::1", port, handle));

  return { port, serve: (ready: Routes) => Deferred.succeed(routes, ready) };
});
