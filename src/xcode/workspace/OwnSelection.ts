/** Runs the tools that use, switch or list the selection, so that each agent has its own. A one-shot caller's is the user's. */
import * as Effect from "effect/Effect";
import * as AwakeClock from "../../platform/AwakeClock.ts";
import { realPath } from "../../platform/RealPath.ts";
import * as Json from "../../protocol/Json.ts";
import type * as JsonRpc from "../../protocol/JsonRpc.ts";
import * as Mcp from "../../protocol/Mcp.ts";
import { Bridges } from "../discovery/Bridges.ts";
import { startOf } from "../project/Project.ts";
import * as Replies from "../Replies.ts";
import { contentOf, errorOf, withFields, withNote } from "../results/Content.ts";
import { argumentOf, type Outcome, type Run, type ToolCall } from "../ToolCall.ts";
import { WorkspaceError } from "../WorkspaceError.ts";
import * as Builds from "./Builds.ts";
import * as Identifiers from "./Identifiers.ts";
import { Listings, patience, reportRoute } from "./Listings.ts";
import { Records, type Selection as Pair, type Stored, type Switch, upsert } from "./Records.ts";
import * as Requests from "./Requests.ts";
import * as Selection from "./Selection.ts";
import { type Open, type Project, type Workspace, Workspaces } from "./Workspace.ts";

const saidIn = (reply: JsonRpc.Reply) => Replies.selection(contentOf(reply));
const textArgument = (call: ToolCall, name: string) => Json.string(argumentOf(call, name));
const encoded = (text: string | undefined) => (text === undefined ? text : Json.encode(text));

const report = (call: ToolCall, { scheme, destination }: Pair) =>
  call.report?.({ _tag: "Routed", route: { scheme, destination } });

/**
 * What the caller has switched to in this workspace. With no `selection`, it follows the user.
 * A command's switch is the user's, and is also kept for each process above it, so that the script that ran it keeps it.
 */
const choicesOf = Effect.fnUntraced(function* ({ caller }: ToolCall, path: string, open?: Open) {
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
type Choices = Effect.Success<ReturnType<typeof choicesOf>>;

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
const ifSwitchable =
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

const restoreAndRun = (run: RunAt, leavesDestination = false): Work =>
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

/** With neither a session nor a process, a caller's next request could not be told to be its own. */
const requireIdentity = ({ agent, isUser }: Choices) =>
  agent.isOneShot && !isUser ? new WorkspaceError({ _tag: "UnknownCaller" }) : Effect.void;

const sendSwitch = Effect.fnUntraced(function* (call: ToolCall, open: Open) {
  return yield* Requests.toItsEnd(call, yield* patience, (sent) => Requests.send(sent, open));
});

/** Xcode has acted by now, so a failure must not escape: it would say that the call was not sent. */
const askAfterwards = (open: Open, request: typeof Replies.listSchemes, reply: JsonRpc.Reply) =>
  Effect.orElseSucceed(Requests.ask(open, request), () => saidIn(reply));

/** `target` is what the call asks for. `outcome` gives the agent's new selection, or undefined if it has none. */
const switching = (
  target: (call: ToolCall) => Switch,
  outcome: (shown: Pair, from: Pair | undefined, target: Switch) => Pair | undefined,
) =>
  ifSwitchable(
    Effect.fnUntraced(function* (call, open, choices) {
      if (!call.traits.changesFiles) yield* requireIdentity(choices);
      const to = target(call);
      const selection = yield* Selection.read(open);
      const owed = choices.selection() ?? selection.user();
      if (owed !== undefined) {
        // A switch is the way out when the agent's scheme or destination has gone, so that must not stop it.
        yield* Effect.catchIf(selection.restore(owed), Selection.isRefused, (error) =>
          to.scheme !== undefined || selection.active()?.scheme === owed.scheme
            ? Effect.void
            : error,
        );
      }

      yield* selection.beginSwitch(to);
      const reply = yield* sendSwitch(call, open);
      let shown = Selection.selectionIn(saidIn(reply));
      if (errorOf(reply) === undefined && shown?.destination === undefined) {
        shown = Selection.selectionIn(
          yield* askAfterwards(open, Replies.listRunDestinations, reply),
        );
      }
      const chosen = shown && outcome(shown, selection.active(), to);
      yield* selection.endSwitch(chosen, choices.isUser);
      if (chosen === undefined) return reply;
      report(call, chosen);
      yield* choices.choose(chosen, to);

      // The new scheme's plan may be one that another agent left there, which this agent's tests will not use.
      const shownPlan = saidIn(reply).activeTestPlanName;
      const plan =
        choices.testPlanOf(chosen.scheme) ??
        Selection.usersTestPlan(open.record.get(), chosen.scheme, shownPlan);
      if (shownPlan === undefined || plan === undefined) return reply;
      return withFields(reply, { activeTestPlanName: Json.encode(Selection.testPlanName(plan)) });
    }),
  );

export const switchScheme = switching(
  (call) => ({ scheme: textArgument(call, "schemeName") }),
  (shown, _from, { scheme }) => Selection.afterSwitch(scheme, shown),
);

export const switchDestination = switching(
  (call) => ({ destination: textArgument(call, "displayTitle") }),
  (shown, from) => (shown.scheme === from?.scheme ? { ...from, ...shown } : shown),
);

/** Xcode may switch to the new target's scheme. */
export const newTarget = switching(
  (call) => ({ scheme: textArgument(call, "productName") }),
  (shown, from) => (shown.scheme === from?.scheme ? undefined : shown),
);

export const switchTestPlan = ifSwitchable(
  Effect.fnUntraced(function* (call, open, choices) {
    yield* requireIdentity(choices);
    const selection = yield* Selection.read(open);
    const owed = choices.selection() ?? selection.user();
    if (owed === undefined) return yield* Requests.send(call, open);
    report(call, owed);
    yield* selection.restore(owed);

    const plan = yield* Selection.readTestPlan(open, owed.scheme);
    yield* plan.beginSwitch(textArgument(call, "testPlanName"));
    const reply = yield* sendSwitch(call, open);
    // Only the list shows whether the plan has to be known by its path.
    const said = saidIn(reply);
    const listed = said.activeTestPlanPath
      ? yield* askAfterwards(open, Replies.listTestPlans, reply)
      : said;
    const chosen = Selection.testPlanIn(listed) ?? said.activeTestPlanName;
    yield* plan.endSwitch(chosen, choices.isUser);
    if (chosen !== undefined) yield* choices.choose(owed, { testPlan: chosen });
    return reply;
  }),
);

/** Marks the item that has `wanted` under one of `keys` as the active one, and puts it first. */
const withActive = (
  reply: JsonRpc.Reply,
  [activeField, listField, ...keys]: readonly [
    active: string,
    list: string,
    ...keys: Array<string>,
  ],
  wanted: string | undefined,
) => {
  if (wanted === undefined) return reply;
  const items = Json.elements(contentOf(reply).get(listField));
  const named = keys.flatMap((key) =>
    items.filter((item) => Json.string(Json.at(item, key)) === wanted),
  );
  const [chosen] = named;
  if (Json.isTrue(Json.at(chosen, "isActive"))) return reply;

  const marked = (item: Json.Json) => Json.patch(item, { isActive: Json.encode(item === chosen) });
  const activeFirst = [...named.slice(0, 1), ...items.filter((item) => item !== chosen)];
  return withFields(reply, {
    [activeField]: Json.at(chosen, "name") ?? Json.encode(wanted),
    [listField]: Json.array(activeFirst.map(marked)),
  });
};

/** Sends a list without a turn, and works out what its agent is owed. `owed` is undefined if the list names no scheme. */
const sendList = Effect.fnUntraced(function* (call: ToolCall, open: Open, choices: Choices) {
  const before = open.record.get();
  const reply = yield* Requests.send(call, open);
  const after = open.record.get();
  const said = saidIn(reply);
  const scheme = said.activeSchemeName ?? said.schemeName;
  if (scheme === undefined) return { reply };

  // Only one of the lists names the destination.
  const destination = said.activeDestinationDisplayTitle ?? after.selection?.applied?.destination;
  const users =
    after.selection === before.selection
      ? Selection.usersSelection(after, { scheme, destination })
      : (after.selection ?? before.selection)?.user;
  const isSettled = after === before && after.selection?.switchingTo === undefined;
  if (users && isSettled) yield* Selection.forgetScriptsUnless(open.record, users);
  const shownPlan = Selection.testPlanIn(said);
  const withPlan: Stored = Selection.keptTestPlan(after, scheme) ? after : before;
  const owedPlan =
    choices.testPlanOf(scheme) ?? Selection.usersTestPlan(withPlan, scheme, shownPlan);
  return { reply, scheme, owed: choices.selection() ?? users, shownPlan, owedPlan };
});

export const listSchemes = ifSwitchable((...args) =>
  Effect.map(sendList(...args), ({ reply, owed }) =>
    withActive(
      reply,
      ["activeSchemeName", "schemes", "disambiguatedName", "name"],
      owed && Selection.switchName(owed),
    ),
  ),
);

const readInTurn: Run = Effect.fnUntraced(function* (call, open) {
  yield* open.workspace.turn.take(call);
  yield* Builds.awaitUnfinished(call, open);
  return yield* restoreAndRun(Requests.send)(call, open, yield* choicesOf(call, open.path, open));
});

/** Xcode takes a missing `bundle_id` from its scheme, and a missing `platform` from its destination. */
export const ofSelectedApp = ifSwitchable(
  Effect.fnUntraced(function* (call, open, choices) {
    const isComplete = textArgument(call, "bundle_id") && textArgument(call, "platform");
    const showsOwed = () => !choices.selection() && !open.record.get().selection;
    if (isComplete || showsOwed()) {
      const reply = yield* Requests.send(call, open);
      if (isComplete || showsOwed()) return reply;
    }
    return yield* readInTurn(call, open);
  }),
);

/** Xcode makes these lists for its active scheme alone. One that `show` cannot make the agent's own waits for a turn. */
const listOfScheme = (
  show: (listed: Effect.Success<ReturnType<typeof sendList>>) => JsonRpc.Reply | undefined,
) =>
  ifSwitchable(
    Effect.fnUntraced(function* (call, open, choices) {
      const { applied, user } = open.record.get().selection ?? {};
      if (applied === undefined || applied.scheme === (choices.selection() ?? user)?.scheme) {
        const listed = yield* sendList(call, open, choices);
        const shown = listed.owed?.scheme === listed.scheme ? show(listed) : undefined;
        if (shown !== undefined) return shown;
      }
      return yield* readInTurn(call, open);
    }),
  );

export const listDestinations = listOfScheme(({ reply, owed }) =>
  withActive(
    reply,
    ["activeDestinationDisplayTitle", "destinations", "displayTitle"],
    owed?.destination,
  ),
);

export const listTestPlans = listOfScheme(({ reply, owedPlan }) =>
  withActive(reply, ["activeTestPlanName", "testPlans", "path", "name"], owedPlan),
);

export const listTests = listOfScheme(({ reply, owedPlan, shownPlan }) =>
  owedPlan === shownPlan ? reply : undefined,
);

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
