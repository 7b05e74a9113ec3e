/** Corrects what the router reports of a call, with what only Xcode's side knows. */
import * as Effect from "effect/Effect";
import type { Call, CallEvent } from "../contract/Call.ts";
import type { ToolCall } from "./ToolCall.ts";

interface Build {
  readonly call: Call;
  readonly xcode: string;
  /** The reads that were sent since it began. */
  readonly held: Set<Call>;
}

export const make = () => {
  /** Running builds that no read has overtaken. An Xcode that takes one call at a time holds reads up behind them. */
  const builds = new Set<Build>();

  const release = (build: Build, hasWaited: boolean) => {
    if (!builds.delete(build)) return;
    for (const read of build.held) read.report?.({ _tag: "Released", hasWaited });
  };

  return Effect.fnUntraced(function* (call: ToolCall) {
    let xcode = "";
    /** The call's own build, or the one that it is behind. */
    let build: Build | undefined;

    const onSent = () => {
      if (call.traits.builds) return builds.add((build = { call, xcode, held: new Set() }));
      build = call.traits.reads ? [...builds].find((each) => each.xcode === xcode) : undefined;
      build?.held.add(call);
      return build && call.report?.({ _tag: "Held", blocker: build.call });
    };

    const report = (event: CallEvent) => {
      if (event._tag === "Finished") return build && release(build, build.call === call);
      call.report?.(event);
      if (event._tag === "Routed" && event.route.xcode) xcode = JSON.stringify(event.route.xcode);
      if (event._tag === "Sent") onSent();
    };

    // The router soon gives up on a cancelled call. Its scope lasts until Xcode has finished.
    yield* Effect.addFinalizer(() => Effect.sync(() => call.report?.({ _tag: "Finished" })));
    return { ...call, report } satisfies ToolCall;
  });
};
