/** Who gets in. The port lends Xcode's approval, which includes running code, to whoever passes here. */
import * as Effect from "effect/Effect";
import * as Redacted from "effect/Redacted";
import { isIP, type Socket } from "node:net";
import { hostname } from "node:os";
import { isLoopback, needsToken, type Settings } from "../../config/Settings.ts";
import * as Token from "../../config/Token.ts";
import type { Headers, Request } from "../Http.ts";
import { HttpError } from "../HttpError.ts";
import { PeerOwner } from "./PeerOwner.ts";

const hostParts = /^(?:\[([\da-f:.]+)\]|([\w.-]+))(?::\d+)?$/;

/** Without its port or brackets. Empty when it is no host. */
const nameIn = (host: string) => {
  const [, ipv6, name] = hostParts.exec(host.toLowerCase()) ?? [];
  return ipv6 ?? name ?? "";
};

/** Keeps web pages out: a page can send requests to loopback, or rebind its own name to it. */
const makeSiteGuard = (settings: Settings, hasToken: (request: Request) => boolean) => {
  const allowedOrigins = new Set(settings.allowOrigins);
  const machine = hostname().toLowerCase();
  const remoteNames = new Set([
    settings.host.toLowerCase(),
    machine,
    `${machine}.local`,
    ...settings.allowOrigins.map((origin) => nameIn(origin.replace(/^.*?\/\//, ""))),
  ]);

  const isOwnHost = (host: string) => {
    const name = nameIn(host);
    if (isLoopback(name)) return true;
    return !isLoopback(settings.host) && name !== "" && (isIP(name) !== 0 || remoteNames.has(name));
  };

  const ownOrigins = new Set(
    ["127.0.0.1", "localhost", "[::1]"].map((name) => `http://${name}:${settings.port}`),
  );

  const checkSite = (request: Request): HttpError | undefined => {
    const { headers, url } = request;
    const { host = "", origin, "sec-fetch-site": site } = headers;
    // The token excuses any Host: a container calls this machine by another name, and a web page has no token.
    if (!isOwnHost(host) && !hasToken(request)) {
      return new HttpError({ _tag: "ForeignHost", port: settings.port });
    }
    if (origin !== undefined) {
      // A client that is no browser may give any loopback name as its Origin. A browser may not: another
      // program could be serving pages on our port at the other loopback address.
      const isOwnAlias = site === undefined && ownOrigins.has(origin);
      const isOwn = origin === `http://${host}` && isOwnHost(host);
      const isAllowed = isOwn || isOwnAlias || allowedOrigins.has(origin);
      return isAllowed ? undefined : new HttpError({ _tag: "ForeignOrigin" });
    }
    // A browser sends no Origin for an image or a frame. A link to the status page is fine.
    const isLinkToPage = url === "/" && headers["sec-fetch-dest"] === "document";
    return (site === "cross-site" || site === "same-site") && !isLinkToPage
      ? new HttpError({ _tag: "CrossSite" })
      : undefined;
  };

  /** What lets an allowed page read the response. Undefined for every other caller. */
  const corsHeaders = ({ headers }: Request): Headers | undefined =>
    headers.origin !== undefined && allowedOrigins.has(headers.origin)
      ? {
          "access-control-allow-origin": headers.origin,
          "access-control-allow-methods": "GET, POST, DELETE",
          "access-control-allow-headers": headers["access-control-request-headers"] ?? "",
          "access-control-expose-headers": "mcp-session-id",
          vary: "origin",
        }
      : undefined;

  return { checkSite, corsHeaders };
};

const bearerOf = (headers: Request["headers"]) =>
  /^bearer +(\S+)$/i.exec(headers.authorization ?? "")?.[1];

const refusals = {
  container: "Container",
  "other-user": "OtherUser",
  unknown: "UnknownUser",
} as const;

export const make = Effect.fnUntraced(function* (settings: Settings, token: Token.Token) {
  const peerOwner = yield* PeerOwner;
  const isTokenRequired = needsToken(settings);
  const ownConnections = new WeakSet<Socket>();

  const hasToken = (request: Request) => {
    const bearer = bearerOf(request.headers);
    return bearer !== undefined && Token.matches(token, bearer);
  };

  /** `hasSession`: the request carries a session id that we issued, which only someone admitted could know. */
  const admit = (request: Request, hasSession: boolean): Effect.Effect<void, HttpError> => {
    if (isTokenRequired) {
      return hasToken(request)
        ? Effect.void
        : Effect.fail(new HttpError({ _tag: "TokenRequired" }));
    }

    const { socket } = request.incoming;
    if (hasSession || ownConnections.has(socket) || hasToken(request)) return Effect.void;
    return Effect.flatMap(peerOwner.check(socket), (verdict) =>
      verdict === "same-user"
        ? Effect.sync(() => void ownConnections.add(socket))
        : Effect.fail(new HttpError({ _tag: refusals[verdict] })),
    );
  };

  /** A browser cannot send the token until the page has loaded and asked for it. */
  const admitToStatic = (request: Request) =>
    isTokenRequired ? Effect.void : admit(request, false);

  /** The caller's own key for the upstream. Our token is never one. */
  const credentialOf = (headers: Request["headers"]) => {
    const key = headers["x-wikijs-token"] || bearerOf(headers);
    return key === undefined || Token.matches(token, key) ? undefined : Redacted.make(key);
  };

  const sites = makeSiteGuard(settings, hasToken);
  return { ...sites, admit, admitToStatic, credentialOf, processOf: peerOwner.process };
});
