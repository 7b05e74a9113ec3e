/** One request on its way to an upstream. The same value passes through every middleware. */
import * as Effect from "effect/Effect";
import type * as Redacted from "effect/Redacted";
import type * as Scope from "effect/Scope";
import type { Identity, Process } from "../platform/Process.ts";
import type { ClientCapability } from "../protocol/ClientCapabilities.ts";
import type * as Json from "../protocol/Json.ts";
import type * as JsonRpc from "../protocol/JsonRpc.ts";
import type * as Mcp from "../protocol/Mcp.ts";
import type { Outcome, Route } from "./Status.ts";

export interface Call {
  readonly method: string;
  readonly params: Json.Members;
  /** The tool's name, when the method is `tools/call`. */
  readonly tool?: string | undefined;
  /** Absent for the bridge's own requests. */
  readonly caller?: Caller | undefined;
  /** The pid of the one child that may get the call, because its arguments mean something else to another. */
  readonly onlyToChild?: number | undefined;
  readonly wantsProgress?: boolean | undefined;
  /** The call as the status lists it. The server may still be working on one that has an outcome. */
  readonly listed?: { readonly id: number; readonly outcome: Outcome | undefined } | undefined;
  readonly report?: ((event: CallEvent) => void) | undefined;
}

/** The calls that want one turn, in order, as they are now. The first has the turn. */
export type Queue = Pick<ReadonlyMap<unknown, { readonly call: Call }>, "values">;

/** All that a call tells of itself, apart from its reply. */
export type CallEvent =
  /** More is known of where it goes. This adds to what was told before. */
  | { readonly _tag: "Routed"; readonly route: Route }
  /** It is queued behind `blocker`, which is undefined once its turn has come. */
  | { readonly _tag: "Waiting"; readonly blocker: Call | undefined; readonly queue?: Queue }
  | { readonly _tag: "Sent" }
  /** It was sent, but the server has answered no call like it since `blocker` began. */
  | { readonly _tag: "Held"; readonly blocker: Call }
  /** Either its blocker has finished, or the server has shown that nothing was waiting for that. */
  | { readonly _tag: "Released"; readonly hasWaited: boolean }
  | { readonly _tag: "Progress"; readonly params: Json.Members }
  /** What the server sends on a `subscriptions/listen`. */
  | JsonRpc.Notification
  /** The server has stopped working on what was sent. For a cancelled call, that may be long after its end. */
  | { readonly _tag: "Finished" }
  /** The reply is no error, but says that the work failed. `cause` goes into the log, so only `detail` may quote it. */
  | { readonly _tag: "Failed"; readonly cause: string; readonly detail?: string | undefined };

/** Who made a call, and how to reach them while it runs. */
export interface Caller {
  readonly client: ClientInfo;
  /** At hand for a session. Otherwise it waits for the connection's process to be found. */
  readonly agent: Effect.Effect<Agent>;
  /** Looks up the process that holds this call's connection. */
  readonly process?: Effect.Effect<Process | undefined>;
  /** Asks for the client's roots, for the service's own use. Present when it can be asked. */
  readonly listRoots?: Effect.Effect<JsonRpc.Reply> | undefined;
  /** The caller's own key for the upstream, if it sent one. */
  readonly credential: Redacted.Redacted<string> | undefined;
  /** Delivers a log message. Undefined when the request asked for none. */
  readonly notify: ((method: string, params: Json.Members) => void) | undefined;
  /** What `ask` can get an answer to. */
  readonly capabilities: ReadonlyArray<ClientCapability>;
  /** Sends the client a request of the server's: sampling, elicitation or roots. */
  readonly ask: (method: string, params: Json.Members) => Effect.Effect<JsonRpc.Reply>;
}

export interface ClientInfo {
  /** Safe to show, unlike a session id. */
  readonly id: string;
  readonly name: string;
  /** Undefined for a client with no session, until a call has needed it. */
  readonly agent: Agent | undefined;
  readonly revision: Mcp.Revision;
  /** Whether the client can be reached, and can answer, after its request. */
  readonly hasSession: boolean;
  /** Its URL has `?tools=core`. */
  readonly wantsCore?: boolean | undefined;
}

export const nameOf = (client: ClientInfo): string => client.agent?.name ?? client.name;

/** Such as "Cursor's BuildProject". */
export const describeCall = ({ caller, tool, method }: Call): string =>
  `${caller ? nameOf(caller.client) : "the bridge"}'s ${(tool ?? method).slice(0, 100)}`;

/** Its agent's process has ended. Several processes can share a session, so the one that made this call must have too. */
export const isAbandoned = ({ caller }: Call): Effect.Effect<boolean> =>
  caller?.client.agent?.hasProcessEnded()
    ? Effect.map(caller.process ?? Effect.undefined, (process) => !process?.isAlive())
    : Effect.succeed(false);

/** Who is behind a call: its session, its `stdio` adapter, or else the process that holds its connection. */
export interface Agent {
  /** Safe to store, and the same after a restart of the service wherever the agent outlives one. */
  readonly key: string;
  /** For people, such as `claude-code (shop-login)`. No two live agents share one. */
  readonly name: string;
  /** A command such as `curl`, which acts for the user and keeps nothing from one call to the next. */
  readonly isOneShot: boolean;
  /** The folder that it was last seen to work in. */
  readonly folder: string | undefined;
  /** With `mayBeOld`, its process's folder may be from an earlier look. */
  readonly findFolders: (call: Call, mayBeOld?: boolean) => Effect.Effect<Whereabouts>;
  /** Its process, and for a command or a `stdio` adapter those that started it. Undefined when that is unknown. */
  readonly processes: Effect.Effect<ReadonlyArray<Identity> | undefined>;
  /** Learns its process and folder if they are still unknown. No call has to wait for this. */
  readonly locate: (call: Call) => Effect.Effect<void>;
  /** False for as long as its process is unknown. */
  readonly hasProcessEnded: () => boolean;
  /** Its process or its session has ended. */
  readonly isGone: () => boolean;
  /** Holds what belongs to the agent, and closes within a second of its going. */
  readonly scope: Effect.Effect<Scope.Scope>;
}

export interface Whereabouts {
  /** Most likely first: what the call declares, the roots, or the process's folder. Empty when that is unknown. */
  readonly folders: ReadonlyArray<string>;
  /** Given beside what the call declares, which it may narrow down. */
  readonly processFolder?: string;
}
