/** The card at the top: a server's state in plain words, or why the service does not answer, with the next step. */
import { useState } from "preact/hooks";
import { isXcode, title } from "../config/clients/ServerIdentity.ts";
import { describeXcode } from "../contract/Activity.ts";
import type { ServerStatus } from "../contract/Status.ts";
import { count } from "../platform/Plural.ts";
import * as Api from "./Api.ts";
import { Confirm, Copyable, Prose, type ServerProps, ToneIcon } from "./Parts.tsx";
import * as Wording from "./Wording.ts";

const listedAtMost = 8;

/** With no call running, those that wait are kept for the next process. */
const LostCalls = ({ server }: ServerProps) => {
  const { active, activeCount, waitingCount } = server;
  if (activeCount === waitingCount) return <p>No call ends, and clients stay connected.</p>;
  const lost = server.kind === "wikijs" ? active.filter(({ sentAt }) => !sentAt) : active;
  const lostCount = server.kind === "wikijs" ? waitingCount : activeCount;
  return (
    <>
      <p>Clients stay connected, but {count(lostCount, "call")} will end with an error.</p>
      <ul>
        {lost.slice(0, listedAtMost).map((call) => (
          <li>
            {Wording.nameOf(call)} <span class="note">{call.sentAt ? "running" : "waiting"}</span>
          </li>
        ))}
        {lostCount > listedAtMost && <li>and {lostCount - listedAtMost} more</li>}
      </ul>
    </>
  );
};

const consequenceOfReconnecting = (server: ServerStatus) => {
  if (server.kind === "wikijs") return "The bridge empties its cache and checks the wiki again.";
  return isXcode(server) ? "Xcode will ask for your approval again." : "Its process is replaced.";
};

const Reconnect = (props: ServerProps) => {
  const { server, showToast } = props;
  const [isAsking, setAsking] = useState(false);
  const action = { label: "Reconnect", run: () => Api.reconnect(server.name).then(showToast) };
  return (
    <>
      <button onClick={() => setAsking(true)}>Reconnect…</button>
      {isAsking && (
        <Confirm
          title={`Reconnect ${title(server)}?`}
          action={action}
          onClose={() => setAsking(false)}
        >
          <p>{consequenceOfReconnecting(server)}</p>
          <LostCalls {...props} />
        </Confirm>
      )}
    </>
  );
};

const facts = ({ server, now }: ServerProps) => {
  const { state, child, tools, restartCount, restarts } = server;
  const last = restarts.at(-1);
  return [
    `For ${Wording.elapsed(now - state.since)}`,
    count(tools.length, "tool"),
    child && `PID ${child.pid}`,
    last &&
      `${count(restartCount, "restart")}, the last ${Wording.ago(now - last.at)}: ${last.reason}`,
  ].filter(Boolean);
};

/** Lists the Xcodes. Their states are shown only if there are several: the headline has a single one's. */
const Xcodes = ({ server }: ServerProps) =>
  server.xcodes?.map(({ state, ...app }, _, xcodes) => (
    <p class="note">
      {describeXcode(app)}
      {xcodes.length > 1 && (
        <Prose
          server={server}
        >{`: ${Wording.states[state.name].label}. ${state.nextStep ?? ""}`}</Prose>
      )}
    </p>
  ));

export const Summary = (props: ServerProps) => {
  const { server } = props;
  const { state } = server;
  const { label, tone } = Wording.states[state.name];

  return (
    <section class={`card banner ${tone}`} aria-label="Server" tabIndex={-1}>
      <header>
        <h1 aria-live="polite">
          <ToneIcon tone={tone} /> {title(server)} <span class="tinted">{label}</span>
        </h1>
        <Reconnect {...props} />
      </header>
      <p aria-live="polite">
        <Prose server={server}>{state.cause}</Prose>{" "}
        <strong>
          <Prose server={server}>{state.nextStep ?? ""}</Prose>
          {server.isDraining && " New calls are refused until the running ones have finished."}
        </strong>
      </p>
      <Xcodes {...props} />
      <p class="note">{facts(props).join(" · ")}</p>
    </section>
  );
};

export const Outage = ({ refusal, start }: { refusal?: string; start?: string | undefined }) => (
  <div class="card banner bad" role="alert">
    <h1>{refusal ? "The service turned this page away" : "The service is not answering"}</h1>
    <p>
      <Prose>{refusal ?? "This page reconnects by itself."}</Prose>
      {start && " If the service has stopped, this starts it with the same options:"}
    </p>
    {start && <Copyable label="the command">{start}</Copyable>}
  </div>
);
