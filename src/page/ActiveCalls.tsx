/** The calls that are running or waiting, by Xcode and workspace, and why each waits. */
import { useState } from "preact/hooks";
import { title } from "../config/clients/ServerIdentity.ts";
import * as Activity from "../contract/Activity.ts";
import type { ActiveCall, FinishedCall } from "../contract/Status.ts";
import { count } from "../platform/Plural.ts";
import * as Api from "./Api.ts";
import { Confirm, Empty, Folded, Prose, Row, Section, type ServerProps } from "./Parts.tsx";
import * as Wording from "./Wording.ts";

type Props = ServerProps & { onCancel: (call: ActiveCall) => void };

const Doing = ({ call, server }: ServerProps & { call: ActiveCall }) => {
  const { progress, behind, place } = call;
  if (!Activity.isWaiting(call)) {
    return (
      <>
        <strong class="tinted">Running</strong>{" "}
        {progress && (
          <bdi>
            {progress.message ?? [progress.value, progress.total ?? []].flat().join(" of ")}
          </bdi>
        )}
      </>
    );
  }
  const obstacle =
    call.sentAt === undefined ? Wording.obstacleIn(server, behind !== undefined) : undefined;
  const why = behind ? `Behind ${behind}${Activity.describeEnding(call)}.` : "About to be sent.";
  return (
    <>
      <strong class="tinted">
        {place === undefined ? "Waiting" : `Waiting, ${Wording.ordinal(place)}`}
      </strong>{" "}
      {obstacle === undefined ? why : <Prose server={server}>{obstacle}</Prose>}
    </>
  );
};

const CallRow = ({ call, onCancel, ...props }: Props & { call: ActiveCall }) => {
  const isWaiting = Activity.isWaiting(call);
  const { startedAt, heldUntil = call.sentAt } = call;
  const since = (isWaiting ? undefined : heldUntil) ?? startedAt;
  const wait = since - startedAt;
  const times = [
    Wording.elapsed(props.now - since),
    wait >= Wording.second && `waited ${Wording.elapsed(wait)}`,
  ];
  const cancel = (
    <button aria-label={`Cancel ${Wording.nameOf(call)}`} onClick={() => onCancel(call)}>
      Cancel…
    </button>
  );
  return (
    <Row
      tone={isWaiting ? "attention" : "busy"}
      {...Wording.columnsOf(call)}
      figure={times}
      action={cancel}
    >
      <Doing call={call} {...props} />
    </Row>
  );
};

const UnfinishedRow = ({ call, server, now }: ServerProps & { call: FinishedCall }) => (
  <Row
    tone="busy"
    {...Wording.columnsOf(call)}
    figure={[Wording.elapsed(now - (call.sentAt ?? now))]}
  >
    <strong class="tinted">{Wording.outcomeOf(call).label}</strong> {title(server)} may still be
    working on it.
  </Row>
);

/** One-shot callers that wait next to each other share a run, so that they do not bury the agents. */
const runsOf = (calls: ReadonlyArray<ActiveCall>) => {
  const folds = (call: ActiveCall) => call.isOneShot && Activity.isWaiting(call);
  const runs: Array<[ActiveCall, ...Array<ActiveCall>]> = [];
  for (const call of calls) {
    const last = runs.at(-1);
    if (last && folds(last[0]) && folds(call)) last.push(call);
    else runs.push([call]);
  }
  return runs;
};

const Run = ({ calls, ...props }: Props & { calls: ReadonlyArray<ActiveCall> }) => {
  const rows = calls.map((call) => <CallRow key={call.id} call={call} {...props} />);
  if (calls.length === 1) return <>{rows}</>;
  const [first, last] = [calls[0]?.place, calls.at(-1)?.place];
  const places = first && last ? `, ${Wording.ordinal(first)} to ${Wording.ordinal(last)}` : "";
  return (
    <Folded summary={`Waiting${places}: ${calls.length} calls of one-shot callers`}>{rows}</Folded>
  );
};

const Group = ({ group, ...props }: Props & { group: Activity.Group }) => (
  <div class="workspace" role="group" aria-label={group.workspace}>
    {group.workspace !== undefined && (
      <header>
        <h3>{group.workspace}</h3>
        {group.xcode && <span class="note">{Activity.describeXcode(group.xcode)}</span>}
      </header>
    )}
    <ul>
      {group.unfinished.map((call) => (
        <UnfinishedRow key={call.id} call={call} {...props} />
      ))}
      {runsOf(group.calls).map((calls) => (
        <Run key={calls.at(-1)?.id} calls={calls} {...props} />
      ))}
    </ul>
  </div>
);

/** Rows move as calls end, so a click can hit the wrong one. This names the call, and outlasts its row. */
const Cancel = ({
  call,
  server,
  showToast,
  onClose,
}: ServerProps & { call: ActiveCall; onClose: () => void }) => {
  const current = server.active.find(({ id }) => id === call.id);
  const ended = server.recent.find(({ id }) => id === call.id);
  const consequence =
    current?.sentAt === undefined
      ? "It has not been sent, so it will have no effect."
      : `${title(server)} may finish the work anyway.`;
  const action = { label: "Cancel the call", run: () => Api.cancel(call.id).then(showToast) };

  return (
    <Confirm title={`Cancel ${Wording.nameOf(call)}?`} action={current && action} onClose={onClose}>
      <p aria-live="polite">
        {current
          ? `The client gets an error at once. ${consequence}`
          : `The call has ended${ended ? `: ${Wording.outcomeOf(ended).label}` : ""}.`}
      </p>
    </Confirm>
  );
};

export const ActiveCalls = (props: ServerProps) => {
  const { activeCount, waitingCount, active } = props.server;
  const [cancelling, setCancelling] = useState<ActiveCall>();
  const groups = Activity.byWorkspace(props.server);
  const unlisted = activeCount - active.length;
  const waiting = waitingCount + active.filter(({ sentAt, blocker }) => sentAt && blocker).length;

  return (
    <Section
      title="Now"
      note={activeCount > 0 && `${activeCount - waiting} running, ${waiting} waiting`}
    >
      {groups.map((group) => (
        <Group key={group.key} group={group} onCancel={setCancelling} {...props} />
      ))}
      {groups.length === 0 && <Empty>No call is running or waiting.</Empty>}
      {unlisted > 0 && <Empty>And {count(unlisted, "later call")}.</Empty>}
      {cancelling && (
        <Cancel call={cancelling} onClose={() => setCancelling(undefined)} {...props} />
      )}
    </Section>
  );
};
