/** Finds out what is listening at an address: this service, another program, or nothing. */
import * as Effect from "effect/Effect";
import * as Redacted from "effect/Redacted";
import * as HttpClientRequest from "effect/http/HttpClientRequest";
import { randomUUID } from "node:crypto";
import { type Address, originOf } from "../../config/Settings.ts";
import * as Token from "../../config/Token.ts";
import { CommandError } from "../../platform/CommandError.ts";
import * as Home from "../../platform/Home.ts";
import * as Lsof from "../../platform/Lsof.ts";
import * as Product from "../../platform/Product.ts";
import * as LocalHttp from "./LocalHttp.ts";

export interface Service {
  readonly _tag: "Service";
  readonly origin: string;
  readonly version: string;
  readonly pid: number;
  /** Holds the token once the listener has proved that it knows it. The service then need not run `lsof` on us. */
  readonly headers: Readonly<Record<string, string>>;
}

export type Listener = Service | { readonly _tag: "None" } | { readonly _tag: "OtherProgram" };

export const identify = Effect.fnUntraced(
  function* (address: Address) {
    const origin = originOf(address);
    const challenge = randomUUID();

    // OPTIONS gets the same headers as GET, without waiting for the upstream.
    const request = HttpClientRequest.options(`${origin}/healthz`, {
      headers: { [Product.challengeHeader]: challenge },
    });
    const { headers } = yield* Effect.timeout(LocalHttp.send(request), "2 seconds");
    if (headers[Product.handOverHeader] === "holding") return { _tag: "None" } as const;
    const version = headers[Product.versionHeader];
    if (version === undefined) return { _tag: "OtherProgram" } as const;

    const proof = headers[Product.proofHeader];
    const token = yield* Token.read;
    const hasOurToken =
      token && [address.port, origin].some((at) => Token.proof(token, at, challenge) === proof);
    const service: Service = {
      _tag: "Service",
      origin,
      version,
      pid: Number(headers[Product.pidHeader]),
      headers: hasOurToken ? { authorization: `Bearer ${Redacted.value(token)}` } : {},
    };
    return service;
  },
  Effect.orElseSucceed((error): Listener => ({
    _tag: LocalHttp.codeOf(error) === "ECONNREFUSED" ? "None" : "OtherProgram",
  })),
);

/** Any user could listen on the port and answer like the service, so only one with our token gets calls and keys. */
export const isProven = (service: Service): boolean => "authorization" in service.headers;

export const unproven = (origin: string): string =>
  `What listens at ${origin} did not prove that it has your token, so nothing was sent to it. If it is your service, run this with the same ${Home.variable}. Otherwise run \`xcode-mcp-bridge doctor\`.`;

/** True when a `restart` was holding the port, and has now let go of it. */
export const askForPort = (address: Address) =>
  HttpClientRequest.options(`${originOf(address)}/healthz`, {
    headers: { [Product.handOverHeader]: "asks" },
  }).pipe(
    LocalHttp.send,
    Effect.timeout("2 seconds"),
    Effect.map(({ headers }) => headers[Product.handOverHeader] === "holding"),
    Effect.orElseSucceed(() => false),
  );

/** Such as `python3 (pid 412)`. lsof shows only the user's own processes. */
export const programOn = (port: number) =>
  Lsof.run(`-iTCP:${port}`, "-sTCP:LISTEN", "-Fpc").pipe(
    Effect.map(({ stdout }) => /^p(\d+)\nc(.*)$/m.exec(stdout)),
    Effect.map((match) => (match ? `${match[2]} (pid ${match[1]})` : undefined)),
  );

export const requireFree = Effect.fnUntraced(function* (address: Address) {
  const listener = yield* identify(address);
  if (listener._tag === "None") return;

  const { host, port } = address;
  const name =
    listener._tag === "Service"
      ? `another xcode-mcp-bridge (pid ${listener.pid})`
      : yield* programOn(port);
  return yield* new CommandError({
    message: name
      ? `Port ${port} is held by ${name}. End that, or choose another port with --port.`
      : `Port ${port} on ${host} is taken or cannot be reached. Choose another --port or --host.`,
  });
});
