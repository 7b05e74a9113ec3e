import * as NodeServices from "@effect/platform-node/NodeServices";
import { expect, it } from "@effect/vitest";
import * as Effect from "effect/Effect";
import { stableNode } from "../../src/ops/lifecycle/Installation.ts";
import { scratchFolder } from "../support/simulator.ts";
import { writeScript } from "../support/xcodeApp.ts";

it.effect("Homebrew's node is named by the link that an upgrade keeps, where there is one", () =>
  Effect.gen(function* () {
    const prefix = scratchFolder();
    const versioned = `${prefix}/Cellar/node@22/22.19.0_1/bin/node`;
    expect(yield* stableNode(versioned)).toBe(versioned);

    writeScript(`${prefix}/opt/node@22/bin/node`, "");
    expect(yield* stableNode(versioned)).toBe(`${prefix}/opt/node@22/bin/node`);
  }).pipe(Effect.provide(NodeServices.layer)),
);
