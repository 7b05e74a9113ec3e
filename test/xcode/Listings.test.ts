import { expect, it } from "@effect/vitest";
import * as Effect from "effect/Effect";
import * as Layer from "effect/Layer";
import { realpathSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { Upstream } from "../../src/contract/Upstream.ts";
import * as Json from "../../src/protocol/Json.ts";
import { resultOf } from "../../src/xcode/results/Content.ts";
import * as Listings from "../../src/xcode/workspaces/Listings.ts";
import * as Xcodes from "../../src/xcode/Xcodes.ts";
import { scratchFolder } from "../support/simulator.ts";

const upstream = { health: () => ({ child: { pid: 1 } }) };
const layer = Listings.layer.pipe(
  Layer.provideMerge(Xcodes.layerSingle),
  Layer.provide(Layer.succeed(Upstream, upstream)),
);

it.effect("keeps a window with the project that its link pointed to when it was first found", () =>
  Effect.gen(function* () {
    const listings = yield* Listings.Listings;
    const [xcode] = (yield* Xcodes.Xcodes).all();
    const [first, second] = [scratchFolder(), scratchFolder()].map((path) => realpathSync(path));
    const link = join(scratchFolder(), "current");
    const pathsOf = (...tabs: string[]) => {
      const lines = tabs.map((tab) => `* tabIdentifier: ${tab}, workspacePath: ${link}\n`);
      const listed = listings.adopt(xcode, resultOf(Json.encode({ message: lines.join("") })));
      return Effect.map(listed, (open) => open.map(({ path }) => path));
    };

    expect(yield* pathsOf("windowtab1")).toEqual([link]);
    symlinkSync(first, link);
    expect(yield* pathsOf("windowtab1")).toEqual([first]);
    rmSync(link);
    symlinkSync(second, link);
    listings.forget(xcode);
    expect(yield* pathsOf("windowtab1", "windowtab2")).toEqual([first, second]);
    expect(yield* pathsOf()).toEqual([]);
    expect(yield* pathsOf("windowtab1")).toEqual([second]);
  }).pipe(Effect.provide(layer)),
);
