/** Asks a running service for its status, and tells it what to do. */
import * as Console from "effect/Console";
import type * as Duration from "effect/Duration";
import * as Effect from "effect/Effect";
import * as Option from "effect/Option";
import * as Schema from "effect/Schema";
import * as HttpClientRequest from "effect/http/HttpClientRequest";
import { type Address, originOf } from "../../config/Settings.ts";
import * as Token from "../../config/Token.ts";
import { Status } from "../../contract/Status.ts";
import * as AwakeClock from "../../platform/AwakeClock.ts";
import { CommandError } from "../../platform/CommandError.ts";
import * as Home from "../../platform/Home.ts";
import * as Product from "../../platform/Product.ts";
import * as Installation from "../lifecycle/Installation.ts";
import { printable } from "../Terminal.ts";
import * as Listener from "./Listener.ts";
import * as LocalHttp from "./LocalHttp.ts";

const Done = Schema.Struct({ message: Schema.String });
const ErrorBody = Schema.Struct({ error: Done });

/** What init scripts exit with when their program is not running. */
const notRunningExitCode = 3;

export const notRunning = (address: Address) =>
  new CommandError({
    message: `The service is not running at ${originOf(address)}. Run \`xcode-mcp-bridge start\`, or \`install\` to have it start at every login.`,
    exitCode: notRunningExitCode,
  });

export const find = Effect.fnUntraced(function* (port: number | undefined) {
  const address = yield* Installation.address(port);
  const listener = yield* Listener.identify(address);
  if (listener._tag === "Service") return listener;
  if (listener._tag === "None") return yield* notRunning(address);
  return yield* new CommandError({
    message: `What listens at ${originOf(address)} does not answer as this service. Run \`xcode-mcp-bridge doctor\`.`,
  });
});

const decode = <A>(schema: Schema.Codec<A, unknown>, body: string) =>
  Option.getOrUndefined(Schema.decodeOption(Schema.fromJsonString(schema))(body));

/** A POST may wait for running calls, so it has no time limit. */
const send = ({ origin, headers }: Listener.Service, method: "GET" | "POST", path: string) =>
  Effect.mapError(
    (method === "GET" ? LocalHttp.send : LocalHttp.sendPatiently)(
      HttpClientRequest.make(method)(origin + path, { headers }),
    ),
    (error) => {
      const message = `The service did not answer (${LocalHttp.codeOf(error)}). See \`xcode-mcp-bridge logs\`.`;
      return new CommandError({ message });
    },
  );

export const ask = Effect.fnUntraced(function* <A>(
  service: Listener.Service,
  method: "GET" | "POST",
  path: string,
  reply: Schema.Codec<A, unknown>,
) {
  const { status, body } = yield* send(service, method, path);
  const answer = status === 200 ? decode(reply, body) : undefined;
  if (answer !== undefined) return answer;
  if (status === 401) {
    return yield* new CommandError({
      message: `The service at ${service.origin} requires a token other than the one in ${yield* Token.path}. Run this as the service's user, with its ${Home.variable}.`,
    });
  }

  const unreadable = `The service (${service.version}) gave a reply that this command (${Product.version}) cannot read (HTTP ${status}). Run \`xcode-mcp-bridge doctor\`.`;
  return yield* new CommandError({ message: decode(ErrorBody, body)?.error.message ?? unreadable });
});

export const status = (service: Listener.Service) => ask(service, "GET", "/status", Status);

/** Waits up to `timeout` for every server to leave the state "starting". */
export const settledStatus = (service: Listener.Service, timeout: Duration.Input) =>
  AwakeClock.pollUntil(
    status(service),
    ({ servers }) => servers.every(({ state }) => state.name !== "starting"),
    timeout,
  );

/** Only the fields needed here, since `install` may be replacing a service of another version. */
const Activity = Schema.Struct({
  servers: Schema.Array(
    Schema.Struct({
      isDraining: Schema.Boolean,
      active: Schema.Array(
        Schema.Struct({
          client: Schema.String,
          name: Schema.String,
          sentAt: Schema.optional(Schema.Number),
        }),
      ),
    }),
  ),
});

const namedAtMost = 5;

/** Prints the calls that the service is waiting for, again whenever they change. */
const reportRunningCalls = Effect.fnUntraced(function* (service: Listener.Service) {
  let lastSaid = "";
  while (true) {
    yield* Effect.sleep("200 millis");
    const { servers } = yield* ask(service, "GET", "/status", Activity);
    const names = servers
      .flatMap(({ isDraining, active }) => (isDraining ? active : []))
      .flatMap(({ client, name, sentAt }) => (sentAt === undefined ? [] : `${client}'s ${name}`));
    if (names.length === 0) continue;

    const rest = names.length > namedAtMost ? [`${names.length - namedAtMost} more`] : [];
    const list = new Intl.ListFormat("en").format([...names.slice(0, namedAtMost), ...rest]);
    const line = printable(`Waiting for ${list} to finish. Use --now to skip the wait.`);
    if (line !== lastSaid) yield* Console.error(line);
    lastSaid = line;
  }
});

/** For a request that waits for running calls. It has no time limit, but fails if the service stops answering. */
const reporting = <A, E, R>(service: Listener.Service, request: Effect.Effect<A, E, R>) =>
  Effect.raceFirst(request, reportRunningCalls(service));

const tell = (service: Listener.Service, path: string) =>
  Effect.map(reporting(service, ask(service, "POST", path, Done)), ({ message }) => message);

const reloadPath = (now: boolean) => `/control/reload?now=${now}`;

export const reload = (service: Listener.Service, now: boolean) => tell(service, reloadPath(now));

/** Reloads the config file, and gives what the service finds wrong in it. Other failures are ignored. */
export const reloadAndGetConfigError = (service: Listener.Service, now: boolean) =>
  Effect.match(reporting(service, send(service, "POST", reloadPath(now))), {
    onSuccess: ({ status, body }) => (status === 400 ? decode(ErrorBody, body)?.error : undefined),
    onFailure: () => undefined,
  });

export const reconnect = (service: Listener.Service, server: string | undefined, now: boolean) => {
  const query = new URLSearchParams({ ...(server !== undefined && { server }), now: String(now) });
  return tell(service, `/control/reconnect?${query}`);
};

/** Has the service refuse new calls, and waits for its running ones. A service that does not answer is not waited for. */
export const drain = (service: Listener.Service) =>
  Effect.ignore(reporting(service, send(service, "POST", "/control/drain")));
