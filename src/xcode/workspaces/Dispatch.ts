/** The last step: writes Xcode's own identifier into a call, and sends it to the Xcode that has its workspace. */
import * as Effect from "effect/Effect";
import { isAbandoned } from "../../contract/Call.ts";
import { CallError } from "../../contract/CallError.ts";
import type { Upstream } from "../../contract/Upstream.ts";
import * as Json from "../../protocol/Json.ts";
import { errorOf } from "../results/Content.ts";
import { workspaceArgumentIn } from "../Tools.ts";
import { appName, isNumbered } from "./Identifiers.ts";
import { childOf, Listings } from "./Listings.ts";
import { takesTurn } from "./Turns.ts";
import { intercept, offers, type WorkspaceCall } from "./WorkspaceCall.ts";
import { asToolError, WorkspaceError } from "./WorkspaceError.ts";

const unknownIdentifier = /^(Error: )?(Valid tabIdentifier required|Unknown workspace identifier)/;

const changed = () => new CallError({ _tag: "WorkspaceChanged" });

/**
 * How old a list may be and still vouch for the identifier. Xcode refuses a random identifier that has lapsed,
 * but it might give a closed window's number to another project.
 */
const maxListAgeMillis = ({ workspace, traits }: WorkspaceCall) => {
  if (!isNumbered(workspace.identifier)) return Infinity;
  // A call may cost one extra request, and checking the selection is that one.
  const checksSelection = takesTurn(traits) && offers(workspace, "XcodeListRunDestinations");
  if (traits.changesFiles || (traits.builds && !checksSelection)) return 50;
  return traits.reads && !checksSelection ? 1_000 : Infinity;
};

const withIdentifier = ({ params, tool, workspace }: WorkspaceCall) => {
  const argument = workspaceArgumentIn(workspace.xcode.upstream.tools(), tool);
  if (argument === undefined || workspace.identifier === "") return params;
  const args = Json.patch(params.get("arguments"), {
    tabIdentifier: undefined,
    workspaceIdentifier: undefined,
    [argument]: Json.encode(workspace.identifier),
  });
  return Json.assign(params, { arguments: args });
};

export const dispatch = Effect.fnUntraced(function* (next: Upstream) {
  const listings = yield* Listings;

  const send = Effect.fnUntraced(function* (call: WorkspaceCall) {
    const { tool, workspace } = call;
    const { xcode, childPid, path } = workspace;
    if (childPid !== undefined) {
      yield* xcode.upstream.ready;
      if (
        childOf(xcode) !== childPid ||
        !(yield* listings.confirm(workspace, maxListAgeMillis(call)))
      ) {
        return yield* changed();
      }
      if (!offers(workspace, tool)) {
        const name = [appName(xcode), xcode.app()?.version].join(" ").trim();
        return yield* new WorkspaceError({ _tag: "ToolMissing", tool, path, xcode: name });
      }
    }
    if ((takesTurn(call.traits) || call.traits.changesFiles) && (yield* isAbandoned(call))) {
      return yield* new CallError({ _tag: "AgentEnded" });
    }

    const reply = yield* xcode.upstream.request({
      ...call,
      params: withIdentifier(call),
      onlyToChild: childPid,
    });
    const wasRefused = childPid !== undefined && unknownIdentifier.test(errorOf(reply) ?? "");
    return wasRefused && !(yield* listings.confirm(workspace, 0)) ? yield* changed() : reply;
  }, asToolError);

  return intercept(next, () => true, send);
});
