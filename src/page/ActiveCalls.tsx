/** The calls that are running or waiting, by Xcode and workspace, and why each waits. */
import { title } from "../config/clients/ServerIdentity.ts";
import * as Activity from "../contract/Activity.ts";
import { describeXcode } from "../contract/Activity.ts";
import type { ActiveCall } from "../contract/Status.ts";
import { count } from "../platform/Plural.ts";
import * as Api from "./Api.ts";
import { Confirm, Empty, Icon, Prose, Section, type ServerProps } from "./Parts.tsx";
import * as Wording from "./Wording.ts";

type Props = ServerProps & { call: ActiveCall };

const rowId = (id: number) => `call-${id}`;

const Running = ({ progress }: ActiveCall) => (
  <>
    <strong class="tinted">Running</strong>
    {progress?.total ? <progress value={progress.value} max={progress.total} /> : null}
    {progress && <bdi>{progress.message ?? `Progress: ${progress.value}`}</bdi>}
  </>
);

/** Leads to the blocker's row, while it has one. */
const Blocker = ({ id, children }: { id: number; children: string }) => {
  const show = (event: Event) => {
    event.preventDefault();
    document.getElementById(rowId(id))?.focus();
  };
  return (
    <a href={`#${rowId(id)}`} onClick={show}>
      {children}
    </a>
  );
};

const WhyWaiting = ({ call, server }: Props) => {
  const { blocker, behind = "" } = call;
  const obstacle =
    call.sentAt === undefined ? Wording.obstacleIn(server, blocker !== undefined) : undefined;
  if (obstacle !== undefined) return <Prose server={server}>{obstacle}</Prose>;
  if (blocker === undefined) return <>About to be sent.</>;
  return (
    <>
      Behind {blocker.outcome === undefined ? <Blocker id={blocker.id}>{behind}</Blocker> : behind}
      {Activity.describeEnding(call)}.
    </>
  );
};

const Times = ({ call, now }: Props) => {
  const runningSince = Activity.isWaiting(call) ? undefined : call.sentAt;
  const wait = (runningSince ?? call.startedAt) - call.startedAt;
  return (
    <div class="figure">
      <p>{Wording.elapsed(now - (runningSince ?? call.startedAt))}</p>
      {wait >= Wording.second && <p class="note">waited {Wording.elapsed(wait)}</p>}
    </div>
  );
};

/** Rows move as calls end, so a click can hit the wrong one. Confirm first, naming the call. */
const Cancel = ({ call, server, showToast }: Props) => {
  const what = `Cancel ${call.client}'s ${call.name}`;
  const consequence =
    call.sentAt === undefined
      ? "It has not been sent, so it will have no effect."
      : `${title(server)} may finish the work anyway.`;

  return (
    <Confirm
      opener="Cancel…"
      openerLabel={what}
      title={`${what}?`}
      action="Cancel the call"
      onConfirm={() => Api.cancel(call.id).then(showToast)}
    >
      <p>The client gets an error at once. {consequence}</p>
    </Confirm>
  );
};

const CallRow = (props: Props) => {
  const { call } = props;
  const isWaiting = Activity.isWaiting(call);
  const selection = Activity.describeSelection(call);
  return (
    <li id={rowId(call.id)} class={`call ${isWaiting ? "attention" : "busy"}`} tabIndex={-1}>
      <Icon name={isWaiting ? "clock" : "spinner"} />
      <div class="what">
        <strong>{call.name}</strong>
        {selection && <p class="note">{selection}</p>}
      </div>
      <div class="who">
        <bdi>{call.client}</bdi>
        {call.folder && <p class="note">{call.folder}</p>}
      </div>
      <div class="why">
        {isWaiting ? (
          <>
            <strong class="tinted">Waiting</strong>
            <span>
              <WhyWaiting {...props} />
            </span>
          </>
        ) : (
          <Running {...call} />
        )}
      </div>
      <Times {...props} />
      <Cancel {...props} />
    </li>
  );
};

const Heading = ({ workspace, xcode }: Activity.Group & { workspace: string }) => {
  const nameStart = workspace.lastIndexOf("/") + 1;
  return (
    <header>
      <h3>
        <span class="note">{workspace.slice(0, nameStart)}</span>
        {workspace.slice(nameStart)}
      </h3>
      {xcode && <span class="note">{describeXcode(xcode)}</span>}
    </header>
  );
};

const Group = ({ group, ...props }: ServerProps & { group: Activity.Group }) => (
  <div class="workspace" role="group" aria-label={group.workspace}>
    {group.workspace !== undefined && <Heading {...group} workspace={group.workspace} />}
    <ul>
      {group.calls.map((call) => (
        <CallRow key={call.id} call={call} {...props} />
      ))}
    </ul>
  </div>
);

export const ActiveCalls = (props: ServerProps) => {
  const { active, activeCount, waitingCount } = props.server;
  const unlisted = activeCount - active.length;
  const counts = `${activeCount - waitingCount} running, ${waitingCount} waiting`;

  return (
    <Section title="Now" note={activeCount > 0 && counts}>
      {Activity.byWorkspace(active).map((group) => (
        <Group key={group.key} group={group} {...props} />
      ))}
      {activeCount === 0 && <Empty>No call is running or waiting.</Empty>}
      {unlisted > 0 && <Empty>And {count(unlisted, "later call")}.</Empty>}
    </Section>
  );
};
