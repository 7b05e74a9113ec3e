/** The server that clients are to be connected to, whether or not the service is running. */
import * as Effect from "effect/Effect";
import * as Redacted from "effect/Redacted";
import type { Client, Endpoint, Transport } from "../../config/clients/ClientTable.ts";
import * as ServerIdentity from "../../config/clients/ServerIdentity.ts";
import * as ConfiguredServers from "../../config/ConfiguredServers.ts";
import { type Address, needsToken } from "../../config/Settings.ts";
import * as Token from "../../config/Token.ts";
import { CommandError } from "../../platform/CommandError.ts";
import * as Listener from "../control/Listener.ts";
import * as ServiceApi from "../control/ServiceApi.ts";
import * as Environment from "../lifecycle/Environment.ts";
import * as Installation from "../lifecycle/Installation.ts";
import * as Startup from "../lifecycle/Startup.ts";
import * as Machine from "./Machine.ts";
import * as Ownership from "./Ownership.ts";

export interface Target extends Pick<Flags, "transport" | "force"> {
  readonly service: Ownership.Service;
  readonly isRunning: boolean;
  /** Someone else could listen on the port while the service is stopped. */
  readonly hasOtherAccounts: boolean;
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
  readonly transport: Transport | undefined;
  /** Change the file of a client that is running. */
  readonly force: boolean;
  readonly tools?: "core" | "all" | undefined;
}

const askService = Effect.fnUntraced(function* (port: number | undefined) {
  const service = yield* ServiceApi.find(port);
  const { servers, tokenRequired } = yield* ServiceApi.status(service);
  return { servers, authorization: tokenRequired ? service.headers.authorization : undefined };
});

const askInstallation = Effect.fnUntraced(function* (address: Address) {
  const recorded = yield* Installation.read;
  const settings = {
    ...Startup.fromArguments(recorded?.port === address.port ? recorded.args : []),
    ...address,
  };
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

/** A URL needs no process of its own, but only `stdio` checks who listens, and outlasts a crash for every client. */
export const transportFor = (client: Client, target: Target): Transport =>
  target.transport ?? (target.hasOtherAccounts || client.neverReconnects ? "stdio" : "http");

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
    hasOtherAccounts: yield* Machine.mayHaveOtherAccounts,
    transport: flags.transport,
    force: flags.force,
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
