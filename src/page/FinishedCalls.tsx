/** The calls that have ended: as a list, and as the time that each tool takes. */
import { useMemo } from "preact/hooks";
import type { FinishedCall, ServerStatus } from "../contract/Status.ts";
import { count } from "../platform/Plural.ts";
import { Facts, Name, Prose, Section, ToneIcon } from "./Parts.tsx";
import { type Row, Table } from "./Table.tsx";
import * as Wording from "./Wording.ts";

const Details = ({ call, server }: { call: FinishedCall; server: ServerStatus }) => {
  const { reason, outcome, startedAt, sentAt, endedAt } = call;
  // A server's error is shown as it came. The service's own words may hold commands.
  const isOwn = sentAt === undefined || (outcome !== "error" && outcome !== "tool-error");
  return (
    <>
      {reason && <p class="reason">{isOwn ? <Prose server={server}>{reason}</Prose> : reason}</p>}
      <Facts
        of={{
          Tool: call.name,
          Client: call.client,
          Folder: call.folder,
          ...Wording.routeFacts(call),
          Waited: Wording.duration((sentAt ?? endedAt) - startedAt),
          Ran: sentAt === undefined ? "Never sent" : Wording.duration(endedAt - sentAt),
          Ended: Wording.timeOfDay(endedAt),
        }}
      />
    </>
  );
};

const rowOf = (call: FinishedCall, server: ServerStatus): Row => {
  const { label, tone } = Wording.outcomeOf(call);
  const cells = (
    <>
      <td class="client note">
        <bdi>{call.client}</bdi>
      </td>
      <td class={`outcome ${tone}`}>
        <ToneIcon tone={tone} />
        {label}
      </td>
      <td class="wide note">{call.reason && <Name>{call.reason}</Name>}</td>
      <td class="wide figure">{Wording.duration(call.endedAt - call.startedAt)}</td>
    </>
  );
  return { key: call.id, name: call.name, cells, details: () => <Details {...{ call, server }} /> };
};

export const RecentCalls = ({ server }: { server: ServerStatus }) => {
  const { recent } = server;
  const rows = useMemo(() => recent.map((call) => rowOf(call, server)).reverse(), [server]);

  return (
    <Section title="Recent calls" note={recent.length > 1 && `The last ${recent.length}`}>
      <Table class="recent" rows={rows} empty="No call has ended yet." pauses>
        <th>Tool</th>
        <th>Client</th>
        <th>Outcome</th>
        <th class="wide">Reason</th>
        <th class="wide figure">Took</th>
      </Table>
    </Section>
  );
};

interface ToolTimes {
  readonly name: string;
  /** In rising order. */
  readonly times: ReadonlyArray<number>;
  readonly median: number;
}

const medianOf = (sorted: ReadonlyArray<number>) => {
  const middle = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(middle)] ?? 0) + (sorted[Math.ceil(middle)] ?? 0)) / 2;
};

/** Slowest first. The server's own time for the calls it answered, without their wait for a turn. */
export const latenciesOf = (calls: ReadonlyArray<FinishedCall>): ReadonlyArray<ToolTimes> => {
  const byName = new Map<string, ReadonlyArray<number>>();
  for (const { name, sentAt, endedAt, outcome } of calls) {
    if (sentAt === undefined || !["ok", "failed", "tool-error"].includes(outcome)) continue;
    byName.set(name, [...(byName.get(name) ?? []), endedAt - sentAt]);
  }
  return Array.from(byName, ([name, unsorted]) => {
    const times = unsorted.toSorted((a, b) => a - b);
    return { name, times, median: medianOf(times) };
  }).sort((a, b) => b.median - a.median);
};

/** From 1 ms to the first power of ten that holds every time. */
const scaleFor = (latencies: ReadonlyArray<ToolTimes>) => {
  const longest = Math.max(100, ...latencies.flatMap(({ times }) => times));
  const decades = Math.ceil(Math.log10(longest));
  const powers = Array.from({ length: decades + 1 }, (_, power) => power);
  return {
    marks: powers.filter((power) => decades <= 4 || power % 2 === 1).map((power) => 10 ** power),
    at: (millis: number) => ({ left: Wording.percent(Math.log10(millis) / decades) }),
  };
};

type Scale = ReturnType<typeof scaleFor>;

const markLabel = (millis: number) =>
  millis < Wording.second ? `${millis} ms` : `${millis / Wording.second} s`;

const latencyRow = ({ name, times, median }: ToolTimes, { marks, at }: Scale): Row => {
  const cells = (
    <>
      <td class="plot">
        <div class="strip" role="img" aria-label={count(times.length, "call")}>
          {marks.map((mark) => (
            <span class="rule" style={at(mark)} />
          ))}
          {times.map((time) => (
            <span class="point" style={at(time)} />
          ))}
          <span class="point median" style={at(median)} />
        </div>
      </td>
      <td class="figure">{Wording.duration(median)}</td>
    </>
  );
  const facts = {
    Tool: name,
    Calls: times.length,
    Fastest: Wording.duration(Math.min(...times)),
    Slowest: Wording.duration(Math.max(...times)),
  };
  return { key: name, name, cells, details: () => <Facts of={facts} /> };
};

/** A dot for each call, on a logarithmic scale. */
export const Latency = ({ calls }: { calls: ReadonlyArray<FinishedCall> }) => {
  const latencies = useMemo(() => latenciesOf(calls), [calls]);
  const scale = scaleFor(latencies);
  const rows = latencies.map((latency) => latencyRow(latency, scale));

  return (
    <Section title="Latency" note="Of recent calls, without their wait">
      <Table class="latency" rows={rows} empty="No call has been answered yet.">
        <th>Tool</th>
        <th class="plot" aria-label="Calls">
          <div class="axis">
            {scale.marks.map((mark) => (
              <span style={scale.at(mark)}>{markLabel(mark)}</span>
            ))}
          </div>
        </th>
        <th class="figure">Median</th>
      </Table>
    </Section>
  );
};
