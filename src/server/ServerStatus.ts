/** What one server and its clients are doing, for the status page and command. */
import * as Effect from "effect/Effect";
import { ServerConfig } from "../config/ServerSpec.ts";
import { nameOf } from "../contract/Call.ts";
import type { ClientStatus, ServerStatus } from "../contract/Status.ts";
import { type Tools, Upstream } from "../contract/Upstream.ts";
import { memoizeLast } from "../platform/Memo.ts";
import * as Json from "../protocol/Json.ts";
import * as Mcp from "../protocol/Mcp.ts";
import { Calls } from "./calls/Calls.ts";
import { displayId, isOneShot, toActive, toFinished } from "./calls/TrackedCall.ts";
import type { Client } from "./session/Client.ts";
import { Guests } from "./session/Guests.ts";
import { Sessions } from "./session/Sessions.ts";

export type Reporter = (now: number) => Omit<ServerStatus, "isDefault">;

const listedAtMost = 200;

/** Agents come first, so that one-shot callers cannot push them off the list. */
const rank = (client: Client) => (isOneShot(client) ? 1 : 0);

export const make = Effect.gen(function* () {
  const spec = yield* ServerConfig;
  const upstream = yield* Upstream;
  const sessions = yield* Sessions;
  const calls = yield* Calls;
  const guests = yield* Guests;

  const describeTools = memoizeLast((tools: Tools) =>
    Array.from(tools, ([name, tool]) => ({
      name,
      description: Json.string(Json.at(tool, "description")) ?? "",
    })),
  );

  const describeClient = (client: Client): ClientStatus => {
    const { transport, revision, lastSeenAt, agent } = client;
    return {
      id: displayId(client),
      name: nameOf(client),
      transport,
      revision,
      lastSeenAt,
      isOneShot: isOneShot(client),
      folder: agent?.folder,
      ...(agent && calls.lastRoutes.get(agent)),
    };
  };

  const status: Reporter = (now) => {
    const { state, stateSince, ...health } = upstream.health();
    const active = [...calls.active.values()];
    const clients = [...sessions.all(), ...guests.present(now)].sort(
      (a, b) => rank(a) - rank(b) || b.lastSeenAt - a.lastSeenAt,
    );

    return {
      name: spec.name,
      kind: spec.source.kind,
      serverName: Mcp.serverName(upstream.handshake()),
      state: { name: state.name, cause: state.cause, nextStep: state.nextStep, since: stateSince },
      ...health,
      tools: describeTools(upstream.tools()),
      clientCount: clients.length,
      clients: clients.slice(0, listedAtMost).map(describeClient),
      isDraining: calls.drains > 0,
      activeCount: active.length,
      waitingCount: active.filter(({ sentAt }) => sentAt === undefined).length,
      active: active.slice(0, listedAtMost).map((call) => toActive(call, now)),
      unfinished: [...calls.unfinished.values()].slice(0, listedAtMost).map(toFinished),
      recent: calls.recent.map(toFinished),
    };
  };

  return status;
});
