/** The calls that a child is working on, by our id and by who made them. */
import * as Deferred from "effect/Deferred";
import type { Call, Caller } from "../contract/Call.ts";
import type { CallError } from "../contract/CallError.ts";
import { TransientMap } from "../platform/TransientMap.ts";
import * as Json from "../protocol/Json.ts";
import type * as JsonRpc from "../protocol/JsonRpc.ts";
import * as Modern from "../protocol/Modern.ts";

export class Pending {
  readonly caller: Call["caller"];
  readonly report: Call["report"];
  readonly isListen: boolean;
  readonly reply = Deferred.makeUnsafe<JsonRpc.Reply, CallError>();
  /** Completes when the child can be taken to have stopped working on the call. */
  readonly finished = Deferred.makeUnsafe<void>();
  /** A cancelled call stays listed for a while, because the child may carry on with it. */
  cancelled = false;
  /** The call will fail, unless a readable reply soon follows the broken one. */
  hasBrokenReply = false;
  /** The child's questions that were put to the client through this call, and are not answered yet. */
  openQuestions = 0;
  /** A modern request has its questions in its reply, and no log messages unless it asks for them. */
  readonly isModern: boolean;

  constructor(
    readonly id: number,
    call: Call,
  ) {
    this.caller = call.caller;
    this.report = call.report;
    this.isListen = call.method === "subscriptions/listen";
    this.isModern = Modern.isModern(call.params);
  }
}

/** A client's agent may become known while its call runs. */
const ownerOf = ({ caller }: Pending) => caller?.client.agent?.key ?? caller?.client.id;

const mayLog = ({ caller, isModern }: Pending) =>
  caller !== undefined && (!isModern || caller.notify !== undefined);

/** A client with no session has been handed the call's question, and may never come back. */
const isParked = ({ caller, openQuestions }: Pending) =>
  openQuestions > 0 && caller?.client.hasSession === false;

export class InFlight {
  private readonly byId = new TransientMap<number, Pending>();
  /** The calls that a log message or a question could come from, by the id of their client. */
  private readonly byClient = new TransientMap<string | undefined, Set<Pending>>();
  private clientCalls = 0;

  get size(): number {
    return this.byId.size;
  }

  get hasClientCalls(): boolean {
    return this.clientCalls > 0;
  }

  all(): ReadonlyArray<Pending> {
    return [...this.byId.values()];
  }

  /** By an id or progress token as the child wrote it. */
  find(id: Json.Json | undefined): Pending | undefined {
    return this.byId.get(Json.number(id) ?? NaN);
  }

  add(pending: Pending): void {
    this.byId.set(pending.id, pending);
    if (pending.caller !== undefined) this.clientCalls++;
    if (!mayLog(pending)) return;
    const clientId = pending.caller?.client.id;
    this.byClient.set(clientId, (this.byClient.get(clientId) ?? new Set()).add(pending));
  }

  remove(pending: Pending): void {
    if (!this.byId.delete(pending.id) || pending.caller === undefined) return;
    this.clientCalls--;
    const siblings = this.byClient.get(pending.caller.client.id);
    siblings?.delete(pending);
    if (siblings?.size === 0) this.byClient.delete(pending.caller.client.id);
  }

  /** Gives a log message to one call that asked for logs. False when it is not certain whose it is. */
  log(method: string, params: Json.Members): boolean {
    let owner: string | undefined;
    let notify: Caller["notify"];
    for (const calls of this.byClient.values()) {
      for (const pending of calls) {
        owner ??= ownerOf(pending);
        if (ownerOf(pending) !== owner) return false;
        if (!pending.cancelled) notify ??= pending.caller?.notify;
        if (notify !== undefined) break;
      }
    }
    notify?.(method, params);
    return owner !== undefined;
  }

  /**
   * The calls that a question may be for, newest first. None, unless they are all one client's.
   * A parked call waits for its answer, so it counts only while no other call runs.
   */
  mayHaveAsked(): ReadonlyArray<Pending> {
    const legacy = this.all().filter(({ caller, isModern }) => caller !== undefined && !isModern);
    const running = legacy.filter((pending) => !isParked(pending));
    const calls = running.length > 0 ? running : legacy;
    const isCertain = new Set(calls.map(ownerOf)).size === 1;
    return isCertain ? calls.filter(({ cancelled }) => !cancelled).toReversed() : [];
  }
}
