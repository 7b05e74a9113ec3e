/** What the service reads of simulators and screens, against output from real Macs. */
import * as Effect from "effect/Effect";
import { ChildProcessSpawner } from "effect/process/ChildProcessSpawner";
import { expect, it } from "vitest";
import { withoutEmptyContainers } from "../../src/xcode/devices/Screen.ts";
import * as Simctl from "../../src/xcode/devices/Simctl.ts";
import { printing, spawnerOf } from "../stdio/support/processes.ts";
import { readSharedText } from "./shared.ts";

const captured = (name: string) => readSharedText(`xcode/results/${name}`);

it("keeps every labelled element of a real hierarchy whole, and no empty container", () => {
  const whole = captured("hierarchy.txt");
  const short = withoutEmptyContainers(whole);
  const lines = (text: string) => text.trimEnd().split(/\n */);
  const isEmpty = (line: string) => /^(Other|Window),/.test(line) && !line.includes("'");
  expect(lines(short)).toEqual(lines(whole).filter((line) => !isEmpty(line)));
  expect(short.length).toBeLessThan(0.8 * whole.length);
});

it("finds a destination in a real list of simulators", async () => {
  const spawner = spawnerOf(() => printing(captured("simctl-list.json")));
  const all = await Effect.runPromise(
    Effect.provideService(Simctl.list(undefined), ChildProcessSpawner, spawner),
  );
  const name = "Apple TV 4K (3rd generation) (at 1080p)";
  const found = [name, `${name} (26.5.1)`, `${name} (27.0)`].map((title) =>
    Simctl.titled(all, title),
  );
  expect(found).toEqual([all, all, []]);
  expect(all).toMatchObject([{ name, dataPathSize: 4096 }]);
});
