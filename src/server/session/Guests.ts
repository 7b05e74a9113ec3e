/** The clients with no session that have called lately. Each of their requests is a `Client` of its own. */
import * as Clock from "effect/Clock";
import * as Context from "effect/Context";
import * as Effect from "effect/Effect";
import * as Layer from "effect/Layer";
import { type Agent, nameOf } from "../../contract/Call.ts";
import * as Json from "../../protocol/Json.ts";
import type { Client } from "./Client.ts";

export interface Guests {
  /** Notes that the client has just made a request. */
  readonly saw: (client: Client) => void;
  /** Learns a modern client's agent, so that it has a name of its own. Its request does not wait for that. */
  readonly identify: (client: Client) => Effect.Effect<unknown>;
  /** One for each name. */
  readonly present: (now: number) => ReadonlyArray<Client>;
}

export const Guests = Context.Service<Guests>("xcode-mcp-bridge/Guests");

const keptAtMost = 200;
const presentMillis = 10 * 60_000;
/** Lets a quick call finish first, and spares the search for a connection that lasts no longer. */
const searchDelay = "100 millis";

const make = Effect.gen(function* () {
  const clock = yield* Clock.Clock;
  const scope = yield* Effect.scope;
  const latest = new Map<Agent | string, Client>();
  /** By connection. Undefined where the search found no agent that lasts. */
  const agents = new WeakMap<Client["process"], Agent | undefined>();

  const saw = (client: Client) => {
    client.lastSeenAt = clock.currentTimeMillisUnsafe();
    if (client.hasSession) return;
    const key = client.agent?.isOneShot === false ? client.agent : nameOf(client);
    if (latest.size >= keptAtMost && !latest.has(key)) {
      latest.delete(latest.keys().next().value ?? "");
    }
    latest.set(key, client);
  };

  const search = Effect.fnUntraced(function* (client: Client) {
    const agent = yield* client.findAgent;
    agents.set(client.process, agent.isOneShot ? undefined : agent);
    yield* agent.locate({ method: "", params: Json.noMembers });
    saw(client);
  }, Effect.delay(searchDelay));

  const identify = (client: Client) => {
    if (client.hasSession) return Effect.void;
    if (!agents.has(client.process)) return Effect.forkIn(search(client), scope);
    client.agent = agents.get(client.process);
    return Effect.void;
  };

  const present = (now: number) => {
    const clients = [...latest.values()]
      .filter(({ lastSeenAt }) => now - lastSeenAt < presentMillis)
      .sort((a, b) => a.lastSeenAt - b.lastSeenAt);
    // A request whose process was not found is most likely from a known agent of that client.
    const placed = new Set(clients.flatMap(({ name, agent }) => (agent?.folder ? name : [])));
    const distinct = clients.filter(({ name, agent }) => agent?.folder || !placed.has(name));
    return [...new Map(distinct.map((client) => [nameOf(client), client])).values()];
  };

  return Guests.of({ saw, identify, present });
});

export const layer = Layer.effect(Guests, make);
