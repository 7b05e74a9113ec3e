/**
 * A legacy server's question or log message goes to a client only if all running calls are that client's.
 * Requests with no session count as one client's once their process is known. Looking it up is slow,
 * so that is done only while the server may ask a question, or a request wants its log messages.
 */
import * as Effect from "effect/Effect";
import { currentPolicy } from "../../config/ServerSpec.ts";
import type { Client } from "../session/Client.ts";

export const make = Effect.map(currentPolicy, (policy) => {
  const running = new Set<Client>();
  const wantingLogs = new Set<Client>();
  /** Running requests whose process has not been looked up. */
  const skipped = new Set<Client>();

  const identify = Effect.fnUntraced(function* (client: Client) {
    yield* client.findAgent;
    for (const earlier of skipped) {
      yield* earlier.findAgent;
      skipped.delete(earlier);
    }
  });

  const begin = (client: Client, wantsLogs: boolean) => {
    running.add(client);
    if (wantsLogs) wantingLogs.add(client);
    // A call that asks outlives its request, and by then its connection may be gone.
    const mayAsk = policy.allowSampling || policy.allowElicitation;
    if (mayAsk || (wantingLogs.size > 0 && running.size > 1)) return identify(client);
    skipped.add(client);
    return Effect.void;
  };

  const end = (client: Client) => {
    for (const clients of [running, wantingLogs, skipped]) clients.delete(client);
  };

  return <A, E>(client: Client, wantsLogs: boolean, request: Effect.Effect<A, E>) =>
    client.hasSession
      ? request
      : Effect.suspend(() => begin(client, wantsLogs)).pipe(
          Effect.andThen(request),
          Effect.ensuring(Effect.sync(() => end(client))),
        );
});
