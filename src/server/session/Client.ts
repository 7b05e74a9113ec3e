/** One client: a session, or the sender of a single request. */
import * as Effect from "effect/Effect";
import * as Exit from "effect/Exit";
import * as Fiber from "effect/Fiber";
import type * as Redacted from "effect/Redacted";
import * as Scope from "effect/Scope";
import type { Agent, ClientInfo } from "../../contract/Call.ts";
import type { Transport } from "../../contract/Status.ts";
import type { Process } from "../../platform/Process.ts";
import { TransientMap } from "../../platform/TransientMap.ts";
import type { ClientCapability } from "../../protocol/ClientCapabilities.ts";
import * as Json from "../../protocol/Json.ts";
import * as JsonRpc from "../../protocol/JsonRpc.ts";
import * as Mcp from "../../protocol/Mcp.ts";
import * as Abort from "../calls/Abort.ts";
import type { Agents } from "./Agents.ts";
import { Roots } from "./Folders.ts";

/** A client's requests that are being answered, each with the fiber that works on it. */
class OpenRequests {
  private readonly byId = new TransientMap<string, Set<Fiber.Fiber<unknown, unknown>>>();

  get isEmpty(): boolean {
    return this.byId.size === 0;
  }

  has(id: Json.Json): boolean {
    return this.byId.get(JsonRpc.idKey(id)) !== undefined;
  }

  /** For a fiber of `Client.fork`. Interrupting that ends `work` alone, and the fiber goes on with how it ended. */
  run<A, E>(id: Json.Json, work: Effect.Effect<A, E>): Effect.Effect<Exit.Exit<A, E>> {
    return Effect.withFiber((fiber) => {
      const key = JsonRpc.idKey(id);
      const fibers = this.byId.get(key) ?? new Set();
      this.byId.set(key, fibers.add(fiber));
      return Effect.map(Effect.exit(Effect.interruptible(work)), (exit) => {
        fibers.delete(fiber);
        if (fibers.size === 0) this.byId.delete(key);
        return exit;
      });
    });
  }

  /** Ignores a cancellation whose id matches two open requests: we cannot tell which is meant. */
  cancel(id: Json.Json): void {
    const [only, another] = this.byId.get(JsonRpc.idKey(id)) ?? [];
    if (only && !another) Abort.abort(only, { _tag: "CancelledByClient" });
  }
}

/** Sending never waits. */
export interface Stream {
  readonly send: (message: Json.Json) => void;
  readonly end: () => void;
}

const maxStreams = 4;
const maxUndelivered = 256;

/** A session's open streams, on which it hears what belongs to none of its requests. */
class Streams {
  private open: ReadonlyArray<Stream> = [];
  private readonly undelivered = new Set<Json.Json>();

  get isEmpty(): boolean {
    return this.open.length === 0;
  }

  /** Returns the function that detaches it. */
  attach(stream: Stream): () => void {
    if (this.open.length === maxStreams) this.open[0]?.end();
    this.open = [...this.open, stream].slice(-maxStreams);
    this.undelivered.forEach((message) => stream.send(message));
    this.undelivered.clear();
    return () => (this.open = this.open.filter((other) => other !== stream));
  }

  /** Sends on the newest stream alone. False when none is open. */
  send(message: Json.Json): boolean {
    this.open.at(-1)?.send(message);
    return !this.isEmpty;
  }

  /** With no stream open, keeps the message for the next one. Equal messages are kept once. */
  sendOrKeep(message: Json.Json): void {
    if (this.send(message)) return;
    if (this.undelivered.size < maxUndelivered) this.undelivered.add(message);
  }

  end(): void {
    for (const stream of this.open) stream.end();
  }
}

/** What a transport knows of a client before the client has said anything. */
export interface Profile {
  readonly transport: Transport;
  readonly name: string;
  readonly revision: Mcp.Revision;
  /** Looks up the process that holds its connection. The requests on one connection share this Effect. */
  readonly process?: Effect.Effect<Process | undefined>;
  /** It is a command such as `curl`, which exits after each request. */
  readonly isCommand?: boolean;
  readonly wantsCore?: boolean | undefined;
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
  readonly wantsCore: boolean | undefined;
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
    this.wantsCore = profile.wantsCore;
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
