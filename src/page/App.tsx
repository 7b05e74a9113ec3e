/** The page: a tab for each server, and the chosen server's sections. */
import { render } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { title } from "../config/clients/ServerIdentity.ts";
import type { ServerStatus, Status } from "../contract/Status.ts";
import { ActiveCalls } from "./ActiveCalls.tsx";
import { Agents } from "./AgentList.tsx";
import { useLive, useWatched } from "./Api.ts";
import { FinishedCalls } from "./FinishedCalls.tsx";
import { type ServerProps, ToneIcon } from "./Parts.tsx";
import { Outage, Summary } from "./Summary.tsx";
import { Unlock } from "./Unlock.tsx";
import * as Wording from "./Wording.ts";

/** Everything about one server, in the order of a user's questions. */
const Server = ({ isLive, ...props }: ServerProps & { isLive: boolean }) => (
  <div class="stack" inert={!isLive}>
    {isLive && <Summary {...props} />}
    <Agents {...props} />
    <ActiveCalls {...props} />
    <FinishedCalls {...props} />
  </div>
);

/** A server's name in its URL has a dash where the config file's had a space or the like. */
const simplify = (name: string) =>
  name
    .toLowerCase()
    .match(/[a-z\d]+/g)
    ?.join("-");

/** Read as a query's value, since `decodeURIComponent` throws at a stray percent sign. */
const nameInAddress = () => new URLSearchParams(`name=${location.hash.slice(1)}`).get("name") ?? "";

const toastMillis = 4_000;

const ServerTabs = ({ status, shown }: { status: Status; shown: ServerStatus | undefined }) => (
  <nav aria-label="Servers">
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
  const { connection, status, now, commands, unlock } = useLive();
  const [toast, showToast] = useToast();
  const wanted = useWatched(window, "hashchange", nameInAddress);
  useReloadOnUpgrade(status?.version);

  const servers = status?.servers ?? [];
  const named =
    servers.find(({ name }) => name === wanted) ??
    servers.find(({ name }) => simplify(name) === simplify(wanted));
  const server = named ?? servers.find(({ isDefault }) => isDefault);
  const isLive = connection.name === "live";

  return (
    <>
      <main>
        {isLive && status && servers.length > 1 && <ServerTabs status={status} shown={server} />}
        {connection.name === "gone" && <Outage start={commands?.start} />}
        {connection.name === "refused" && <Outage refusal={connection.message} />}
        {connection.name === "locked" && (
          <Unlock wasRejected={connection.wasRejected} onUnlock={unlock} />
        )}
        {isLive && server && wanted !== "" && named === undefined && (
          <p class="card banner attention" role="alert">
            No server is named “{wanted}”. This is the default one, {title(server)}.
          </p>
        )}
        {connection.name !== "locked" && status && server && (
          <Server key={server.name} {...{ server, now, commands, isLive, showToast }} />
        )}
      </main>

      {isLive && status && (
        <footer>
          Xcode MCP Bridge {status.version} · PID {status.pid} · up{" "}
          {Wording.elapsed(now - status.startedAt)}
        </footer>
      )}
      <div class="toast" role="status">
        {toast}
      </div>
    </>
  );
};

render(<App />, document.body);
