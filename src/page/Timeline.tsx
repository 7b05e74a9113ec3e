/** Calls over time, in a lane for each client. */
import { useState } from "preact/hooks";
import { isWaiting } from "../contract/Activity.ts";
import type { ActiveCall, FinishedCall, ServerStatus } from "../contract/Status.ts";
import { count } from "../platform/Plural.ts";
import { Empty, Section, type ServerProps } from "./Parts.tsx";
import { hour, minute } from "./Wording.ts";
import * as Wording from "./Wording.ts";

type Call = ActiveCall | FinishedCall;

interface LaneCalls {
  readonly clientId: string;
  readonly client: string;
  /** Calls that overlap are in different rows. */
  readonly rows: ReadonlyArray<ReadonlyArray<Call>>;
}

const maxRows = 4;

const spans = [minute, 3 * minute, 15 * minute, hour] as const;

const endOf = (call: Call, now: number) => ("endedAt" in call ? call.endedAt : now);

/** The shortest span that shows the start of every active call, and of the latest that ended. */
export const fittingSpan = ({ active, recent }: ServerStatus, now: number): number => {
  const starts = [...active, ...recent.slice(-1)].map(({ startedAt }) => startedAt);
  return spans.find((span) => now - span <= Math.min(now, ...starts)) ?? hour;
};

const intoRows = (calls: ReadonlyArray<Call>) => {
  const rows: Array<Array<Call>> = [];
  for (const call of calls.toSorted((a, b) => a.id - b.id)) {
    const free = rows.find((row) => row.every((other) => endOf(other, Infinity) <= call.startedAt));
    const row = free ?? rows[maxRows - 1];
    if (row === undefined) rows.push([call]);
    else row.push(call);
  }
  return rows;
};

/** One lane for each client with a call since `from`, in an order that does not jump about. */
export const lanesOf = (calls: ReadonlyArray<Call>, from: number): ReadonlyArray<LaneCalls> => {
  const shown = calls.filter((call) => endOf(call, Infinity) >= from);
  const names = new Map(shown.map(({ clientId, client }) => [clientId, client]));
  return Array.from(names, ([clientId, client]) => ({
    clientId,
    client,
    rows: intoRows(shown.filter((call) => call.clientId === clientId)),
  })).sort((a, b) => a.client.localeCompare(b.client) || a.clientId.localeCompare(b.clientId));
};

interface Range {
  now: number;
  span: number;
}

const legend = [
  ["Waiting", "wait"],
  ["Running", "busy"],
  ["Done", "good"],
  ["Failed", "bad"],
  ["Cancelled", "quiet"],
];

const termFor = (call: Call): Wording.Term => {
  if ("outcome" in call) return Wording.outcomeOf(call);
  return { label: isWaiting(call) ? "Waiting" : "Running", tone: "busy" };
};

const Bar = ({ call, now, span }: Range & { call: Call }) => {
  const { label, tone } = termFor(call);
  const end = endOf(call, now);
  const isStillWaiting = !("outcome" in call) && isWaiting(call);
  const sentAt = isStillWaiting ? end : (call.sentAt ?? end);
  const title = `${call.name}: ${label}, ${Wording.duration(end - call.startedAt)}`;

  const piece = (kind: string, from: number, to: number) => {
    const right = (now - to) / span;
    const width = Math.min((to - from) / span, 1 - right);
    const style = { right: Wording.percent(right), width: Wording.percent(width) };
    return (
      <div class={`bar ${kind}`} style={style} title={title}>
        <span>{call.name}</span>
      </div>
    );
  };

  const hasVisibleWait = sentAt - call.startedAt > span / 500 && sentAt > now - span;
  // A call that ended before it was sent still gets a thin bar, to show its outcome.
  return (
    <>
      {hasVisibleWait && piece("wait", call.startedAt, sentAt)}
      {!isStillWaiting && piece(tone, sentAt, end)}
    </>
  );
};

const Lane = ({ lane, ...range }: Range & { lane: LaneCalls }) => (
  <div class="lane">
    <bdi>{lane.client}</bdi>
    <div
      class="track"
      role="img"
      aria-label={`${count(lane.rows.flat().length, "call")} by ${lane.client}`}
    >
      {lane.rows.map((row) => (
        <div class="row">
          {row.map((call) => (
            <Bar key={call.id} call={call} {...range} />
          ))}
        </div>
      ))}
    </div>
  </div>
);

const Axis = ({ span }: { span: number }) => (
  <div class="lane" aria-hidden="true">
    <span />
    <div class="axis">
      {[3, 2, 1, 0].map((thirds) => (
        <span style={{ left: Wording.percent(1 - thirds / 3) }}>
          {thirds === 0 ? "now" : `−${Wording.elapsed((span * thirds) / 3)}`}
        </span>
      ))}
    </div>
  </div>
);

export const Timeline = ({ server, now }: ServerProps) => {
  const [chosen, choose] = useState<number>();
  const span = chosen ?? fittingSpan(server, now);
  const lanes = lanesOf([...server.recent, ...server.active], now - span);
  // The service forgets old calls. Say since when it has them, or the gap would look idle.
  const keptSince = server.recent[0]?.startedAt ?? 0;
  const note = keptSince > now - span && `Since ${Wording.timeOfDay(keptSince)}`;

  const picker = (
    <div class="segments" role="radiogroup" aria-label="Time span">
      {spans.map((option) => (
        <label>
          <input
            type="radio"
            name="span"
            checked={option === span}
            onClick={() => choose(option)}
          />
          {Wording.elapsed(option)}
        </label>
      ))}
    </div>
  );

  return (
    <Section title="Timeline" note={note} tools={picker}>
      {lanes.length === 0 ? (
        <Empty>No calls in the last {Wording.elapsed(span)}.</Empty>
      ) : (
        <div class="timeline">
          {lanes.map((lane) => (
            <Lane key={lane.clientId} lane={lane} now={now} span={span} />
          ))}
          <Axis span={span} />
          <ul class="legend" aria-hidden="true">
            {legend.map(([label, kind]) => (
              <li>
                <span class={`swatch ${kind}`} />
                {label}
              </li>
            ))}
          </ul>
        </div>
      )}
    </Section>
  );
};
