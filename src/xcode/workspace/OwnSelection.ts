/** Gives Xcode each agent's own selection before a tool uses it. A one-shot caller's is the user's. */
import * as Effect from "effect/Effect";
import * as AwakeClock from "../../platform/AwakeClock.ts";
import { realPath } from "../../platform/RealPath.ts";
import * as Json from "../../protocol/Json.ts";
import type * as JsonRpc from "../../protocol/JsonRpc.ts";
import * as Mcp from "../../protocol/Mcp.ts";
import { Bridges } from "../discovery/Bridges.ts";
import { startOf } from "../project/Project.ts";
import * as Replies from "../Replies.ts";
import { contentOf, withFields, withNote } from "../results/Content.ts";
import { argumentOf, type Outcome, type Run, textArgument, type ToolCall } from "../ToolCall.ts";
import * as Identifiers from "./Identifiers.ts";
import { Listings, reportRoute } from "./Listings.ts";
import { Records, type Selection as Pair, type Switch, upsert } from "./Records.ts";
import * as Requests from "./Requests.ts";
import * as Selection from "./Selection.ts";
import { type Open, type Project, type Workspace, Workspaces } from "./Workspace.ts";

export const saidIn = (reply: JsonRpc.Reply) => Replies.selection(contentOf(reply));
const encoded = (text: string | undefined) => (text === undefined ? text : Json.encode(text));

export const report = (call: ToolCall, { scheme, destination }: Pair) =>
  call.report?.({ _tag: "Routed", route: { scheme, destination } });

/**
 * What the caller has switched to in this workspace. With no `selection`, it follows the user.
 * A command's switch is the user's, and is also kept for each process above it, so that the script that ran it keeps it.
 */
export const choicesOf = Effect.fnUntraced(function* (
  { caller }: ToolCall,
  path: string,
  open?: Open,
) {
  const agent = yield* caller.agent;
  const record = yield* (yield* Records).ofAgent(agent);
  const processes = agent.isOneShot ? yield* agent.processes : undefined;

  const ofScripts = () => open?.record.get().scripts?.choices ?? [];
  const own = () =>
    processes === undefined
      ? record.get().choices.find((each) => each.path === path)
      : processes.flatMap(({ id }) => ofScripts().filter(({ process }) => process === id))[0];

  const chosenDestination = () =>
    own()?.isDestinationImplied ? undefined : own()?.selection.destination;

  const choose = (selection: Pair, { destination, testPlan }: Switch & { testPlan?: string }) => {
    const { scheme } = selection;
    const isChosen = destination !== undefined || selection.destination === chosenDestination();
    const plans = own()?.testPlans ?? [];
    const chosen = {
      selection,
      isDestinationImplied: isChosen ? undefined : true,
      testPlans: testPlan ? upsert(plans, "scheme", { scheme, testPlan }) : plans,
    };
    const latest = open?.workspace.selection.users;
    if (!processes || !latest) {
      return record.update({ choices: upsert(record.get().choices, "path", { path, ...chosen }) });
    }
    let choices = ofScripts();
    for (const { id } of processes) {
      choices = upsert(choices, "process", { process: id, ...chosen });
    }
    return open.record.update({ scripts: { latest, choices } });
  };

  return {
    agent,
    record,
    isUser: processes !== undefined,
    selection: () => own()?.selection,
    testPlanOf: (scheme: string) =>
      own()?.testPlans.find((plan) => plan.scheme === scheme)?.testPlan,
    chosenDestination,
    choose,
  };
});
export type Choices = Effect.Success<ReturnType<typeof choicesOf>>;

/** Tells the status where a call will go, while it waits. Forked, since waiting here could change its place in the queue. */
export const reportExpected = (call: ToolCall, workspace: Workspace, { path }: Project) =>
  Effect.gen(function* () {
    const listed = (yield* Listings).known().find((each) => each.path === path);
    if (listed === undefined) return;
    reportRoute(call, listed);
    const expected = (yield* choicesOf(call, path)).selection() ?? workspace.selection.users;
    if (expected !== undefined) report(call, expected);
  }).pipe(Effect.ignore, Effect.forkScoped({ startImmediately: true }));

const lostChoices =
  "The service's record of your scheme, destination and test plan was damaged. If you had switched any, switch again.";
const lostUsers =
  "The service's record of the user's scheme, destination and test plan was damaged, so those that Xcode showed now count as the user's. Another agent may have chosen them: check that they are the ones you want.";

/** Says what was lost of the records, once to each agent, and what would be lost in a restart. */
const withRecordNotes = Effect.fnUntraced(function* (
  reply: JsonRpc.Reply,
  { record, workspace: { selection: memory } }: Open,
  choices: Choices,
) {
  const notes: Array<string> = [];
  if (choices.record.get().wasDamaged) {
    yield* choices.record.update({ wasDamaged: undefined });
    notes.push(lostChoices);
  }
  if (record.get().wasDamaged) {
    memory.toldOfLoss = new Set();
    yield* record.update({ wasDamaged: undefined });
  }
  const key = choices.agent.isOneShot ? "user" : choices.agent.key;
  if (memory.toldOfLoss?.has(key) === false) {
    memory.toldOfLoss.add(key);
    notes.push(lostUsers);
  }
  const cause =
    choices.record.whyUnsaved() ?? (Selection.showsAgents(record) && record.whyUnsaved());
  if (cause) {
    notes.push(`${cause} Until then, a restart of the service loses who chose which scheme.`);
  }
  return notes.reduce(withNote, reply);
});

type Work = (call: ToolCall, open: Open, choices: Choices) => Outcome;

/** Xcode 26 can neither list nor switch any of them, and an unknown tool may take no workspace. */
export const ifSwitchable =
  (work: Work, otherwise: Run = Requests.send): Run =>
  (call, open) =>
    open.identifier === "" || !Requests.offers(open, Replies.listRunDestinations)
      ? otherwise(call, open)
      : Effect.flatMap(choicesOf(call, open.path, open), (choices) =>
          Effect.flatMap(work(call, open, choices), (reply) =>
            withRecordNotes(reply, open, choices),
          ),
        );

const namingSelection = (reply: JsonRpc.Reply, used: Pair) => {
  const { scheme, destination } = used;
  // A test run names its scheme, which shows whether the user switched in the moment since the check.
  const ran = saidIn(reply).schemeName ?? scheme;
  if (ran !== scheme && ran !== used.disambiguatedName && !scheme.startsWith(`${ran} (`)) {
    return Mcp.toolError(
      `Xcode ran the scheme '${ran}' in place of '${scheme}', because it was switched just then. Try again.`,
    );
  }
  return withFields(reply, {
    activeSchemeName: Json.encode(scheme),
    activeDestinationDisplayTitle: encoded(destination),
  });
};

/** The destination that a call is owed, for a tool that may run on another device in its place. */
export interface Destination {
  readonly title: string;
  /** The agent or the call named it, so no other will do. */
  readonly isChosen: boolean;
  /** The first of those that Xcode lists. */
  readonly listed: Shown["destinations"];
  /** Makes a title Xcode's destination. The user may have picked another during a wait, so call it again after one. */
  readonly switchTo: (title: string) => Requests.Exchange<void>;
}

type Shown = Effect.Success<ReturnType<typeof Selection.read>>;
type RunAt = (call: ToolCall, open: Open, destination?: Destination) => Outcome;

/** Too short for the user to have picked something and expect it to hold. */
const trustedMillis = 1_000;

/** Switches to what the call is owed. What the call itself names is recorded as nobody's choice. */
const restoreOwed = Effect.fnUntraced(function* (
  { selection: named }: ToolCall,
  { active, restore }: Shown,
  usual: Pair | undefined,
  leavesDestination: boolean,
) {
  const skipsDestination = named ? named.destination !== undefined : leavesDestination;
  if (usual !== undefined) {
    const { destination, ...scheme } = usual;
    yield* restore(destination !== undefined && skipsDestination ? scheme : usual);
  }
  if (named === undefined) return usual?.destination === undefined ? usual && active() : usual;
  const { scheme = Selection.switchName(active() ?? { scheme: "" }), destination } = named;
  yield* restore({ scheme, destination });
  return active() ?? { scheme, destination };
});

export const restoreAndRun = (run: RunAt, leavesDestination = false): Work =>
  Effect.fnUntraced(function* (call, open, choices) {
    let selection = yield* Selection.read(open);
    const usual = choices.selection() ?? selection.user();
    if (usual !== undefined) report(call, usual);
    const owed = yield* restoreOwed(call, selection, usual, leavesDestination);
    if (owed === undefined) return yield* run(call, open);
    report(call, owed);

    const restorePlan = Effect.gen(function* () {
      // This costs no request on a scheme whose plan no agent has switched.
      const testPlan = choices.testPlanOf(owed.scheme);
      const usesPlan = call.traits.usesTestPlan || Json.isTrue(argumentOf(call, "buildForTesting"));
      if (usesPlan && (testPlan || Selection.keptTestPlan(open.record.get(), owed.scheme))) {
        yield* (yield* Selection.readTestPlan(open, owed.scheme)).restore(testPlan);
      }
    });
    yield* restorePlan;

    const now = yield* AwakeClock.reader;
    let [used, checkedAt] = [owed, now()];
    const switchTo = Effect.fnUntraced(function* (destination: string) {
      const hasWaited = now() - checkedAt >= trustedMillis;
      if (hasWaited) selection = yield* Selection.read(open);
      yield* selection.restore({ ...owed, destination });
      if (hasWaited) yield* restorePlan;
      [used, checkedAt] = [{ ...owed, destination }, now()];
      report(call, used);
    });

    const { destination: title } = owed;
    const isChosen = Boolean(call.selection?.destination) || title === choices.chosenDestination();
    const listed = selection.destinations;
    const reply = yield* run(call, open, title ? { title, isChosen, listed, switchTo } : undefined);
    return call.traits.builds ? namingSelection(reply, used) : reply;
  });

/** Gives Xcode the agent's selection first, and names that in a build's result. */
export const withSelection = (run: Run): Run => ifSwitchable(restoreAndRun(run), run);

/** The same, but `run` switches the destination. It is given none where Xcode names none, as on 26. */
export const withDestination = (run: RunAt): Run => ifSwitchable(restoreAndRun(run, true), run);

/** A copy that is open already may show another agent's selection, which the result would name. */
export const open = Effect.fnUntraced(function* (call: ToolCall) {
  const workspaces = yield* Workspaces;
  const join = Effect.fnUntraced(function* (given: string) {
    const workspace = yield* workspaces.get((yield* realPath(given)) ?? given);
    yield* workspace.copy.users.join(call.caller);
    return workspace.path;
  });

  // First, so that no other agent closes the copy between Xcode's answer and ours.
  const asked = textArgument(call, "path");
  const path = asked && (yield* join(asked));
  const start = path ? yield* startOf(path) : undefined;
  const originals = start?.original && (yield* Selection.usersIn(start.original));
  const reply = yield* (yield* Bridges).request(call);
  const said = Replies.opened(contentOf(reply));
  const { workspaceIdentifier: identifier, workspacePath = asked, activeScheme: scheme } = said;
  if (identifier === undefined || workspacePath === undefined) return reply;

  const copy = { path: yield* join(workspacePath), isWindow: false };
  const choices = yield* choicesOf(call, copy.path);
  yield* Identifiers.learn(choices.agent, [[identifier, copy]]);
  if (start !== undefined) {
    const listed = (yield* (yield* Listings).current).find(
      (each) => each.identifier === identifier,
    );
    if (listed !== undefined) yield* Selection.startFrom(listed, start, originals);
  }
  if (scheme === undefined) return reply;

  const stored = (yield* (yield* Records).ofWorkspace(copy)).get();
  const shown = { scheme, destination: said.activeRunDestination };
  const owed = choices.selection() ?? Selection.usersSelection(stored, shown);
  return withFields(reply, {
    activeScheme: Json.encode(owed.scheme),
    activeRunDestination: encoded(owed.destination),
  });
});
