import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem";
import { expect, it } from "@effect/vitest";
import * as Effect from "effect/Effect";
import * as TestClock from "effect/testing/TestClock";
import * as Home from "../../../src/platform/Home.ts";
import * as LocalHttp from "../../../src/ops/control/LocalHttp.ts";
import * as ServiceLink from "../../../src/ops/relay/ServiceLink.ts";
import { freePort } from "../../support/ports.mjs";
import { scratchFolder } from "../../support/simulator.ts";

const noHooks = { onMessage: () => Effect.void, onOpen: () => Effect.void, onClose: Effect.void };

it.effect("tells each request at once that a service is down for good", () =>
  Effect.gen(function* () {
    const address = { host: "127.0.0.1", port: yield* Effect.promise(freePort) };
    const target = { address, server: undefined };
    const targetAfterRestartTime = Effect.as(TestClock.setTime(3_000), target);
    const connection = yield* ServiceLink.keep(targetAfterRestartTime, noHooks);

    // The clock then stands still, so any pause between two attempts would never end.
    for (let request = 0; request < 3; request++) {
      expect((yield* Effect.flip(connection)).message).toMatch(/not running/);
    }
  }).pipe(
    Effect.provideService(Home.Home, Home.at(scratchFolder())),
    Effect.provide([NodeFileSystem.layer, LocalHttp.layer]),
  ),
);
