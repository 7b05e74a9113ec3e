import { expect, it } from "@effect/vitest";
import * as Effect from "effect/Effect";
import * as Limits from "../../src/protocol/Limits.ts";
import { request } from "../support/messages.ts";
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
