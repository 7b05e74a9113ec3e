import { expect, it } from "vitest";
import * as Json from "../../src/protocol/Json.ts";
import * as JsonRpc from "../../src/protocol/JsonRpc.ts";
import * as Verdict from "../../src/xcode/results/Verdict.ts";
import * as Tools from "../../src/xcode/Tools.ts";

const failureOf = (tool, result) =>
  Verdict.failureOf(Tools.find(tool).judge, JsonRpc.result(result));

const built = "The project built successfully.";
const error = { classification: "error", message: "Cannot find 'x' in scope" };
const warning = { classification: "warning", message: "Unused" };
const counts = (given: object) => ({
  counts: { passed: 0, failed: 0, skipped: 0, expectedFailures: 0, notRun: 0, ...given },
});

it.each([
  ["BuildProject", { buildResult: built, errors: [] }, undefined],
  ["BuildProject", { buildResult: built, errors: [warning] }, undefined],
  ["BuildProject", { buildResult: "The build failed; see below.", errors: [error] }, "BuildFailed"],
  ["BuildProject", { buildResult: "The build failed; see below.", errors: [] }, "BuildFailed"],
  ["BuildProject", { buildResult: "The build was cancelled.", errors: [] }, "BuildFailed"],
  ["BuildProject", { buildResult: "The build was unsuccessful.", errors: [] }, "BuildFailed"],
  ["BuildProject", { buildResult: built, errors: [error] }, "BuildFailed"],
  ["BuildProject", { of: "another server" }, undefined],
  ["GetBuildLog", { buildResult: "The build failed" }, undefined],
  ["RunProject", { runResult: "Launched.", buildErrors: [] }, undefined],
  ["RunProject", { runResult: "Not launched.", buildErrors: [error] }, "BuildFailed"],
  ["RunProject", { runResult: "Failed to launch.", buildErrors: [] }, "RunFailed"],
  ["RunAllTests", counts({ passed: 163, notRun: 26 }), undefined],
  ["RunAllTests", counts({ expectedFailures: 1 }), undefined],
  ["RunAllTests", counts({ passed: 3, failed: 1 }), "TestsFailed"],
  ["RunSomeTests", counts({ notRun: 189 }), "NoTestRan"],
  ["RunSomeTests", counts({}), "NoTestRan"],
  ["RenderPreview", { previewSnapshotPath: "/a.png", errors: [] }, undefined],
  ["RenderPreview", { errors: [{ message: "No preview" }] }, "RunFailed"],
  ["ExecuteSnippet", { error: { message: "Crashed" } }, "RunFailed"],
  ["RunCodeSnippet", { executionResults: "error: just a word" }, undefined],
])("%s with %j is judged %s, in either copy of the result", (tool, fields, failure) => {
  const content = [{ type: "text", text: JSON.stringify(fields) }];
  expect(failureOf(tool, Json.encode({ content }))).toBe(failure);
  expect(failureOf(tool, Json.encode({ content: [], structuredContent: fields }))).toBe(failure);
});
