/** Takes each request through the gate to its route. */
import * as Effect from "effect/Effect";
import type * as Scope from "effect/Scope";
import { HttpServerRequest } from "effect/http/HttpServerRequest";
import * as HttpServerResponse from "effect/http/HttpServerResponse";
import type { Settings } from "../config/Settings.ts";
import type { Token } from "../config/Token.ts";
import type { Commands } from "../contract/Status.ts";
import { invalidParam } from "../protocol/ProtocolError.ts";
import { type McpServer, Servers } from "../server/McpServer.ts";
import * as AdminRoutes from "./admin/AdminRoutes.ts";
import * as Gate from "./auth/Gate.ts";
import * as Http from "./Http.ts";
import { fromProtocol, HttpError, toResponse } from "./HttpError.ts";
import type { Backlogs } from "./transport/OpenResponses.ts";
import type { Resumption } from "./transport/Resumption.ts";
import * as Sse from "./transport/Sse.ts";
import * as Streamable from "./transport/Streamable.ts";

type Outcome = Effect.Effect<Http.Response, HttpError, Scope.Scope | Resumption | Backlogs>;
type Handler = (server: McpServer, request: Http.Request) => Outcome;

/** Several clients POST to an SSE URL first, and then carry on there as at `/mcp`. */
const getAtSse: Handler = (server, request) =>
  Streamable.sessionHeader in request.headers
    ? Streamable.get(server, request)
    : Sse.open(server, request);

const transports: Readonly<Record<string, Readonly<Record<string, Handler>>>> = {
  mcp: { POST: Streamable.post, GET: Streamable.get, DELETE: Streamable.remove },
  sse: { POST: Streamable.post, GET: getAtSse, DELETE: Streamable.remove },
  messages: { POST: Sse.post },
};

const serverRoute = /^(?:\/([^/?]+))?\/(mcp|sse|messages|healthz)\/?(?:\?|$)/;

const notAllowed = (allow: string) =>
  Effect.fail(new HttpError({ _tag: "MethodNotAllowed", allow }));

export const make = Effect.fnUntraced(function* (
  settings: Settings,
  token: Token,
  commands: Commands,
) {
  const servers = yield* Servers;
  const gate = yield* Gate.make(settings, token);
  const health = AdminRoutes.health(settings, token);
  const controls = yield* AdminRoutes.make(settings, commands);

  const toServer = (request: Http.Request, name: string | undefined, endpoint: string): Outcome => {
    const server = servers.get(name);
    if (server === undefined) {
      return Effect.andThen(gate.admit(request, false), AdminRoutes.unknownServer(servers));
    }
    if (endpoint === "healthz") return health(server, request, gate.admit(request, false));

    const methods = transports[endpoint] ?? {};
    const handle = methods[request.method];
    if (handle === undefined) return notAllowed(Object.keys(methods).join(", "));

    if (!["core", "all"].includes(Http.queryParameter(request, "tools") ?? "all")) {
      return Effect.fail(fromProtocol(invalidParam("tools", "core or all, in the URL")));
    }

    const sessionId = request.headers[Streamable.sessionHeader] ?? Sse.sessionIdOf(request);
    const hasSession = sessionId !== undefined && server.sessions.get(sessionId) !== undefined;
    return Effect.flatMap(gate.admit(request, hasSession), () => handle(server, request));
  };

  const route = (request: Http.Request): Outcome => {
    const error = gate.checkSite(request);
    if (error !== undefined) return Effect.fail(error);
    if ("access-control-request-method" in request.headers && request.method === "OPTIONS") {
      return Effect.succeed(Http.noContent);
    }

    const [, name, endpoint] = serverRoute.exec(request.url) ?? [];
    if (endpoint !== undefined && name !== ".well-known") return toServer(request, name, endpoint);

    const control = controls.get(request.url.replace(/\?.*/, ""));
    if (control === undefined) return Effect.fail(new HttpError({ _tag: "NotFound" }));
    if (control.method !== request.method) return notAllowed(control.method);
    const admit = control.isStatic ? gate.admitToStatic(request) : gate.admit(request, false);
    return admit.pipe(
      Effect.andThen(() => control.handle(request)),
      Effect.map(HttpServerResponse.setHeaders(AdminRoutes.protections)),
    );
  };

  return HttpServerRequest.use((wrapped) => {
    const request = Http.fromEffectRequest(wrapped, gate);
    const cors = gate.corsHeaders(request);
    const response = Effect.catch(route(request), (error) => Effect.succeed(toResponse(error)));
    return cors === undefined
      ? response
      : Effect.map(response, HttpServerResponse.setHeaders(cors));
  });
});
