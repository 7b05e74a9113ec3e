/** The Xcodes behind one server. Each has an mcpbridge, and so an upstream, of its own. */
import * as Context from "effect/Context";
import * as Effect from "effect/Effect";
import { describeXcode } from "../../contract/Activity.ts";
import { CallError } from "../../contract/CallError.ts";
import type { State } from "../../contract/State.ts";
import type { Health, Tools, Upstream } from "../../contract/Upstream.ts";
import type * as Json from "../../protocol/Json.ts";
import * as Mcp from "../../protocol/Mcp.ts";

export interface Bridge {
  /** Stays the same through a relaunch of this Xcode, while its child is replaced. */
  readonly upstream: Upstream;
  /** Undefined when the service did not choose it, as for a command after `--`. */
  readonly app: () => App | undefined;
  /** For the service's own work. Unlike `upstream.ready`, this starts no child, and so raises no dialog. */
  readonly untilTakingCalls: Effect.Effect<void>;
}

export interface App {
  /** The `.app` folder. */
  readonly path: string;
  /** Such as "26.3". */
  readonly version: string | undefined;
  /** Undefined for the headless server. */
  readonly pid: number | undefined;
}

/** All of them as one upstream. */
export interface Bridges extends Upstream {
  /** Never empty. A project that is not open yet is opened in the first that answers. */
  readonly all: () => ReadonlyArray<Bridge>;
  /** Brings `all` up to date with the Xcodes that run now. */
  readonly lookAgain: Effect.Effect<void>;
}

export const Bridges = Context.Service<Bridges>("xcode-mcp-bridge/Bridges");

export const childOf = ({ upstream }: Bridge) => upstream.health().child?.pid;
export const stateOf = ({ upstream }: Bridge) => upstream.health().state;
export const takesCalls = (bridge: Bridge) => stateOf(bridge).calls === "send";

const keptRestarts = 20;

/** The lower, the sooner a call would be answered. */
const rank = ({ name, calls }: State) =>
  name === "ready"
    ? 0
    : { send: 1, wait: 2, fail: 4 }[calls] + (name === "waiting-for-xcode" ? 1 : 0);

/** Among equals, the preferred one. */
const healthiest = (xcodes: ReadonlyArray<Bridge>) =>
  xcodes.reduce((best, xcode) => (rank(stateOf(xcode)) < rank(stateOf(best)) ? xcode : best));

/** mcpbridge's version is a build number, which grows from release to release. */
const buildOf = ({ upstream }: Bridge) =>
  Number.parseFloat(Mcp.serverVersion(upstream.handshake()) ?? "") || 0;

const newestFirst = (xcodes: ReadonlyArray<Bridge>) =>
  xcodes.length === 1 ? xcodes : xcodes.toSorted((a, b) => buildOf(b) - buildOf(a));

/** `all` is never empty. `joined` completes when it next gains an Xcode. */
export const merge = (
  all: () => ReadonlyArray<Bridge>,
  joined: Effect.Effect<void>,
): Omit<Upstream, "events" | "reconnect"> => {
  let union = { lists: [] as ReadonlyArray<Tools>, newest: all(), tools: new Map() as Tools };

  /** Worked out again only when an Xcode or its list has changed. */
  const current = () => {
    const lists = all().map(({ upstream }) => upstream.tools());
    if (lists.length === union.lists.length && lists.every((list, i) => list === union.lists[i])) {
      return union;
    }
    const newest = newestFirst(all());
    const tools = new Map<string, Json.Json>();
    for (const [name, definition] of newest.flatMap(({ upstream }) => [...upstream.tools()])) {
      if (!tools.has(name)) tools.set(name, definition);
    }
    return (union = { lists, newest, tools });
  };

  const state = (): State => {
    const xcode = healthiest(all());
    const [state, app] = [stateOf(xcode), xcode.app()];
    return all().length === 1 || app === undefined || state.name === "ready"
      ? state
      : { ...state, cause: `${describeXcode(app)}: ${state.cause}` };
  };

  const health = (): Health => {
    const each = all().map(({ upstream, app }) => ({ app: app(), ...upstream.health() }));
    const restarts = each.flatMap(({ restarts }) => restarts).sort((a, b) => a.at - b.at);
    return {
      ...healthiest(all()).upstream.health(),
      state: state(),
      restartCount: each.reduce((sum, { restartCount }) => sum + restartCount, 0),
      restarts: restarts.slice(-keptRestarts),
      xcodes: each.flatMap(({ app, state, stateSince, child }) => {
        if (app === undefined) return [];
        const { path, version, pid } = app;
        const { name, cause, nextStep } = state;
        return { path, version, pid, child, state: { name, cause, nextStep, since: stateSince } };
      }),
    };
  };

  /** Those that have the tool. If none is known to, any may answer for itself. */
  const offering = (tool: string | undefined) => {
    const having = all().filter(({ upstream }) => tool !== undefined && upstream.tools().has(tool));
    return having.length > 0 ? having : all();
  };

  const firstReady = (tool: string | undefined): Effect.Effect<Bridge, CallError> =>
    Effect.suspend(() => {
      const xcodes = offering(tool);
      const best = healthiest(xcodes);
      if (stateOf(best).calls === "send") return Effect.as(best.upstream.ready, best);

      const amongThese = Effect.raceAll(
        xcodes.map((xcode) => Effect.as(xcode.upstream.ready, xcode)),
      ).pipe(
        Effect.mapError(() => {
          const isOneOfAll = xcodes.length === all().length;
          return new CallError({
            _tag: "Unavailable",
            state: isOneOfAll ? state() : stateOf(healthiest(xcodes)),
          });
        }),
      );
      const withNewcomer = Effect.andThen(
        joined,
        Effect.catch(firstReady(tool), () => Effect.never),
      );
      return Effect.raceFirst(amongThese, withNewcomer);
    });

  const awaitTools: Upstream["awaitTools"] = Effect.suspend(() => {
    const listed = all().filter(({ upstream }) => upstream.tools().size > 0);
    const answering = listed.filter((xcode) => stateOf(xcode).calls === "send");
    const waitsOf = (xcodes: ReadonlyArray<Bridge>) =>
      xcodes.map(({ upstream }) => upstream.awaitTools);
    const amongThese =
      listed.length === 0
        ? Effect.raceAll(waitsOf(all()))
        : Effect.all(waitsOf(answering.length > 0 ? answering : listed), {
            concurrency: "unbounded",
            discard: true,
          });
    return Effect.raceFirst(amongThese, Effect.andThen(joined, awaitTools));
  });

  return {
    handshake: () => current().newest[0]?.upstream.handshake(),
    tools: () => current().tools,
    health,
    awaitHandshake: Effect.suspend(() =>
      Effect.raceAll(all().map(({ upstream }) => upstream.awaitHandshake)),
    ),
    awaitTools,
    ready: Effect.asVoid(firstReady(undefined)),
    request: (call) =>
      Effect.flatMap(firstReady(call.tool), ({ upstream }) => upstream.request(call)),
    probe: Effect.suspend(() =>
      Effect.forEach(all(), ({ upstream }) => upstream.probe, { concurrency: "unbounded" }),
    ).pipe(Effect.map(state)),
  };
};
