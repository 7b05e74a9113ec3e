/** The identifiers that agents see. One that an agent has learned goes on meaning the same path to it. */
import * as Effect from "effect/Effect";
import { createHash } from "node:crypto";
import type { Agent, Caller } from "../../contract/Call.ts";
import * as State from "../../contract/State.ts";
import * as Json from "../../protocol/Json.ts";
import { Bridges, stateOf, takesCalls } from "../discovery/Bridges.ts";
import { resultOf } from "../results/Content.ts";
import type { ToolCall } from "../ToolCall.ts";
import { WorkspaceError } from "../WorkspaceError.ts";
import { appName, isNumbered, type List, type Listed, Listings, pathsOf } from "./Listings.ts";
import { type LearnedIdentifier, type Place, Records, upsert } from "./Records.ts";

/** Xcode's own identifier, unless another Xcode has the same one. */
const publicIdentifier = ({ identifier, bridge }: Listed, all: List): string => {
  const rivals = all.filter((other) => other.identifier === identifier && other.bridge !== bridge);
  if (rivals.length === 0) return identifier;
  const isNameShared = rivals.some((rival) => appName(rival.bridge) === appName(bridge));
  return `${identifier}@${isNameShared ? bridge.app()?.pid : appName(bridge).replace(/[^\w.-]+/g, "-")}`;
};

/** Those that pass the test, or all of them if none does. */
const prefer = (open: List, test: (listed: Listed) => boolean) =>
  open.some(test) ? open.filter(test) : open;

/** Gives undefined when there is no candidate. */
const inOneXcode = (named: string, candidates: List, open: List) => {
  if (new Set(candidates.map(({ bridge }) => bridge)).size <= 1) {
    return Effect.succeed(candidates[0]);
  }
  const choices = candidates.map(
    (each) => `${publicIdentifier(each, open)}: ${each.path} in ${appName(each.bridge)}`,
  );
  return Effect.fail(new WorkspaceError({ _tag: "SeveralXcodes", named, choices }));
};

export const withPath = (path: string, open: List, prefersWindow: boolean) => {
  const candidates = open.filter((each) => each.path === path);
  const preferred = prefer(candidates, ({ isWindow }) => isWindow === prefersWindow);
  return inOneXcode(path, preferred, open);
};

/** The same path, and as far as possible the same Xcode, the same kind and the same tab. */
export const asLearned = (learned: LearnedIdentifier, open: List) => {
  const [xcodesOwn] = learned.identifier.split("@");
  let candidates: List = open.filter(({ path }) => path === learned.path);
  candidates = prefer(candidates, ({ bridge }) => bridge.app()?.path === learned.app);
  candidates = prefer(candidates, ({ isWindow }) => isWindow === learned.isWindow);
  candidates = prefer(candidates, ({ identifier }) => identifier === xcodesOwn);
  candidates = prefer(candidates, (each) => publicIdentifier(each, open) === learned.identifier);
  return inOneXcode(learned.path, candidates, open);
};

const asListed = (identifier: string, open: List) => {
  const isMeant = (each: Listed) =>
    each.identifier === identifier || publicIdentifier(each, open) === identifier;
  return inOneXcode(identifier, open.filter(isMeant), open);
};

const toLearned = (identifier: string, { path, isWindow, bridge }: Place): LearnedIdentifier => ({
  identifier,
  path,
  isWindow,
  app: bridge?.app()?.path,
});

/** One-shot callers also share a record, since one `curl` lists the windows for the next. */
const recordsOf = Effect.fnUntraced(function* (agent: Agent) {
  const records = yield* Records;
  const own = yield* records.ofAgent(agent);
  return agent.isOneShot ? [own, records.ofUser] : [own];
});

export const learn = Effect.fnUntraced(function* (
  agent: Agent,
  seen: ReadonlyArray<readonly [identifier: string, place: Place]>,
) {
  for (const record of yield* recordsOf(agent)) {
    let { identifiers } = record.get();
    for (const entry of seen) identifiers = upsert(identifiers, "identifier", toLearned(...entry));
    yield* record.update({ identifiers });
  }
});

const recall = (agent: Agent, identifier: string) =>
  Effect.map(recordsOf(agent), (records) =>
    records
      .flatMap((record) => record.get().identifiers)
      .find((each) => each.identifier === identifier),
  );

/** What an identifier means to its caller. Undefined when Xcode lists nothing, and then only Xcode can judge the call. */
export const resolve = Effect.fnUntraced(function* (caller: Caller, identifier: string) {
  const listings = yield* Listings;
  const remember = (listed: Listed) =>
    Effect.flatMap(caller.agent, (agent) => learn(agent, [[identifier, listed]]));

  // A random identifier cannot have meant another path, so the call need not wait to learn its agent.
  if (caller.client.agent === undefined && !isNumbered(identifier)) {
    const listed = yield* asListed(identifier, yield* listings.recent(Infinity));
    if (listed !== undefined) {
      yield* Effect.forkDetach(Effect.ignore(remember(listed)));
      return toLearned(identifier, listed);
    }
  }

  const agent = yield* caller.agent;
  const learned = yield* recall(agent, identifier);
  if (learned !== undefined) return learned;
  const record = yield* (yield* Records).ofAgent(agent);
  if (record.get().wasDamaged && isNumbered(identifier)) {
    yield* record.update({ wasDamaged: undefined });
    return yield* new WorkspaceError({ _tag: "RecordDamaged", named: identifier });
  }

  let open = yield* listings.recent(Infinity);
  if ((yield* asListed(identifier, open)) === undefined) open = yield* listings.current;
  const listed = yield* asListed(identifier, open);
  if (listed !== undefined) {
    return yield* Effect.as(remember(listed), toLearned(identifier, listed));
  }
  if (open.length === 0) return undefined;
  return yield* new WorkspaceError({
    _tag: "UnknownWorkspace",
    named: identifier,
    open: pathsOf(open),
  });
});

/**
 * What an agent is shown. If it knows that identifier as another path's, it gets a new one, since it or a subagent
 * may still use the old. One-shot callers do not, or a script with a fixed `windowtab1` could never work again.
 */
const shownTo = Effect.fnUntraced(function* (agent: Agent, listed: Listed, all: List) {
  const identifier = publicIdentifier(listed, all);
  const learned = agent.isOneShot ? undefined : yield* recall(agent, identifier);
  if (learned === undefined || learned.path === listed.path) return identifier;
  return `${identifier}@${createHash("sha256").update(listed.path).digest("hex").slice(0, 6)}`;
});

/** With one Xcode, this gives its reply too. */
const fetchList = Effect.fnUntraced(function* (call: ToolCall) {
  const bridges = yield* Bridges;
  const listings = yield* Listings;
  const [only, another] = bridges.all();
  if (only !== undefined && another === undefined && bridges.tools().has(call.tool)) {
    const reply = yield* bridges.request(call);
    return { open: yield* listings.adopt(only, reply), reply };
  }
  for (const _tag of ["Sent", "Finished"] as const) call.report?.({ _tag });
  return { open: yield* listings.recent(0), reply: undefined };
});

/** Lists the workspaces of all Xcodes under that argument's name, and notes what the agent learns from it. */
export const list = (argument: string) =>
  Effect.fnUntraced(function* (call: ToolCall) {
    const { open, reply } = yield* fetchList(call);
    const agent = yield* call.caller.agent;
    const shown = yield* Effect.forEach(open, (each) =>
      Effect.map(shownTo(agent, each, open), (as) => [as, each] as const),
    );
    yield* learn(agent, shown);
    if (reply && shown.every(([as, { identifier }]) => as === identifier)) return reply;

    const lines = shown.map(([as, { path }]) => `* ${argument}: ${as}, workspacePath: ${path}\n`);
    const missing = (yield* Bridges)
      .all()
      .filter((bridge) => !takesCalls(bridge))
      .map((bridge) => `${appName(bridge)} is left out: ${State.describe(stateOf(bridge))}\n`);
    const message = [...lines, ...missing].join("") || "No workspaces are currently open.";
    return resultOf(Json.encode({ message }));
  });
