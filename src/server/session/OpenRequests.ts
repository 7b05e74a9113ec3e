/** A client's requests that are being answered, each with the fiber that works on it. */
import * as Effect from "effect/Effect";
import type * as Exit from "effect/Exit";
import type * as Fiber from "effect/Fiber";
import { TransientMap } from "../../platform/TransientMap.ts";
import type * as Json from "../../protocol/Json.ts";
import * as JsonRpc from "../../protocol/JsonRpc.ts";
import * as Abort from "../calls/Abort.ts";

export class OpenRequests {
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
