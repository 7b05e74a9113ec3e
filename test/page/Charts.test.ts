import { expect, it } from "vitest";
import { latenciesOf } from "../../src/page/FinishedCalls.tsx";
import * as Timeline from "../../src/page/Timeline.tsx";
import { hour, minute } from "../../src/page/Wording.ts";

let lastId = 0;
const call = (fields) => ({
  id: ++lastId,
  clientId: "c1",
  client: "Zed",
  name: "Build",
  ...fields,
});
const ended = (startedAt, endedAt, fields = {}) =>
  call({ startedAt, sentAt: startedAt, endedAt, outcome: "ok", ...fields });

it("puts overlapping calls in rows of their own, and reuses a row that is free", () => {
  const calls = [call({ startedAt: 0 }), ended(1, 5), ended(2, 3), ended(5, 9)];
  const [lane] = Timeline.lanesOf(calls, 0);
  expect(lane.rows).toEqual([[calls[0]], [calls[1], calls[3]], [calls[2]]]);
});

it("keeps a lane to four rows without losing a call", () => {
  const [lane] = Timeline.lanesOf(
    Array.from({ length: 10 }, () => ended(0, 1)),
    0,
  );
  expect(lane.rows.map((row) => row.length)).toEqual([1, 1, 1, 7]);
});

it("gives clients of one name a lane each, and none to a client whose calls are past", () => {
  const past = ended(0, 5, { clientId: "c3" });
  const lanes = Timeline.lanesOf(
    [past, ended(0, 20, { clientId: "c2" }), call({ startedAt: 0 })],
    10,
  );
  expect(lanes.map(({ clientId }) => clientId)).toEqual(["c1", "c2"]);
});

it("widens the timeline to the start of a long call, up to an hour", () => {
  const spanAfter = (age) =>
    Timeline.fittingSpan({ active: [call({ startedAt: 0 })], recent: [] }, age);
  expect([1_000, 10 * minute, 5 * hour].map(spanAfter)).toEqual([minute, 15 * minute, hour]);
});

it("takes latency from answered calls alone, without their wait, slowest first", () => {
  const latencies = latenciesOf([
    ended(0, 5, { name: "Read" }),
    ended(0, 1_100, { sentAt: 1_000 }),
    ended(0, 20, { outcome: "tool-error" }),
    ended(0, 9_000, { outcome: "cancelled" }),
  ]);
  expect(latencies).toEqual([
    { name: "Build", times: [20, 100], median: 60 },
    { name: "Read", times: [5], median: 5 },
  ]);
});
