/**
 * Works out which call a reply with no id belongs to. A server writes `"id": null` for a line that
 * it cannot read. It reads lines in order, so the line comes after the last one that it answered.
 */
import type { Unreadable } from "../contract/CallError.ts";
import * as Json from "../protocol/Json.ts";
import * as JsonRpc from "../protocol/JsonRpc.ts";
import type { Pending } from "./InFlight.ts";

const errorOf = (fault: Unreadable) => ("error" in fault ? fault.error : undefined);
const codeOf = (fault: Unreadable) => Json.number(Json.at(errorOf(fault), "code"));

/** For the log, and so without the error's `data`, which may quote the call. */
export const describeUnaddressed = (fault: Unreadable): string => {
  const error = errorOf(fault);
  return error === undefined
    ? "The server sent a reply with no id."
    : `The server sent error ${codeOf(fault)} with no id: ${JsonRpc.errorMessage(error)}`;
};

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
