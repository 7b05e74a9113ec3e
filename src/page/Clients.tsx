/** The connected clients, and how to connect another: by command, or by hand. */
import { useState } from "preact/hooks";
import { type Client, clients as knownClients, snippet } from "../config/clients/ClientTable.ts";
import * as ServerIdentity from "../config/clients/ServerIdentity.ts";
import { describeSelection } from "../contract/Activity.ts";
import type { ClientStatus, ServerStatus } from "../contract/Status.ts";
import {
  commandForPage,
  Copyable,
  Facts,
  Name,
  Section,
  type ServerProps,
  Sheet,
} from "./Parts.tsx";
import { type Row, Table } from "./Table.tsx";
import * as Wording from "./Wording.ts";

type Props = Pick<ServerProps, "status" | "server">;

const connectCommand = (server: ServerStatus, ...words: ReadonlyArray<string>) =>
  commandForPage(["xcode-mcp-bridge connect", ...words].join(" "), server);

const urlOf = (server: ServerStatus) => ServerIdentity.url(location.origin, server);

const Entry = ({ client, status, server }: Props & { client: Client }) => {
  const isWiki = server.kind === "wikijs";
  const headers = {
    ...(status.tokenRequired && { Authorization: "Bearer TOKEN" }),
    ...(isWiki && { "X-Wikijs-Token": "KEY" }),
  };
  const program = { command: "xcode-mcp-bridge", args: ["stdio"] };

  return (
    <>
      <Copyable label="the entry">
        {snippet(client, ServerIdentity.entryName(server), {
          transport: "http",
          url: urlOf(server),
          headers,
          program,
        })}
      </Copyable>
      {status.tokenRequired && <p class="note">TOKEN is the text in the service's token file.</p>}
      {isWiki && <p class="note">KEY is your Wiki.js API key.</p>}
      {client.lastStep && <p class="note">{client.lastStep}</p>}
    </>
  );
};

const ProgramEntry = ({ client, server }: { client: Client; server: ServerStatus }) => (
  <>
    <Copyable label="the command for the entry">
      {connectCommand(server, client.id, "--print")}
    </Copyable>
    <p class="note">It launches a program, so this prints an entry with your machine's paths.</p>
  </>
);

export const Connect = ({ status, server }: Props) => {
  const [chosen, choose] = useState(0);
  const client = knownClients[chosen];

  return (
    <div class="connect">
      <p>This sets up every client that is installed:</p>
      <Copyable label="the command">{connectCommand(server)}</Copyable>

      <p>
        Or set up{" "}
        <select aria-label="Client" onChange={(event) => choose(event.currentTarget.selectedIndex)}>
          {knownClients.map(({ name }) => (
            <option>{name}</option>
          ))}
        </select>{" "}
        by hand, in <code>{client?.files[0]}</code>
      </p>
      {client?.remote && !client.neverReconnects && (
        <Entry client={client} status={status} server={server} />
      )}
      {client && (!client.remote || client.neverReconnects) && (
        <ProgramEntry client={client} server={server} />
      )}

      <p>Any other client takes the URL:</p>
      <Copyable label="the URL">{urlOf(server)}</Copyable>
    </div>
  );
};

const transports: Record<ClientStatus["transport"], string> = {
  http: "HTTP",
  sse: "SSE",
  stdio: "stdio",
};

const rowOf = (client: ClientStatus, seen: string): Row => {
  const { id, name, folder, transport, revision } = client;
  const cells = (
    <>
      <td class="wide note">{folder && <Name>{folder}</Name>}</td>
      <td class="wide">
        <Name>{describeSelection(client) ?? ""}</Name>
      </td>
      <td class="note">{transports[transport]}</td>
      <td class="figure">{seen}</td>
    </>
  );
  const facts = { Name: name, Folder: folder, ...Wording.routeFacts(client), Revision: revision };
  return { key: id, name, cells, details: () => <Facts of={facts} /> };
};

const rowsOf = ({ active, clients }: ServerStatus, now: number) => {
  const busy = new Set(active.map(({ clientId }) => clientId));
  return clients
    .toSorted((a, b) => a.name.localeCompare(b.name) || a.id.localeCompare(b.id))
    .map((client) =>
      rowOf(client, busy.has(client.id) ? "in a call" : Wording.ago(now - client.lastSeenAt)),
    );
};

export const Clients = ({ status, server, now }: ServerProps) => {
  const { clients, clientCount } = server;
  const count =
    clients.length < clientCount ? `The latest ${clients.length} of ${clientCount}` : clientCount;
  const add = (
    <Sheet
      opener="Connect a client…"
      title="Connect a client"
      buttons={<button class="primary">Done</button>}
    >
      <Connect status={status} server={server} />
    </Sheet>
  );

  return (
    <Section title="Clients" note={count} tools={add}>
      <Table class="clients" rows={rowsOf(server, now)} empty="No client is connected.">
        <th>Name</th>
        <th class="wide">Folder</th>
        <th class="wide">{ServerIdentity.isXcode(server) && "Scheme and destination"}</th>
        <th>Via</th>
        <th class="figure">Seen</th>
      </Table>
    </Section>
  );
};
