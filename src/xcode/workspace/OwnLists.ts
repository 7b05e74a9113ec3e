/** Runs the tools that list or only read the selection, so that each agent sees its own as the active one. */
import * as Effect from "effect/Effect";
import * as Json from "../../protocol/Json.ts";
import type * as JsonRpc from "../../protocol/JsonRpc.ts";
import { contentOf, withFields } from "../results/Content.ts";
import { type Run, textArgument, type ToolCall } from "../ToolCall.ts";
import * as Builds from "./Builds.ts";
import { type Choices, choicesOf, ifSwitchable, restoreAndRun, saidIn } from "./OwnSelection.ts";
import { type Stored } from "./Records.ts";
import * as Requests from "./Requests.ts";
import * as Selection from "./Selection.ts";
import { type Open } from "./Workspace.ts";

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
