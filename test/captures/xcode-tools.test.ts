/** Xcode's real tool lists, served through the bridge to the official validating client. */
import Ajv from "ajv";
import { readdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, it } from "vitest";
import { startBridge } from "../support/bridge.ts";
import { connect } from "../support/clients.ts";
import { inRepository } from "../support/service.mjs";

const folder = resolve(inRepository(""), process.env.SHARED_DIR ?? "../shared", "xcode/tools-list");

/** What Xcode is reported to leave out, although its schemas require it. */
const omitted = { RunAllTests: "errors", RunSomeTests: "errors", GetBuildLog: "line" };

/** A value with every property that the schema describes, but for `without`. */
function example(schema, without?: string) {
  if (schema.enum) return schema.enum[0];
  if (schema.type === "array") return [example(schema.items, without)];
  if (schema.type !== "object") {
    return { string: "é", integer: 3, number: 26.1, boolean: true }[schema.type];
  }
  const properties = Object.entries(schema.properties).filter(([name]) => name !== without);
  return Object.fromEntries(properties.map(([name, inner]) => [name, example(inner, without)]));
}

const withoutRequired = (schema) =>
  JSON.parse(JSON.stringify(schema, (key, value) => (key === "required" ? undefined : value)));

const asText = (payload) => [{ type: "text", text: JSON.stringify(payload) }];

it.each(readdirSync(folder))("serves %s, and Xcode's results for it validate", async (name) => {
  const file = join(folder, name);
  const { tools } = JSON.parse(readFileSync(file, "utf8"));
  const replay = inRepository("test/fixtures/replay.mjs");
  const client = await connect(await startBridge(["--", process.execPath, replay, file]));

  expect(tools).toHaveLength(20);
  expect((await client.listTools()).tools).toEqual(
    tools.map((tool) => ({ ...tool, outputSchema: withoutRequired(tool.outputSchema) })),
  );

  const breaksOwnSchema = ({ name, outputSchema }) =>
    !new Ajv().validate(outputSchema, example(outputSchema, omitted[name]));
  expect(tools.filter(({ name }) => name in omitted).some(breaksOwnSchema)).toBe(true);

  for (const { name, outputSchema } of tools) {
    const echo = (result) => client.callTool({ name, arguments: { result } });
    const payload = example(outputSchema, omitted[name]);
    const whole = { content: asText(payload), structuredContent: payload };
    const failure = { content: asText({ type: "error", data: "It failed." }), isError: true };
    expect(await echo(whole)).toEqual(whole);
    expect(await echo({ content: whole.content })).toEqual(whole);
    expect(await echo({ content: [] })).toEqual({ content: [], structuredContent: {} });
    expect(await echo(failure)).toEqual(failure);
  }

  const mistyped = { content: asText({ buildResult: 0 }) };
  await expect(
    client.callTool({ name: "BuildProject", arguments: { result: mistyped } }),
  ).rejects.toThrow(/does not match/);
});
