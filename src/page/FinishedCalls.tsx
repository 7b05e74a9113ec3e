/** The calls that have ended, newest first. Failures stand apart, so that other calls do not bury them. */
import type { FinishedCall } from "../contract/Status.ts";
import { Empty, Folded, Prose, Row, Section, type ServerProps } from "./Parts.tsx";
import * as Wording from "./Wording.ts";

const failuresShown = 5;

const FinishedRow = ({ call, server, now }: ServerProps & { call: FinishedCall }) => {
  const { reason, outcome, startedAt, sentAt, endedAt, heldUntil = sentAt } = call;
  const { label, tone } = Wording.outcomeOf(call);
  // A server's words are shown as they came. The service's own may hold commands.
  const isOwn = sentAt === undefined || outcome === "cancelled" || outcome === "timed-out";
  const wait = (heldUntil ?? endedAt) - startedAt;
  const times = [
    Wording.ago(now - endedAt),
    heldUntil !== undefined && `ran ${Wording.duration(endedAt - heldUntil)}`,
    wait >= Wording.second && `waited ${Wording.elapsed(wait)}`,
  ];
  return (
    <Row tone={tone} {...Wording.columnsOf(call)} figure={times}>
      <strong class="tinted">{label}</strong>{" "}
      <span class="reason">
        {reason && isOwn ? <Prose server={server}>{reason}</Prose> : reason}
      </span>
    </Row>
  );
};

/** An agent that keeps making one mistake would push the other failures out of sight. */
const withoutRepeats = (calls: ReadonlyArray<FinishedCall>) => {
  const keys = calls.map(({ client, name, reason }) => [client, name, reason].join("\n"));
  return calls.filter((_, at) => keys.indexOf(keys[at] ?? "") === at);
};

export const FinishedCalls = (props: ServerProps) => {
  const recent = props.server.recent.toReversed();
  const failures = withoutRepeats(recent.filter((call) => Wording.outcomeOf(call).tone === "bad"));
  const earlier = failures.slice(failuresShown);
  const rowsOf = (calls: ReadonlyArray<FinishedCall>) =>
    calls.map((call) => <FinishedRow key={call.id} call={call} {...props} />);

  return (
    <>
      {failures.length > 0 && (
        <Section title="Failures">
          <ul>
            {rowsOf(failures.slice(0, failuresShown))}
            {earlier.length > 0 && (
              <Folded summary={`${earlier.length} earlier`}>{rowsOf(earlier)}</Folded>
            )}
          </ul>
        </Section>
      )}
      <Section title="Recent calls" note={recent.length > 1 && `The last ${recent.length}`}>
        {recent.length === 0 ? (
          <Empty>No call has ended yet.</Empty>
        ) : (
          <ul class="scroller" tabIndex={0}>
            {rowsOf(recent)}
          </ul>
        )}
      </Section>
    </>
  );
};
