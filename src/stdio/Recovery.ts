/** Makes what it can of a child's lines that are not plain messages, so that no call hangs on one. */
import * as Effect from "effect/Effect";
import { CallError, type Unreadable } from "../contract/CallError.ts";
import * as Json from "../protocol/Json.ts";
import * as JsonRpc from "../protocol/JsonRpc.ts";
import type { Child } from "./Child.ts";
import type { Decoded } from "./Codec.ts";
import type { InFlight, Pending } from "./InFlight.ts";

const errorOf = (fault: Unreadable) => ("error" in fault ? fault.error : undefined);
const codeOf = (fault: Unreadable) => Json.number(Json.at(errorOf(fault), "code"));

/** For the log, and so without the error's `data`, which may quote the call. */
const describeUnaddressed = (fault: Unreadable): string => {
  const error = errorOf(fault);
  return error === undefined
    ? "The server sent a reply with no id."
    : `The server sent error ${codeOf(fault)} with no id: ${JsonRpc.errorMessage(error)}`;
};

/**
 * Works out which call a reply with no id belongs to. A server writes `"id": null` for a line that
 * it cannot read. It reads lines in order, so the line comes after the last one that it answered.
 */
export class Unaddressed {
  /** The highest id that the server is known to have read. */
  private lastRead = 0;
  /** The id of the first request after our latest notification or response. */
  private afterOtherLine = 0;
  private readonly faults: Array<Unreadable> = [];
  private readonly suspects = new Set<Pending>();

  wroteOtherLine(nextId: number): void {
    this.afterOtherLine = nextId;
  }

  add(fault: Unreadable, inFlight: ReadonlyArray<Pending>): void {
    // Some servers answer notifications with an error, though they can parse them.
    const mayBeForOtherLine = this.afterOtherLine > this.lastRead;
    if (mayBeForOtherLine && codeOf(fault) !== JsonRpc.Code.parseError) return;

    for (const pending of inFlight) if (pending.id > this.lastRead) this.suspects.add(pending);
    if (this.faults.length < this.suspects.size) this.faults.push(fault);
  }

  /** The server answered the call or reported on it, so it could read it. */
  clear(pending: Pending): void {
    this.lastRead = Math.max(this.lastRead, pending.id);
    this.suspects.delete(pending);
  }

  /** The call has ended. If it was still a suspect, one of the replies may have been its own. */
  forget(pending: Pending): void {
    if (this.suspects.delete(pending)) this.faults.pop();
    if (this.faults.length === 0) this.suspects.clear();
  }

  /** Each call with its reply, once there are no more suspects than replies. */
  takeCertain(): ReadonlyArray<readonly [Pending, Unreadable]> | undefined {
    if (this.faults.length === 0 || this.suspects.size > this.faults.length) return undefined;
    const suspects = [...this.suspects];
    this.suspects.clear();
    return this.faults.splice(0).flatMap((fault, index) => {
      const pending = suspects[index];
      return pending ? [[pending, fault] as const] : [];
    });
  }
}

type Outcome = Effect.Effect<JsonRpc.Reply, CallError>;

export interface Routing {
  readonly inFlight: InFlight;
  readonly unaddressed: Unaddressed;
  readonly route: (message: Decoded) => Effect.Effect<unknown> | undefined;
  readonly hearOf: (pending: Pending) => void;
  /** Ends the call with `outcome` in a moment, unless the child ends it first. */
  readonly settleSoon: (pending: Pending, outcome: Outcome) => Effect.Effect<unknown>;
}

const serverMethods = /^(ping$|roots\/|sampling\/|elicitation\/)/;

export const make = (
  child: Child,
  { inFlight, unaddressed, route, hearOf, settleSoon }: Routing,
) => {
  let hasWarnedOfJunk = false;
  /** The child logs messages to its stdout, so one that stands in other text is only a quotation. */
  let quotesMessages = false;

  /** A line that is broken, or has other text on it, may only look like the reply, with the real one close behind. */
  const settleUnlessAnswered = (pending: Pending | undefined, outcome: Outcome) => {
    if (pending === undefined || pending.hasBrokenReply) return Effect.void;
    pending.hasBrokenReply = true;
    return settleSoon(pending, outcome);
  };

  const failUnlessAnswered = (pending: Pending | undefined, fault: Unreadable) =>
    settleUnlessAnswered(pending, Effect.fail(new CallError({ _tag: "UnreadableReply", fault })));

  /** Undefined while no reply that lacks an id can be put down to a call. */
  const failUnaddressed = () => {
    const calls = unaddressed.takeCertain();
    return calls && Effect.forEach(calls, ([pending, fault]) => failUnlessAnswered(pending, fault));
  };

  const onUnreadableResponse = (id: Json.Json, fault: Unreadable) => {
    if (id !== JsonRpc.nullId) return failUnlessAnswered(inFlight.find(id), fault);
    unaddressed.add(fault, inFlight.all());
    const warning = Effect.logWarning(child.excerpt(describeUnaddressed(fault)));
    return Effect.andThen(warning, failUnaddressed() ?? Effect.void);
  };

  const onEmbedded = (message: Decoded) => {
    if (message._tag === "Request" && !serverMethods.test(message.method)) quotesMessages = true;
    if (message._tag === "Junk") return undefined;
    if (quotesMessages && message._tag !== "UnreadableResponse") return undefined;
    if (message._tag !== "Response") return route(message);

    const pending = inFlight.find(message.id);
    if (pending !== undefined) hearOf(pending);
    return settleUnlessAnswered(pending, Effect.succeed(message.reply));
  };

  const onJunk = Effect.fnUntraced(function* (embedded: ReadonlyArray<Decoded>) {
    if (!hasWarnedOfJunk) {
      hasWarnedOfJunk = true;
      yield* Effect.logWarning("Ignoring text on the server's stdout that is not JSON-RPC.");
    }
    for (const message of embedded) yield* onEmbedded(message) ?? Effect.void;
  });

  return { failUnaddressed, onUnreadableResponse, onJunk };
};
