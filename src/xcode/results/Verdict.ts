/** Tells whether a build or a test run failed. Xcode reports that in an ordinary result, with no `isError`. */
import type { Call } from "../../contract/Call.ts";
import type * as Json from "../../protocol/Json.ts";
import type * as JsonRpc from "../../protocol/JsonRpc.ts";
import * as Replies from "../Replies.ts";
import { contentOf } from "./Content.ts";
import * as Items from "./Items.ts";

const causes = {
  BuildFailed: "the build failed",
  TestsFailed: "tests failed",
  NoTestRan: "no test ran",
  RunFailed: "the code did not build or run",
};
export type Failure = keyof typeof causes;

/** Gives undefined for a success, and for content that is not of the kind that it judges. */
export type Judge = (content: Json.Members) => Failure | undefined;

export const saysSuccess = (buildResult: string): boolean => /\bsucce(ss|eded)/i.test(buildResult);

const hasError = (list: Items.List, content: Json.Members) =>
  Items.itemsIn(list, content).some(({ kind }) => kind === "error");

/** A build that was stopped has no errors either, so only a stated success counts as one. */
export const ofBuild: Judge = (content) => {
  const { buildResult } = Replies.build(content);
  if (buildResult === undefined) return undefined;
  return saysSuccess(buildResult) && !hasError(Items.errors, content) ? undefined : "BuildFailed";
};

export const ofRun: Judge = (content) => {
  const { runResult } = Replies.build(content);
  if (runResult === undefined) return undefined;
  if (hasError(Items.buildErrors, content)) return "BuildFailed";
  return /\bfailed\b/i.test(runResult) ? "RunFailed" : undefined;
};

/** `notRun` alone tells nothing, since disabled tests count there too. */
export const ofTests: Judge = (content) => {
  const { counts } = Replies.testRun(content);
  if (counts === undefined) return undefined;
  if (counts.failed) return "TestsFailed";
  return counts.passed || counts.expectedFailures ? undefined : "NoTestRan";
};

/** From 27.2, `errors` also tells of a preview that was rendered on another destination than the preferred one. */
export const ofPreview: Judge = (content) => {
  const { error, errors = [], snapshot } = Replies.preview(content);
  if (snapshot !== undefined) return undefined;
  return error !== undefined || errors.length > 0 ? "RunFailed" : undefined;
};

export const failureOf = (judge: Judge | undefined, reply: JsonRpc.Reply) =>
  judge?.(contentOf(reply));

export const faultsIn = (reply: JsonRpc.Reply): ReadonlyArray<Items.Item> =>
  [Items.errors, Items.buildErrors, Items.testResults]
    .flatMap((list) => Items.itemsIn(list, contentOf(reply)))
    .filter(({ kind }) => kind === "error" || kind === "failed test");

/** Has the call counted as a failure, and the status show its first fault. */
export const report = (
  call: Call,
  failure: Failure,
  [first]: ReadonlyArray<Items.Item> = [],
): void => {
  const detail =
    first && [Items.placeOf(first), ...Items.messagesOf(first)].filter(Boolean).join(": ");
  call.report?.({ _tag: "Failed", cause: causes[failure], detail });
};
