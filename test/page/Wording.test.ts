import { expect, it } from "vitest";
import * as Wording from "../../src/page/Wording.ts";

it.each([
  [0, "<1 ms"],
  [999.5, "999 ms"],
  [1_250, "1.2 s"],
  [59_999, "59 s"],
  [60_000, "1 min"],
  [61_000, "1 min 1 s"],
  [3_599_999, "59 min 59 s"],
  [3_660_000, "1 h 1 min"],
  [90_000_000, "1 d 1 h"],
])("writes %d ms as %s", (millis, text) => {
  expect(Wording.duration(millis)).toBe(text);
});

it("never counts below zero when two clocks differ", () => {
  expect(Wording.elapsed(-300)).toBe("0 s");
});
