/** Runs the tools that switch the selection, and records the outcome as the caller's choice. */
import * as Effect from "effect/Effect";
import * as Json from "../../protocol/Json.ts";
import type * as JsonRpc from "../../protocol/JsonRpc.ts";
import * as Replies from "../Replies.ts";
import { errorOf, withFields } from "../results/Content.ts";
import { textArgument, type ToolCall } from "../ToolCall.ts";
import { WorkspaceError } from "../WorkspaceError.ts";
import { patience } from "./Listings.ts";
import { type Choices, ifSwitchable, report, saidIn } from "./OwnSelection.ts";
import { type Selection as Pair, type Switch } from "./Records.ts";
import * as Requests from "./Requests.ts";
import * as Selection from "./Selection.ts";
import { type Open } from "./Workspace.ts";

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
