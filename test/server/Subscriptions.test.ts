import { expect, it } from "@effect/vitest";
import * as Effect from "effect/Effect";
import * as Limits from "../../src/protocol/Limits.ts";
import { listen, request } from "../support/messages.ts";
import { makeBridge, newSession } from "./inMemory.ts";

it.effect(
  "refuses a subscription once all clients together hold too many, until one is given up",
  () =>
    Effect.gen(function* () {
      const { ask } = yield* makeBridge();
      const uri = "test://".padEnd(Limits.uriLength, "x");
      const subscribe = (client) => ask(client, request("resources/subscribe", { uri }));
      const clients = Array.from({ length: Limits.subscriptionBytes / uri.length }, newSession);
      const replies = yield* Effect.forEach(clients, subscribe);
      expect(replies.filter(({ error }) => error)).toEqual([]);

      const late = newSession();
      expect((yield* subscribe(late)).error.message).toMatch(/Unsubscribe from some/);
      expect((yield* subscribe(clients[0])).result).toEqual({});

      yield* ask(clients[0], request("resources/unsubscribe", { uri }));
      expect((yield* subscribe(late)).result).toEqual({});
    }),
);

it.effect("refuses a listen once the open ones hold too many bytes, until one ends", () =>
  Effect.gen(function* () {
    const { ask, notices } = yield* makeBridge();
    const large = listen({ toolsListChanged: true });
    large.params.padding = "x".repeat(0.4 * Limits.subscriptionBytes);
    const [first, second] = [newSession(), newSession()];
    for (const client of [first, second]) {
      yield* Effect.forkChild(ask(client, large), { startImmediately: true });
    }
    expect((yield* ask(newSession(), large)).error.message).toMatch(/64 MiB of their filters/);
    expect(notices).toHaveLength(2);

    yield* first.close;
    yield* Effect.forkChild(ask(newSession(), large), { startImmediately: true });
    expect(notices).toHaveLength(3);
  }),
);
