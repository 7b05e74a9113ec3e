/** One client: a session, or the sender of a single request. */
import * as Effect from "effect/Effect";
import * as Exit from "effect/Exit";
import * as Fiber from "effect/Fiber";
import type * as Redacted from "effect/Redacted";
import * as Scope from "effect/Scope";
import type { Agent } from "../../contract/Agent.ts";
import type { ClientInfo } from "../../contract/Call.ts";
import type { Transport } from "../../contract/Status.ts";
import type { Process } from "../../platform/Process.ts";
import type { ClientCapability } from "../../protocol/ClientCapabilities.ts";
import * as Json from "../../protocol/Json.ts";
import * as JsonRpc from "../../protocol/JsonRpc.ts";
import * as Mcp from "../../protocol/Mcp.ts";
import type { Agents } from "./Agents.ts";
import { Roots } from "./Folders.ts";
import { OpenRequests } from "./OpenRequests.ts";
import { Streams } from "./Streams.ts";

/** What a transport knows of a client before the client has said anything. */
export interface Profile {
  readonly transport: Transport;
  readonly name: string;
  readonly revision: Mcp.Revision;
  /** Looks up the process that holds its connection. The requests on one connection share this Effect. */
  readonly process?: Effect.Effect<Process | undefined>;
  /** It is a command such as `curl`, which exits after each request. */
  readonly isCommand?: boolean;
  /** What the `stdio` command says of itself. */
  readonly adapter?: { readonly id: string; readonly folder: string | undefined } | undefined;
}

/** The way that a message came in, and back to its sender. */
export interface Channel {
  readonly client: Client;
  /** The sender's own key for the upstream. Never the service's token. */
  readonly credential: Redacted.Redacted<string> | undefined;
  /** Sends something that belongs with the request, such as progress. False when it cannot. */
  readonly send: (message: Json.Json) => boolean;
}

const maxNameLength = 100;

/** A long name is copied, because a slice of it would keep all of it in memory. */
export const shortName = (name: string) =>
  name.length <= maxNameLength ? name : Buffer.from(name.slice(0, maxNameLength)).toString();

let clientCount = 0;

export class Client implements ClientInfo {
  readonly id = `c${++clientCount}`;
  readonly transport: Transport;
  name: string;
  revision: Mcp.Revision;
  capabilities: ReadonlyArray<ClientCapability> = [];
  logLevel: Mcp.LogLevel | undefined;
  isInitialized = false;
  lastSeenAt = 0;
  readonly subscriptions = new Set<string>();
  readonly streams = new Streams();
  readonly requests = new OpenRequests();
  readonly roots: Roots;
  readonly adapter: Profile["adapter"];
  process: Effect.Effect<Process | undefined>;
  isCommand: boolean;
  agent: Agent | undefined;

  constructor(
    profile: Profile,
    readonly hasSession: boolean,
    /** Holds the fibers that work for this client. */
    readonly scope: Scope.Closeable,
    private readonly agents: Pick<Agents, "ofProcess">,
  ) {
    this.transport = profile.transport;
    this.name = shortName(profile.name);
    this.revision = profile.revision;
    this.roots = new Roots(scope);
    this.adapter = profile.adapter;
    this.isCommand = profile.isCommand ?? false;
    this.process = profile.process ?? Effect.undefined;
  }

  readonly findAgent: Effect.Effect<Agent> = Effect.suspend(() =>
    this.agent
      ? Effect.succeed(this.agent)
      : Effect.map(this.agents.ofProcess(this), (agent) => (this.agent ??= agent)),
  );

  get isClosed(): boolean {
    return this.scope.state._tag === "Closed";
  }

  get isIdle(): boolean {
    return this.streams.isEmpty && this.requests.isEmpty;
  }

  introduce(clientInfo: Json.Json | undefined): void {
    const name = Json.string(Json.at(clientInfo, "name"));
    if (name) this.name = shortName(name);
  }

  /** Tells the client of a change. A modern client hears of changes only through `subscriptions/listen`. */
  announce(method: string, params: Json.Members): void {
    if (this.revision === Mcp.modernRevision) return;
    this.streams.sendOrKeep(JsonRpc.encodeNotification(method, params));
  }

  /** Answers and delivers in the background. Closing the client waits for it, so its last replies get out. */
  fork<A>(delivery: Effect.Effect<A>): Effect.Effect<Fiber.Fiber<A>> {
    const started = Effect.forkDetach(delivery, { startImmediately: true, uninterruptible: true });
    return Effect.map(started, (fiber) => Fiber.runIn(fiber, this.scope));
  }

  /** Ends the client's requests, and then its streams. */
  get close(): Effect.Effect<void> {
    return Effect.map(Scope.close(this.scope, Exit.void), () => this.streams.end());
  }
}
