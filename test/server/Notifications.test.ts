import { expect, it } from "@effect/vitest";
import * as Effect from "effect/Effect";
import * as Fiber from "effect/Fiber";
import * as TestClock from "effect/testing/TestClock";
import * as Json from "../../src/protocol/Json.ts";
import { call } from "../support/messages.ts";
import { makeBridge, newSession, profile } from "./inMemory.ts";

it.effect(
  "keeps a log message from the only session for a minute after another's call, however busy it is",
  () =>
    Effect.gen(function* () {
      const { bridge, start, notify } = yield* makeBridge();
      const { client } = yield* bridge.sessions.open(profile);
      const heard = [];
      client.streams.attach({
        send: (message) => heard.push(Json.decode(message).params.data),
        end() {},
      });
      const callAs = Effect.fnUntraced(function* (caller) {
        const { reply, held } = yield* start(call("echo"), caller);
        yield* held.finish;
        yield* Fiber.join(reply);
      });
      const logAndWait = (data: string) =>
        Effect.andThen(
          notify("notifications/message", { level: "info", data }),
          TestClock.adjust("31 seconds"),
        );

      yield* logAndWait("alone");
      yield* callAs(newSession());
      yield* Effect.replicateEffect(callAs(client), 250);
      yield* logAndWait("at once");
      yield* logAndWait("after 31 s");
      yield* logAndWait("after 62 s");
      expect(heard).toEqual(["alone", "after 62 s"]);
    }),
);
