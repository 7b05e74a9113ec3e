/** The card at the top: a server's state in plain words, or why the service does not answer, with the next step. */
import { isXcode, title } from "../config/clients/ServerIdentity.ts";
import { describeXcode } from "../contract/Activity.ts";
import type { ServerStatus } from "../contract/Status.ts";
import { count } from "../platform/Plural.ts";
import * as Api from "./Api.ts";
import { Confirm, Facts, Prose, type ServerProps, ToneIcon } from "./Parts.tsx";
import * as Wording from "./Wording.ts";

const consequenceOfReconnecting = (server: ServerStatus) => {
  if (server.kind === "wikijs") return "The bridge empties its cache and checks the wiki again.";
  const running = server.activeCount - server.waitingCount;
  return [
    isXcode(server) ? "Xcode will ask for your approval again." : "Its process is replaced.",
    running > 0 ? `${count(running, "running call")} will fail.` : "",
    "Clients stay connected.",
  ].join(" ");
};

const Reconnect = ({ server, showToast }: ServerProps) => (
  <Confirm
    opener="Reconnect…"
    title={`Reconnect ${title(server)}?`}
    action="Reconnect"
    onConfirm={() => Api.reconnect(server.name).then(showToast)}
  >
    <p>{consequenceOfReconnecting(server)}</p>
  </Confirm>
);

const Restarts = ({ server, now }: ServerProps) => (
  <details>
    <summary>
      {count(server.restartCount, "restart")}{" "}
      <span class="note">{server.restarts.at(-1)?.reason}</span>
    </summary>
    <ol>
      {server.restarts.toReversed().map(({ at, reason }) => (
        <li>
          <span class="note">{Wording.ago(now - at)}</span>
          <span>{reason}</span>
        </li>
      ))}
    </ol>
    {server.restartCount > server.restarts.length && (
      <p class="note">Only the last {server.restarts.length} are kept.</p>
    )}
  </details>
);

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
  const { server, now } = props;
  const { state, child } = server;
  const { label, tone } = Wording.states[state.name];

  return (
    <section class={`card summary ${tone}`} aria-label="Server">
      <div class="headline">
        <span class="emblem">
          <ToneIcon tone={tone} />
        </span>
        <div aria-live="polite">
          <h1>
            {title(server)} <span class="tinted">{label}</span>
          </h1>
          <p>
            <Prose server={server}>{state.cause}</Prose>
          </p>
          {state.nextStep && (
            <p class="next-step">
              <Prose server={server}>{state.nextStep}</Prose>
            </p>
          )}
          {server.isDraining && (
            <p class="next-step">
              New calls are refused. It restarts once the running ones have finished.
            </p>
          )}
          <Xcodes {...props} />
        </div>
        <Reconnect {...props} />
      </div>
      <div class="facts">
        <Facts
          of={{
            "In this state": Wording.elapsed(now - state.since),
            PID: child?.pid,
            Uptime: child && Wording.elapsed(now - child.startedAt),
            Restarts: child && server.restartCount === 0 ? 0 : undefined,
          }}
        />
        {server.restartCount > 0 && <Restarts {...props} />}
      </div>
    </section>
  );
};

const advice =
  "This page reconnects by itself. If it does not, run `xcode-mcp-bridge start`, or `xcode-mcp-bridge doctor` to learn why.";

export const Outage = ({ refusal }: { refusal?: string }) => (
  <div class="card summary bad" role="alert">
    <div class="headline">
      <span class="emblem">
        <ToneIcon tone="bad" />
      </span>
      <div>
        <h1>{refusal ? "The service turned this page away" : "The service is not answering"}</h1>
        <p>
          <Prose>{refusal ?? advice}</Prose>
        </p>
      </div>
    </div>
  </div>
);
