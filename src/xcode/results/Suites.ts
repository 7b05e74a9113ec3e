/** Xcode lists its first 100 tests. This adds every suite with its count, from the file that has them all. */
import * as Effect from "effect/Effect";
import { FileSystem } from "effect/FileSystem";
import * as Json from "../../protocol/Json.ts";
import type * as JsonRpc from "../../protocol/JsonRpc.ts";
import * as Limits from "../../protocol/Limits.ts";
import * as Replies from "../Replies.ts";
import { contentOf, withFields, withNote } from "./Content.ts";

/** Up to this many, the names themselves fit. */
const fewTests = 10;
const maxFileBytes = 32 * Limits.MiB;
const maxSuiteCharacters = 14_000;

/** The file's keys are documented, but not its layout, so the caller checks what this finds. */
const testsIn = Effect.fnUntraced(function* (path: string) {
  const fs = yield* FileSystem;
  const { type, size } = yield* fs.stat(path);
  const text = type === "File" && size <= maxFileBytes ? yield* fs.readFileString(path) : "";
  const valuesOf = (key: string) =>
    Array.from(
      text.matchAll(new RegExp(`(?:^|[\\t|]) {0,8}${key} ?[:=]([^\\t|\\n]*)`, "gm")),
      ([, value = ""]) => value.trim(),
    );
  const targets = valuesOf("TEST_TARGET");
  return valuesOf("TEST_IDENTIFIER").map((identifier, index) => ({
    targetName: targets[index] ?? "",
    identifier,
  }));
});

export const attachSuites = Effect.fnUntraced(function* (reply: JsonRpc.Reply) {
  const { tests = [], totalTests = tests.length, ...said } = Replies.testList(contentOf(reply));
  if (tests.length <= fewTests) return reply;

  const filed = yield* Effect.orElseSucceed(testsIn(said.fullTestListPath ?? ""), () => []);
  const names = new Set(filed.map((test) => `${test.targetName}/${test.identifier}`));
  const isOfThisList =
    filed.length === totalTests &&
    tests.every((test) => names.has(`${test.targetName}/${test.identifier}`));

  const targets = new Map<string, Map<string, number>>();
  let [counted, length] = [0, 0];
  for (const { targetName, identifier } of isOfThisList ? filed : tests) {
    // A test that is in no suite stands for itself.
    const suite = identifier.replace(/\/[^/]*$/, "");
    const suites = targets.get(targetName) ?? new Map<string, number>();
    if (!suites.has(suite)) length += suite.length + 8 + (suites.size ? 0 : targetName.length + 6);
    if (length > maxSuiteCharacters) break;
    targets.set(targetName, suites.set(suite, (suites.get(suite) ?? 0) + 1));
    counted++;
  }

  const suites = Array.from(targets, ([name, each]) => [name, Object.fromEntries(each)] as const);
  const which = counted < totalTests ? `only the first ${counted} tests` : "the tests";
  return withNote(
    withFields(reply, { suites: Json.encode(Object.fromEntries(suites)) }),
    `\`suites\` counts ${which} by target and suite. RunSomeTests takes a suite as the testIdentifier. For its tests' names, grep fullTestListPath.`,
  );
});
