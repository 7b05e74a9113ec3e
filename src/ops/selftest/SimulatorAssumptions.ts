/** What the service assumes of simulators and device sessions. These boot simulators, so they are checked only on request. */
import * as Effect from "effect/Effect";
import * as Json from "../../protocol/Json.ts";
import * as Replies from "../../xcode/Replies.ts";
import type { Assumption } from "./Assumptions.ts";
import { type Answer, NotReached, type Tester } from "./Tester.ts";

/** A first boot can take four. */
const minutes = 10;

const destinationOf = ({ content }: Answer) =>
  Replies.selection(content).activeDestinationDisplayTitle;

const startSession = (agent: Tester, workspace?: string) =>
  agent.attempt(
    "DeviceInteractionStartWorkspaceSession",
    { sessionIdentifier: "Selftest" },
    workspace,
  );

export const simulatorAssumptions: ReadonlyArray<Assumption> = [
  {
    claim: "A second worktree gets a simulator that Xcode lists, and both test at once",
    minutes,
    check: Effect.fnUntraced(function* (a, b) {
      const { destinations = [] } = Replies.selection(
        (yield* a.call("XcodeListRunDestinations")).content,
      );
      const displayTitle = destinations.find(
        (each) => each.isSimulator && each.displayTitle.startsWith("iPhone"),
      )?.displayTitle;
      if (!displayTitle) {
        return yield* new NotReached({ message: "Xcode lists no iPhone simulator." });
      }
      // A destination that an agent chose would be shared.
      for (const agent of [a, b]) {
        yield* agent.asUser("XcodeSwitchRunDestination", { displayTitle });
      }

      const [ofA, ofB] = yield* Effect.all([a.call("RunAllTests"), b.call("RunAllTests")], {
        concurrency: 2,
      });
      yield* ofA.expect(destinationOf(ofA) === displayTitle);
      yield* ofB.expect(destinationOf(ofB) !== displayTitle);
      for (const { content, expect } of [ofA, ofB]) {
        yield* expect(Replies.testRun(content).counts?.passed === 1);
      }
    }),
  },
  {
    claim: "A device has one session, which shows its screen, and is free once that has ended",
    minutes,
    check: Effect.fnUntraced(function* (a, b) {
      const started = yield* startSession(b);
      const key = Replies.session(started.content).interactionSessionKey;
      yield* started.expect(key);
      const second = yield* startSession(a, b.folder);
      yield* second.expect(second.error?.includes("one session at a time"));

      const seen = yield* b.call("DeviceInteractionSynthesize", { interactSessionKey: key });
      yield* seen.expect(Json.string(seen.content.get("hierarchy"))?.includes("hitPoint"));
      yield* b.call("DeviceInteractionEndSession", { interactionSessionKey: key });
      const again = yield* startSession(a, b.folder);
      yield* again.expect(again.error === undefined);
      yield* a.call("DeviceInteractionEndSession", { interactionSessionKey: "Selftest" });
    }),
  },
];
