/** The page: the toolbar, and the chosen server's sections. */
import { render } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { title } from "../config/clients/ServerIdentity.ts";
import type { ServerStatus, Status } from "../contract/Status.ts";
import { ActiveCalls } from "./ActiveCalls.tsx";
import { type Connection, useLive, useWatched } from "./Api.ts";
import { Clients, Connect } from "./Clients.tsx";
import { Latency, RecentCalls } from "./FinishedCalls.tsx";
import { Section, type ServerProps, ToneIcon } from "./Parts.tsx";
import { Outage, Summary } from "./Summary.tsx";
import { Timeline } from "./Timeline.tsx";
import { Tools } from "./ToolList.tsx";
import { Unlock } from "./Unlock.tsx";
import * as Wording from "./Wording.ts";

const Activity = (props: ServerProps) => (
  <>
    <ActiveCalls {...props} />
    <Timeline {...props} />
    <RecentCalls server={props.server} />
    <Clients {...props} />
  </>
);

/** Everything about one server, most urgent first. */
const Server = ({ isLive, ...props }: ServerProps & { isLive: boolean }) => {
  const { server } = props;
  const isUsed = server.clientCount + server.activeCount + server.recent.length > 0;
  // The first client replaces the set-up instructions, unless the user is using them or the search beside them.
  const [isHeld, setHeld] = useState(false);
  const showsSetUp = isHeld || !isUsed;
  const done = isUsed && <button onClick={() => setHeld(false)}>Done</button>;

  return (
    <div class="stack" inert={!isLive}>
      {isLive && <Summary {...props} />}
      {!showsSetUp && <Activity {...props} />}
      <div
        class="columns"
        onFocusIn={() => setHeld(showsSetUp)}
        onInput={() => setHeld(showsSetUp)}
      >
        {showsSetUp ? (
          <Section title="Connect a client" note={`${server.clientCount} connected`} tools={done}>
            <Connect {...props} />
          </Section>
        ) : (
          <Latency calls={server.recent} />
        )}
        <Tools tools={server.tools} />
      </div>
      {showsSetUp && isUsed && <Activity {...props} />}
    </div>
  );
};

const productName = "Xcode MCP Bridge";
const toastMillis = 4_000;

const connections: Record<Connection["name"], Wording.Term> = {
  connecting: { label: "Connecting", tone: "quiet" },
  live: { label: "Live", tone: "good" },
  gone: { label: "Offline", tone: "bad" },
  refused: { label: "Offline", tone: "bad" },
  locked: { label: "Locked", tone: "quiet" },
};

const ServerTabs = ({ status, shown }: { status: Status; shown: ServerStatus | undefined }) => (
  <nav aria-label="Servers" class="segments">
    {status.servers.map((server) => {
      const { label, tone } = Wording.states[server.state.name];
      return (
        <a
          key={server.name}
          class={tone}
          href={`#${server.name}`}
          aria-current={server === shown && "page"}
        >
          <ToneIcon tone={tone} />
          {server.name}
          {server.state.name !== "ready" && <span class="tinted">{label}</span>}
          {server.activeCount > 0 && <span class="note">{server.activeCount}</span>}
        </a>
      );
    })}
  </nav>
);

const useToast = () => {
  const [toast, setToast] = useState<{ message: string }>();
  useEffect(() => {
    const timer = setTimeout(() => setToast(undefined), toastMillis);
    return () => clearTimeout(timer);
  }, [toast]);
  return [toast?.message, (message: string) => setToast({ message })] as const;
};

/** After an upgrade of the service, this copy of the page may misread its status. */
const useReloadOnUpgrade = (version: string | undefined) => {
  const first = useRef<string | undefined>(undefined);
  useEffect(() => {
    first.current ??= version;
    if (version !== first.current) location.reload();
  }, [version]);
};

const App = () => {
  const { connection, status, now, unlock } = useLive();
  const [toast, showToast] = useToast();
  const wanted = useWatched(window, "hashchange", () => location.hash.slice(1));
  useReloadOnUpgrade(status?.version);

  const servers = status?.servers ?? [];
  const named =
    servers.find(({ name }) => name === wanted) ??
    servers.find(({ name }) => name.toLowerCase() === wanted.toLowerCase());
  const server = named ?? servers.find(({ isDefault }) => isDefault);
  const isLive = connection.name === "live";

  return (
    <>
      <header class="toolbar">
        <span class="brand">
          <img src="/assets/icon.svg" alt="" />
          {productName}
        </span>
        {isLive && status && servers.length > 1 && <ServerTabs status={status} shown={server} />}
        <span class="connection">
          <span class={`dot ${connections[connection.name].tone}`} />
          {connections[connection.name].label}
        </span>
      </header>

      <main>
        {connection.name === "gone" && <Outage />}
        {connection.name === "refused" && <Outage refusal={connection.message} />}
        {connection.name === "locked" && (
          <Unlock wasRejected={connection.wasRejected} onUnlock={unlock} />
        )}
        {isLive && server && wanted !== "" && named === undefined && (
          <p class="card notice attention" role="alert">
            <ToneIcon tone="attention" />
            No server is named “{wanted}”. This is the default one, {title(server)}.
          </p>
        )}
        {connection.name !== "locked" && status && server && (
          <Server key={server.name} {...{ status, server, now, isLive, showToast }} />
        )}
      </main>

      {isLive && status && (
        <footer>
          Version {status.version} · PID {status.pid} · up {Wording.elapsed(now - status.startedAt)}
          {/* A link cannot send the token, so these would be refused. */}
          {!status.tokenRequired && (
            <>
              {" "}
              · <a href="/status">JSON</a> · <a href="/metrics">Metrics</a>
            </>
          )}
        </footer>
      )}
      <div class="toast" role="status">
        {toast}
      </div>
    </>
  );
};

render(<App />, document.body);
