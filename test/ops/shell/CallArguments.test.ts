import * as Effect from "effect/Effect";
import { expect, it } from "vitest";
import * as CallArguments from "../../../src/ops/shell/CallArguments.ts";
import { nearest } from "../../../src/platform/Nearest.ts";
import * as ToolDefinition from "../../../src/ops/shell/ToolDefinition.ts";
import * as Json from "../../../src/protocol/Json.ts";

const properties = {
  filePath: { type: "string" },
  limit: { type: "integer" },
  scale: { type: "number" },
  deep: { type: "boolean" },
  severity: { type: "string", enum: ["error", "warning"] },
  level: { enum: [1, 2] },
  tags: { type: "array", items: { type: "string" } },
  tests: { type: "array", items: { type: "object" } },
  ids: { anyOf: [{ type: "array", items: { type: "integer" } }, { type: "null" }] },
  options: { type: "object" },
  page: { type: ["integer", "string"] },
  loose: {},
};

/** The arguments as they would be sent, or the refusal. */
function build(words: string[], schema: object = { properties }, given = {}) {
  const tool = ToolDefinition.from(Json.encode({ name: "Read", inputSchema: schema }));
  return CallArguments.build(tool, words, Json.members(Json.encode(given))).pipe(
    Effect.match({
      onSuccess: (json) => Json.toBytes(json).toString(),
      onFailure: ({ message }) => message,
    }),
    Effect.runSync,
  );
}

it.each([
  [["filePath=007"], '{"filePath":"007"}'],
  [["filePath=true"], '{"filePath":"true"}'],
  [["filePath="], '{"filePath":""}'],
  [['filePath="a=b"\n部署'], '{"filePath":"\\"a=b\\"\\n部署"}'],
  [["limit=-4", "scale=1.5", "deep=false"], '{"limit":-4,"scale":1.5,"deep":false}'],
  [["limit=9007199254740993"], '{"limit":9007199254740993}'],
  [["severity=warning", "level=2"], '{"severity":"warning","level":2}'],
  [["tags=1"], '{"tags":["1"]}'],
  [["tags=a", "tags=b"], '{"tags":["a","b"]}'],
  [['tags=["a"]'], '{"tags":["a"]}'],
  [['tests={"a":1}'], '{"tests":[{"a":1}]}'],
  [["ids=1", "ids=2"], '{"ids":[1,2]}'],
  [["ids=null"], '{"ids":null}'],
  [['options={"a":[1]}'], '{"options":{"a":[1]}}'],
  [["page=7"], '{"page":7}'],
  [["page=ops/7"], '{"page":"ops/7"}'],
  [["loose=[1]"], '{"loose":[1]}'],
  [["loose=word"], '{"loose":"word"}'],
])("%j is sent as %s", (words, sent) => {
  expect(build(words)).toBe(sent);
});

it.each([
  [["limit=4.5"], "limit takes a whole number."],
  [["limit="], "limit takes a whole number."],
  [["deep=yes"], "deep takes true or false."],
  [["severity=warn"], "severity takes one of error, warning."],
  [["options=a"], "options takes a JSON object."],
  [["tags=[a,b]"], "tags takes a JSON array whose items are each text."],
  [["tests=Cart"], "tests takes a JSON array whose items are each a JSON object."],
  [["limit=1", "limit=2"], "limit is given more than once."],
  [["filepath=a"], 'Read has no argument "filepath". Did you mean filePath?'],
  [["a.swift"], 'Write each argument as name=value, not "a.swift".'],
])("%j is refused: %s", (words, mistake) => {
  expect(build(words)).toBe(`${mistake} See \`xcode-mcp-bridge tools Read\`.`);
});

it("lays words over the JSON, whose names are checked too", () => {
  expect(build(["limit=2"], { properties }, { limit: 1, deep: true })).toBe(
    '{"limit":2,"deep":true}',
  );
  expect(build([], { properties }, { limt: 1 })).toContain("Did you mean limit?");
});

it("names what is missing", () => {
  const schema = { properties, required: ["filePath", "limit", "deep"] };
  expect(build(["limit=1"], schema)).toContain("Read needs filePath, deep.");
});

it("passes other names only where the schema allows them or names none", () => {
  expect(build(["a=1"], {})).toBe('{"a":1}');
  expect(build(["a=1"], { properties, additionalProperties: { type: "string" } })).toBe(
    '{"a":"1"}',
  );
  expect(build(["a=1"], { additionalProperties: false })).toContain('has no argument "a". See');
});

it.each([
  ["BiuldProject", "BuildProject"],
  ["build_project", "BuildProject"],
  ["read", "XcodeRead"],
  ["xcoderm", "XcodeRM"],
  ["RunTests", "RunAllTests"],
])("takes %s for %s", (given, meant) => {
  const names = ["XcodeRM", "XcodeRead", "GetBuildLog", "BuildProject", "RunAllTests"];
  expect(nearest(given, names)).toBe(meant);
});
