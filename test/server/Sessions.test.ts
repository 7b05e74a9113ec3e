import { expect, it } from "@effect/vitest";
import * as Effect from "effect/Effect";
import * as Fiber from "effect/Fiber";
import * as TestClock from "effect/testing/TestClock";
import { readdirSync, rmSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as PrivateFile from "../../src/platform/PrivateFile.ts";
import { scriptedServer } from "../stdio/support/processes.ts";
import { serve } from "../stdio/support/serve.ts";
import { makeTime, minutes } from "../stdio/support/time.ts";
import { call, initialize, request } from "../support/messages.ts";
import { scratchFolder } from "../support/simulator.ts";
import { makeBridge, profile, scratchHome } from "./inMemory.ts";

it.effect("frees a session after 30 idle minutes, and brings it back as it was", () =>
  Effect.gen(function* () {
    const { bridge, ask, methods } = yield* makeBridge();
    const { id, client } = yield* bridge.sessions.open(profile);
    yield* ask(client, initialize("2025-06-18", { sampling: {} }));
    yield* ask(client, request("resources/subscribe", { uri: "test://a" }));

    yield* TestClock.adjust("29 minutes");
    expect(bridge.sessions.get(id)).toBe(client);
    yield* TestClock.adjust("2 minutes");
    expect(bridge.sessions.get(id)).toBeUndefined();
    expect(methods).toEqual(["resources/subscribe", "resources/unsubscribe"]);

    const find = bridge.sessions.find(id);
    const [revived, again] = yield* Effect.all([find, find], { concurrency: 2 });
    expect(again).toBe(revived);
    expect(revived).toMatchObject({
      name: "raw client",
      revision: "2025-06-18",
      capabilities: ["sampling"],
    });
    expect(methods.slice(2)).toEqual(["resources/subscribe"]);
  }),
);

it.effect("keeps a session that has a stream or a call open", () =>
  Effect.gen(function* () {
    const { bridge, start } = yield* makeBridge({ callTimeoutSeconds: 3_600 });
    const { client: streaming } = yield* bridge.sessions.open(profile);
    const { client: calling } = yield* bridge.sessions.open(profile);
    yield* bridge.sessions.open(profile);
    streaming.streams.attach({ send() {}, end() {} });
    yield* start(call("build"), calling);

    yield* TestClock.adjust("31 minutes");
    expect(bridge.sessions.all()).toEqual([streaming, calling]);
  }),
);

it.effect("ends a session's calls with its scope, and no other session's", () =>
  Effect.gen(function* () {
    const { bridge, start } = yield* makeBridge();
    const { client: leaving } = yield* bridge.sessions.open(profile);
    const { client: staying } = yield* bridge.sessions.open(profile);
    const [ended, other] = [yield* start(call("a"), leaving), yield* start(call("b"), staying)];

    yield* bridge.sessions.end(leaving);
    expect((yield* Fiber.join(ended.reply)).error.message).toBe("The session was closed.");
    expect([ended.held.isCancelled, other.held.isCancelled]).toEqual([true, false]);
  }),
);

it.effect(
  "ends each call of a batch by itself: by its reply, its cancellation or its session's end",
  () =>
    Effect.gen(function* () {
      const { bridge, ask, start, nextCall } = yield* makeBridge();
      const { client } = yield* bridge.sessions.open(profile);
      const batch = ["answered", "cancelled", "left"].map((name) => ({ ...call(name), id: name }));
      const { reply, held: answered } = yield* start(batch, client);
      const [cancelled, left] = [yield* nextCall, yield* nextCall];

      yield* ask(client, { method: "notifications/cancelled", params: { requestId: "cancelled" } });
      yield* answered.finish;
      expect([answered, cancelled, left].map((held) => held.isCancelled)).toEqual([
        false,
        true,
        false,
      ]);

      yield* bridge.sessions.end(client);
      expect(yield* Fiber.join(reply)).toMatchObject([
        { id: "answered", result: {} },
        { id: "left", error: { message: "The session was closed." } },
      ]);
      expect(left.isCancelled).toBe(true);
    }),
);

it.effect("sends nothing for a session that ended after its request had found it", () =>
  Effect.gen(function* () {
    const { bridge, ask, methods } = yield* makeBridge();
    const { client } = yield* bridge.sessions.open(profile);
    yield* bridge.sessions.end(client);
    expect((yield* ask(client, call("build"))).error.message).toBe("The session was closed.");
    expect(methods).toEqual([]);
  }),
);

it.effect("spares the files of sessions in use when it removes the oldest", () =>
  Effect.gen(function* () {
    const folder = scratchFolder();
    for (const [age, name] of ["in use", "old", "new"].entries()) {
      writeFileSync(join(folder, name), "");
      utimesSync(join(folder, name), age, age);
    }
    yield* PrivateFile.keepNewest(folder, 2, new Set([join(folder, "in use")]));
    expect(readdirSync(folder).sort()).toEqual(["in use", "new"]);
  }).pipe(Effect.provide(scratchHome())),
);

async function serveSession() {
  const time = await makeTime();
  const { home, sessions } = await serve(time, scriptedServer(time).spawn);
  const folder = join(home, "sessions");
  const open = async () => {
    const session = await time.run(sessions.open(profile));
    await time.run(sessions.save(session.client));
    return session;
  };
  return { time, sessions, folder, open };
}

it("keeps a session that could not be stored in memory, and stores it when it can", async () => {
  const { time, sessions, folder, open } = await serveSession();
  writeFileSync(folder, "in the way");
  const { id, client } = await open();
  await time.advance(32 * minutes);
  expect(sessions.get(id)).toBe(client);
  expect(time.log().match(/will not outlive a restart/g)).toHaveLength(1);

  rmSync(folder);
  await time.advance(2 * minutes);
  expect(sessions.get(id)).toBeUndefined();
  expect(await time.run(sessions.find(id))).toMatchObject({ name: "test" });
});

it("keeps the file of a session that is being used new, and brings it back if it is deleted", async () => {
  const { time, folder, open } = await serveSession();
  const { client } = await open();
  const file = join(folder, "default", readdirSync(join(folder, "default"))[0]);
  for (const spoil of [() => utimesSync(file, 0, 0), () => rmSync(folder, { recursive: true })]) {
    spoil();
    client.lastSeenAt++;
    await time.advance(1 * minutes);
    expect(statSync(file).mtimeMs).toBeGreaterThan(0);
  }
});
