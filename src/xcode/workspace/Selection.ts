/**
 * Reads and sets the scheme, destination and test plan that Xcode shows, within a turn, without losing the user's.
 * While Xcode shows an agent's, the record keeps the user's and what the service left Xcode at.
 * If Xcode shows anything else, the user has chosen that since.
 */
import * as Effect from "effect/Effect";
import { basename } from "node:path";
import * as Replies from "../Replies.ts";
import { WorkspaceError } from "../WorkspaceError.ts";
import type { Listed } from "./Listings.ts";
import {
  Records,
  type Selection,
  type Stored,
  type Switch,
  upsert,
  type WorkspaceRecord,
} from "./Records.ts";
import * as Requests from "./Requests.ts";
import type { Open } from "./Workspace.ts";

/** What a workspace knows of its selection beside its records. */
export interface Memory {
  /** The user's, as the last turn found it. Only for the status. */
  users: Selection | undefined;
  /** Present after a record was found damaged: the keys of the agents that have been told so. */
  toldOfLoss: Set<string> | undefined;
}

type Said = ReturnType<typeof Replies.selection>;

export const selectionIn = (said: Said): Selection | undefined =>
  said.activeSchemeName === undefined
    ? undefined
    : { scheme: said.activeSchemeName, destination: said.activeDestinationDisplayTitle };

/** What a test plan is switched to by: its name, or its path when two share a name. */
export const testPlanIn = ({ testPlans, activeTestPlanName }: Said): string | undefined =>
  testPlans?.find(({ isActive }) => isActive)?.path ?? activeTestPlanName;

export const testPlanName = (nameOrPath: string) => basename(nameOrPath, ".xctestplan");

export const switchName = ({ disambiguatedName, scheme }: Selection) => disambiguatedName ?? scheme;

/** What Xcode shows after a switch to `name`, which is `Name (Project)` when two schemes share a name. */
export const afterSwitch = (name: string | undefined, shown: Selection): Selection =>
  name?.startsWith(`${shown.scheme} (`) ? { ...shown, disambiguatedName: name } : shown;

const isSame = (a: Selection | undefined, b: Selection) =>
  a !== undefined && switchName(a) === switchName(b) && a.destination === b.destination;

/** What the service left Xcode at. A switch whose reply never came may or may not have been made. */
const leftAt = (kept: NonNullable<Stored["selection"]>, shown: Selection): Selection => {
  const { applied = shown, switchingTo = {} } = kept;
  const switched = afterSwitch(switchingTo.scheme, shown);
  if (switchName(switched) === switchingTo.scheme) return switched;
  const { destination } = shown;
  return switchingTo.destination === destination ? { ...applied, destination } : applied;
};

/** The user's selection. Of what Xcode shows, only the parts that have changed since the service left it are theirs. */
export const usersSelection = ({ selection }: Stored, shown: Selection): Selection => {
  if (selection === undefined) return shown;
  const left = leftAt(selection, shown);
  const { destination } = left.destination === shown.destination ? selection.user : shown;
  return { ...(left.scheme === shown.scheme ? selection.user : shown), destination };
};

export const keptTestPlan = ({ testPlans }: Stored, scheme: string) =>
  testPlans.find((plan) => plan.scheme === scheme);

export const usersTestPlan = (stored: Stored, scheme: string, shown: string | undefined) => {
  const kept = keptTestPlan(stored, scheme);
  if (kept === undefined || shown === undefined) return shown;
  const { applied = shown, switchingTo = applied } = kept;
  const isOurs = applied === shown || testPlanName(switchingTo) === testPlanName(shown);
  return isOurs ? kept.user : shown;
};

/** What the user picks in Xcode holds for their commands too, whatever those switched to before. */
export const forgetScriptsUnless = (
  record: WorkspaceRecord,
  { scheme, destination }: Selection,
) => {
  const latest = record.get().scripts?.latest;
  const isLatest =
    latest?.scheme === scheme && (destination ?? latest.destination) === latest.destination;
  return latest === undefined || isLatest ? Effect.void : record.update({ scripts: undefined });
};

export const showsAgents = (record: WorkspaceRecord): boolean =>
  record.get().selection !== undefined || record.get().testPlans.length > 0;

const cannotRestore = (wanted: string, cause = "Xcode has another one active.") =>
  new WorkspaceError({ _tag: "CannotRestore", wanted, cause });

export const isRefused = (error: unknown): error is WorkspaceError =>
  error instanceof WorkspaceError && error.reason._tag === "CannotRestore";

/** Asks Xcode what it shows. What this gives holds until the turn ends. */
export const read = Effect.fnUntraced(function* (open: Open) {
  const { record } = open;
  const list = yield* Requests.ask(open, Replies.listRunDestinations);
  const shown = selectionIn(list);
  const stored = record.get();
  const left = shown && stored.selection && leftAt(stored.selection, shown);
  // The record also knows which of two schemes with one name is active.
  let active = shown && left?.scheme === shown.scheme ? { ...left, ...shown } : shown;
  let user = shown ? usersSelection(stored, shown) : stored.selection?.user;

  const save = (switchingTo?: Switch) => {
    open.workspace.selection.users = user;
    const kept = user && { user, applied: active, switchingTo };
    const isUsers = user !== undefined && isSame(active, user) && switchingTo === undefined;
    return record.update({ selection: isUsers ? undefined : kept });
  };

  /** Stores the user's choice first, so that neither a cancellation nor a crash can lose it. */
  const beginSwitch = Effect.fnUntraced(function* (to: Switch) {
    if (record.get().selection === undefined) {
      const said = yield* Requests.ask(open, Replies.listSchemes);
      const disambiguatedName = said.schemes?.find(({ isActive }) => isActive)?.disambiguatedName;
      const listed = active ?? selectionIn(said);
      user = active = listed && afterSwitch(disambiguatedName ?? undefined, listed);
    }
    yield* save(to);
  });

  /** Takes what Xcode shows after the switch, or undefined if it made none. */
  const endSwitch = (switched: Selection | undefined, isUsers = false) => {
    active = switched ?? active;
    if (isUsers && switched !== undefined) user = switched;
    return save();
  };

  /** The scheme goes first, because switching it can change the destination. */
  const restore = Effect.fnUntraced(function* (wanted: Selection) {
    const { scheme, destination } = wanted;
    const schemeName = switchName(wanted);
    if (active === undefined || switchName(active) !== schemeName) {
      yield* beginSwitch({ scheme: schemeName });
      const said = yield* Requests.tell(open, Replies.switchScheme, { schemeName });
      const switched = selectionIn(said);
      yield* endSwitch(switched && afterSwitch(schemeName, switched));
      if (!switched || switchName(afterSwitch(schemeName, switched)) !== schemeName) {
        return yield* cannotRestore(`the scheme '${scheme}'`, said.error);
      }
    }
    if (destination !== undefined && active?.destination !== destination) {
      yield* beginSwitch({ destination });
      const args = { displayTitle: destination };
      const said = yield* Requests.tell(open, Replies.switchRunDestination, args);
      const switched = selectionIn(said);
      yield* endSwitch(switched && { ...active, ...switched });
      if (switched?.destination !== destination) {
        return yield* cannotRestore(`the destination '${destination}'`, said.error);
      }
    }
    // A workspace that started from a scheme alone has the destination that Xcode picked for it.
    if (wanted === user && destination === undefined) yield* endSwitch(active, true);
  });

  if (shown !== undefined) yield* save();
  if (user !== undefined) yield* forgetScriptsUnless(record, user);
  const before = stored.selection?.user;
  if (shown && user && before && !isSame(before, user) && user.destination !== undefined) {
    // The user has picked a scheme or a destination beside an agent's. Only a switch shows whether it suits the other of their own.
    const fitting = user.scheme === shown.scheme ? shown : before;
    yield* Effect.catchIf(restore(user), isRefused, () => {
      user = fitting;
      return save();
    });
  }

  const { destinations = [] } = list;
  return { destinations, active: () => active, user: () => user, beginSwitch, endSwitch, restore };
});

/** The same for the test plan of the scheme that is active. Both plans are undefined for a scheme that uses none. */
export const readTestPlan = Effect.fnUntraced(function* (open: Open, scheme: string) {
  const { record } = open;
  const said = yield* Requests.ask(open, Replies.listTestPlans);
  let active = testPlanIn(said);
  let user =
    said.error === undefined
      ? usersTestPlan(record.get(), scheme, active)
      : keptTestPlan(record.get(), scheme)?.user;

  const save = (switchingTo?: string) => {
    const { testPlans } = record.get();
    return record.update({
      testPlans:
        user === undefined || (active === user && switchingTo === undefined)
          ? testPlans.filter((plan) => plan.scheme !== scheme)
          : upsert(testPlans, "scheme", { scheme, user, applied: active, switchingTo }),
    });
  };

  const endSwitch = (switched: string | undefined, isUsers = false) => {
    active = switched ?? active;
    if (isUsers && switched !== undefined) user = switched;
    return save();
  };

  /** With no plan, the user's. */
  const restore = Effect.fnUntraced(function* (wanted: string | undefined = user) {
    if (active === wanted) return;
    yield* save(wanted);
    const said = yield* Requests.tell(open, Replies.switchTestPlan, { testPlanName: wanted });
    const isSwitched = [said.activeTestPlanName, said.activeTestPlanPath].includes(wanted);
    yield* endSwitch(isSwitched ? wanted : undefined);
    if (!isSwitched) return yield* cannotRestore(`the test plan '${wanted}'`, said.error);
  });

  yield* save();
  return { beginSwitch: save, endSwitch, restore };
});

/** So that the user's own next build is of their own scheme, with their own plan for each. */
export const returnToUser = Effect.fnUntraced(function* (open: Open) {
  if (!showsAgents(open.record)) return;
  const selection = yield* read(open);
  const restorePlan = Effect.fnUntraced(function* (scheme: string) {
    if (selection.active()?.scheme !== scheme) yield* selection.restore({ scheme });
    yield* (yield* readTestPlan(open, scheme)).restore();
  });

  for (const { scheme } of open.record.get().testPlans) {
    // A scheme or a plan that has gone must not keep the rest from returning.
    yield* Effect.catchIf(restorePlan(scheme), isRefused, () => {
      const testPlans = open.record.get().testPlans.filter((plan) => plan.scheme !== scheme);
      return open.record.update({ testPlans });
    });
  }
  const user = selection.user();
  if (user !== undefined) yield* selection.restore(user);
});

/** Where a workspace that the service opens starts from. What is left out is as in the `original`, or else as Xcode has it. */
export interface Start {
  readonly scheme?: string;
  readonly destination?: string;
  readonly testPlan?: string;
  /** The same project in the user's own checkout. */
  readonly original?: Listed | undefined;
}

/** The user's selection, read without a turn. Undefined where Xcode does not say. */
export const usersIn = Effect.fnUntraced(function* (listed: Listed) {
  if (!Requests.offers(listed, Replies.listRunDestinations)) return undefined;
  const shown = selectionIn(yield* Requests.ask(listed, Replies.listRunDestinations));
  const stored = (yield* (yield* Records).ofWorkspace(listed)).get();
  return shown ? usersSelection(stored, shown) : stored.selection?.user;
});

/** Records the start as the user's selection, which the first turn then restores. */
export const startFrom = Effect.fnUntraced(function* (
  opened: Listed,
  given: Start,
  originals: Selection | undefined,
) {
  const records = yield* Records;
  const needsScheme = given.scheme === undefined && (given.destination ?? given.testPlan);
  // A scheme that the user has not shared is in no other worktree.
  const isInherited = originals && Requests.offers(opened, Replies.listSchemes);
  const { schemes = [] } = isInherited ? yield* Requests.ask(opened, Replies.listSchemes) : {};
  const isLacking = schemes.length > 0 && schemes.every(({ name }) => name !== originals?.scheme);
  const base =
    (isLacking ? undefined : originals) ?? (needsScheme ? yield* usersIn(opened) : undefined);

  // A destination may not suit another scheme.
  const pair =
    given.scheme === undefined || given.scheme === base?.scheme ? base : { scheme: given.scheme };
  if (pair === undefined || !Requests.offers(opened, Replies.listRunDestinations)) return;
  const user = { ...pair, ...(given.destination && { destination: given.destination }) };
  const testPlans =
    given.testPlan === undefined ? [] : [{ scheme: user.scheme, user: given.testPlan }];
  yield* (yield* records.ofWorkspace(opened)).update({ selection: { user }, testPlans });
});
