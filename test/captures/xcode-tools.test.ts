/** Xcode's real tool lists, served through the bridge to the official validating clients. */
import Ajv from "ajv";
import * as Effect from "effect/Effect";
import { expect, it } from "vitest";
import * as Json from "../../src/protocol/Json.ts";
import * as Arguments from "../../src/xcode/Arguments.ts";
import * as Tools from "../../src/xcode/Tools.ts";
import { startBridge } from "../support/bridge.ts";
import { connect, connectV2, transports } from "../support/clients.ts";
import { fitting } from "../support/fitting.ts";
import { makeRandom } from "../support/random.mjs";
import { inRepository } from "../support/service.mjs";
import { xcodeToolLists } from "./shared.ts";

/** What Xcode is reported to leave out, although its schemas require it. */
const omitted = { RunAllTests: "errors", RunSomeTests: "errors", GetBuildLog: "line" };

/** A value with every property that the schema describes, but for `without`. */
function example(schema, without?: string) {
  if (schema.enum) return schema.enum[0];
  if (schema.type === "array") return [example(schema.items, without)];
  if (schema.type !== "object") {
    return { string: "é", integer: 3, number: 26.1, boolean: true }[schema.type];
  }
  const properties = Object.entries(schema.properties ?? {}).filter(([name]) => name !== without);
  return Object.fromEntries(properties.map(([name, inner]) => [name, example(inner, without)]));
}

const withoutRequired = (schema) =>
  JSON.parse(JSON.stringify(schema, (key, value) => (key === "required" ? undefined : value)));

/** 26.5 declares some enums of strings as objects, which no value can satisfy. */
const withStringEnums = (schema) =>
  JSON.parse(JSON.stringify(schema), (_key, value) =>
    value.enum && value.type === "object"
      ? { description: value.description, enum: value.enum, type: "string" }
      : value,
  );

const rewritten = new Set([
  "tabIdentifier",
  "workspaceIdentifier",
  "workspacePath",
  "note",
  "activeSchemeName",
  "activeDestinationDisplayTitle",
]);

/** Without the properties that routing adds, or makes optional. */
function withoutAdditions({ inputSchema, outputSchema, ...tool }) {
  const strip = ({ properties = {}, required = [], ...schema }) => ({
    ...schema,
    properties: Object.fromEntries(
      Object.entries(properties).filter(([name]) => !rewritten.has(name)),
    ),
    required: required.filter((name) => !rewritten.has(name)),
  });
  return { ...tool, inputSchema: strip(inputSchema), outputSchema: strip(outputSchema) };
}

/** The order of a result's fields may change. */
const withParsedText = ({ content, structuredContent, isError }) => ({
  content: content.map(({ text }) => (text.startsWith("{") ? JSON.parse(text) : text)),
  structuredContent,
  isError,
});

const selection = { activeSchemeName: "é", activeDestinationDisplayTitle: "é" };

const window = { tabIdentifier: "windowtab1" };

const asText = (payload) => [{ type: "text", text: JSON.stringify(payload) }];

it.each(xcodeToolLists())(
  "serves $name to every client, with valid results",
  { timeout: 180_000 },
  async (list) => {
    const { file, tools } = list;
    const replay = inRepository("test/fixtures/replay.mjs");
    const bridge = await startBridge(["--", process.execPath, replay, file]);

    const breaksOwnSchema = ({ name, outputSchema }) =>
      !new Ajv().validate(outputSchema, example(outputSchema, omitted[name]));
    // 27 no longer requires what it leaves out.
    const omitting = tools.filter(({ name }) => name in omitted);
    expect(omitting.some(breaksOwnSchema)).toBe(list.name.startsWith("26"));

    for (const transport of transports) {
      await expectServed(await connect(bridge, transport), tools, transport === transports[0]);
      await expectServed(await connectV2(bridge, transport, "auto"), tools);
    }
  },
);

async function expectServed(client, tools, isFirst = false) {
  const { tools: served } = await client.listTools();
  expect(served.map(withoutAdditions)).toEqual(
    tools.map((tool) =>
      withoutAdditions({
        ...tool,
        annotations: { readOnlyHint: expect.any(Boolean) },
        inputSchema: withStringEnums(tool.inputSchema),
        outputSchema: withoutRequired(tool.outputSchema),
      }),
    ),
  );

  // Otherwise the log gets a note that it is of the previous client's build.
  await client.callTool({ name: "BuildProject", arguments: window });

  const namesSelection = tools.some(({ name }) => name === "XcodeListRunDestinations");
  for (const { name, inputSchema, outputSchema } of tools) {
    // The service answers this itself for a window.
    if (name === "XcodeCloseWorkspace") continue;
    // These need a session, which a replay cannot keep.
    if (name.startsWith("DeviceInteraction")) continue;
    // A replay has one launch, which is the first client's.
    if (!isFirst && /Console|Debugger|StopProject/.test(name)) continue;
    const args = {
      ...example(withStringEnums(inputSchema)),
      workspaceIdentifier: undefined,
      ...window,
    };
    const echo = async (result) =>
      withParsedText(await client.callTool({ name, arguments: args, _meta: { result } }));
    const payload = example(outputSchema, omitted[name]);
    const whole = { content: asText(payload), structuredContent: payload };
    const error = { type: "error", data: "It failed." };
    const failure = { content: asText(error), isError: true };
    const added = namesSelection && Tools.find(name).builds ? selection : undefined;
    const [named, block] = [{ ...payload, ...added }, added ? [added] : []];
    for (const result of [whole, { content: whole.content }]) {
      expect(await echo(result)).toEqual({ content: [named], structuredContent: named });
    }
    expect(await echo({ content: [] })).toEqual({
      content: block,
      structuredContent: { ...added },
    });
    expect(await echo(failure)).toEqual({ content: [error, ...block], isError: true });
  }

  const mistyped = { content: asText({ buildResult: 0 }) };
  await expect(
    client.callTool({ name: "BuildProject", arguments: window, _meta: { result: mistyped } }),
  ).rejects.toThrow(/does not match/);
}

/** Clients show their model no more of a tool than this. */
const forModel = (tools) =>
  tools.map(({ name, description, inputSchema }) => ({ name, description, inputSchema }));
const lengthOf = (value) => JSON.stringify(value).length;

it.each(xcodeToolLists())("makes $name no longer, and its core short", async ({ file, tools }) => {
  const replay = inRepository("test/fixtures/replay.mjs");
  const bridge = await startBridge(["--", process.execPath, replay, file]);
  const all = (await (await connect(bridge)).listTools()).tools;
  const core = (await (await connect(bridge, "http", { tools: "core" })).listTools()).tools;

  expect(lengthOf(all)).toBeLessThanOrEqual(lengthOf(tools));
  expect(lengthOf(forModel(all))).toBeLessThanOrEqual(lengthOf(forModel(tools)));
  expect(lengthOf(core)).toBeLessThanOrEqual(22_000);
});

it.each(xcodeToolLists())("passes on any call that fits a schema of $name", ({ tools }) => {
  const served = new Map(tools.map((tool) => [tool.name, Json.encode(withStringEnums(tool))]));
  for (const { name, inputSchema } of tools) {
    for (let seed = 1; seed <= 100; seed++) {
      const args = Json.encode(fitting(withStringEnums(inputSchema), makeRandom(seed)));
      const call = { tool: name, traits: Tools.find(name), params: new Map([["arguments", args]]) };
      const { params } = Effect.runSync(Arguments.check(call, served));
      expect(params.get("arguments"), `${name}, seed ${seed}`).toBe(args);
    }
  }
});
