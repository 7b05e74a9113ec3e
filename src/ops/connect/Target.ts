/** The server that clients are to be connected to, whether or not the service is running. */
import * as Effect from "effect/Effect";
import * as Redacted from "effect/Redacted";
import type { Endpoint } from "../../config/clients/ClientTable.ts";
import * as ServerIdentity from "../../config/clients/ServerIdentity.ts";
import * as ConfiguredServers from "../../config/ConfiguredServers.ts";
import { column } from "../../config/Option.ts";
import { defaultPolicy } from "../../config/Policy.ts";
import { type Address, needsToken, serviceOptions, type Settings } from "../../config/Settings.ts";
import * as Token from "../../config/Token.ts";
import { CommandError } from "../../platform/CommandError.ts";
import * as Listener from "../control/Listener.ts";
import * as ServiceApi from "../control/ServiceApi.ts";
import * as Environment from "../lifecycle/Environment.ts";
import * as Installation from "../lifecycle/Installation.ts";
import * as Ownership from "./Ownership.ts";

export interface Target {
  readonly service: Ownership.Service;
  readonly isRunning: boolean;
  readonly server: ServerIdentity.ServerIdentity;
  readonly isXcode: boolean;
  readonly otherServers: ReadonlyArray<string>;
  /** For a new entry. */
  readonly entryName: string;
  readonly url: string;
  readonly program: Endpoint["program"];
  /** Undefined leaves an entry the tools that it has. */
  readonly tools: Flags["tools"];
  /** The Authorization header, when the service requires its token. */
  readonly authorization: string | undefined;
  /** For a wiki, the key to install in place of any that an entry has. */
  readonly wikiKey?: Token.Token | undefined;
}

export interface Flags {
  readonly port: number | undefined;
  readonly server: string | undefined;
  readonly name: string | undefined;
  readonly tools?: "core" | "all" | undefined;
}

const askService = Effect.fnUntraced(function* (port: number | undefined) {
  const service = yield* ServiceApi.find(port);
  const { servers, tokenRequired } = yield* ServiceApi.status(service);
  return { servers, authorization: tokenRequired ? service.headers.authorization : undefined };
});

/** Of an installation's arguments, those that decide what is served and who gets in. */
const settingsOf = ({ host, port }: Address, args: ReadonlyArray<string>): Settings => {
  const end = args.includes("--") ? args.indexOf("--") : args.length;
  const flags = args.slice(0, end);
  const value = (start: string) =>
    flags.find((flag) => flag.startsWith(start))?.slice(start.length);
  return {
    ...column(serviceOptions, "default"),
    host,
    port,
    requireToken: flags.includes("--require-token"),
    configFile: value("--config="),
    wikijsUrl: value("--wikijs="),
    command: args.slice(end + 1),
    policy: defaultPolicy,
  };
};

const askInstallation = Effect.fnUntraced(function* (address: Address) {
  const recorded = yield* Installation.read;
  const settings = settingsOf(address, recorded?.port === address.port ? recorded.args : []);
  const { servers, defaultName } = yield* ConfiguredServers.load(settings);
  const token = needsToken(settings) ? yield* Token.readOrCreate : undefined;
  return {
    servers: servers.map(({ name, source }): ServerIdentity.ServerIdentity => ({
      name,
      kind: source.kind,
      isDefault: name === defaultName,
    })),
    authorization: token && `Bearer ${Redacted.value(token)}`,
  };
});

const programFor = Effect.fnUntraced(function* (service: Ownership.Service, flags: Flags) {
  const { node, script } = service.launcher;
  const flag = (name: string, value: string | number | undefined) =>
    value === undefined ? [] : [name, String(value)];
  const args = [script, "stdio", ...flag("--port", flags.port), ...flag("--server", flags.server)];

  // A client that the Dock starts has none of this shell's variables.
  const env = yield* Environment.forHome;
  return Object.keys(env).length > 0 ? { command: node, args, env } : { command: node, args };
});

export const withCore = ({ url, program, ...target }: Target): Target => ({
  ...target,
  url: `${url}?tools=core`,
  program: { ...program, args: [...program.args, "--tools", "core"] },
});

export const find = Effect.fnUntraced(function* (flags: Flags) {
  const service = yield* Ownership.locate(flags.port);
  const isRunning = (yield* Listener.identify(service))._tag !== "None";
  const known = isRunning ? yield* askService(flags.port) : yield* askInstallation(service);
  const server = known.servers.find(({ name, isDefault }) =>
    flags.server === undefined ? isDefault : name === flags.server,
  );
  const otherServers = known.servers.filter((each) => each !== server).map(({ name }) => name);
  if (server === undefined) {
    const message = `No server is named "${flags.server}". Choose from: ${otherServers.join(", ")}.`;
    return yield* new CommandError({ message });
  }

  const target: Target = {
    service,
    isRunning,
    server,
    isXcode: ServerIdentity.isXcode(server),
    otherServers,
    entryName: flags.name ?? ServerIdentity.entryName(server),
    // With --server the URL names the server, so it stays right when the default changes.
    url: ServerIdentity.url(service.origin, { ...server, isDefault: flags.server === undefined }),
    program: yield* programFor(service, flags),
    authorization: known.authorization,
    tools: flags.tools,
  };
  return flags.tools === "core" ? withCore(target) : target;
});
