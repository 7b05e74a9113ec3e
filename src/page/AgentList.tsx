/** Who works where, on what, and what each is doing now. */
import { isXcode, url } from "../config/clients/ServerIdentity.ts";
import * as Activity from "../contract/Activity.ts";
import type { ClientStatus } from "../contract/Status.ts";
import { count } from "../platform/Plural.ts";
import {
  commandForPage,
  Copyable,
  Empty,
  Folded,
  Row,
  Section,
  type ServerProps,
} from "./Parts.tsx";
import * as Wording from "./Wording.ts";

type Props = ServerProps & { client: ClientStatus };

/** The lines of an agent's middle column. */
const factsOf = (client: ClientStatus) => [
  Activity.describeSelection(client),
  client.workspace?.split("/").at(-1),
];

const doing = ({ client, server, now }: Props): Wording.Term => {
  const own = ({ clientId }: { clientId: string }) => clientId === client.id;
  const calls = server.active.filter(own);
  const call = calls.find((each) => !Activity.isWaiting(each)) ?? calls[0];
  if (call !== undefined) {
    const more = calls.length > 1 ? `, and ${count(calls.length - 1, "more call")}` : "";
    if (!Activity.isWaiting(call)) return { label: `Running ${call.name}${more}`, tone: "busy" };
    const label = `${call.name} waits${call.behind ? ` for ${call.behind}` : ""}${more}`;
    return { label, tone: "attention" };
  }
  const last = server.recent.findLast(own);
  if (last === undefined) {
    return { label: `Seen ${Wording.ago(now - client.lastSeenAt)}`, tone: "quiet" };
  }
  const { label, tone } = Wording.outcomeOf(last);
  return { label: `${last.name}: ${label}, ${Wording.ago(now - last.endedAt)}`, tone };
};

const AgentRow = (props: Props) => {
  const { client } = props;
  const { label, tone } = doing(props);
  return (
    <Row
      tone={tone}
      what={[client.name, client.folder]}
      about={factsOf(client)}
      figure={[client.transport]}
    >
      <span class="tinted">{label}</span>
    </Row>
  );
};

const byName = new Intl.Collator(undefined, { numeric: true });

export const Agents = (props: ServerProps) => {
  const { server, commands } = props;
  const sorted = server.clients.toSorted((a, b) => byName.compare(a.name, b.name));
  const rowsOf = (clients: ReadonlyArray<ClientStatus>) =>
    clients.map((client) => <AgentRow key={client.id} client={client} {...props} />);
  const agents = sorted.filter(({ isOneShot }) => !isOneShot);
  const callers = sorted.filter(({ isOneShot }) => isOneShot);
  const unlisted = server.clientCount - sorted.length;

  return (
    <Section title={isXcode(server) ? "Agents" : "Clients"} note={agents.length || ""}>
      {agents.length === 0 && (
        <div class="banner">
          <p>None is connected. This sets up every client that is installed:</p>
          <Copyable label="the command">
            {commandForPage("xcode-mcp-bridge connect", server, commands?.program)}
          </Copyable>
          <p>Any other client takes the URL:</p>
          <Copyable label="the URL">{url(location.origin, server)}</Copyable>
        </div>
      )}
      <ul>
        {rowsOf(agents)}
        {callers.length > 0 && <Folded summary="One-shot callers">{rowsOf(callers)}</Folded>}
      </ul>
      {unlisted > 0 && <Empty>And {unlisted} more.</Empty>}
    </Section>
  );
};
