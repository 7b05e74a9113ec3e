/** Mends what strict clients reject in tools and results of the legacy era. Nothing is made up. */
import * as Effect from "effect/Effect";
import { mapTools, type Upstream } from "../contract/Upstream.ts";
import * as Json from "../protocol/Json.ts";
import * as JsonRpc from "../protocol/JsonRpc.ts";
import * as JsonSchema from "../protocol/JsonSchema.ts";
import * as Mcp from "../protocol/Mcp.ts";
import * as Modern from "../protocol/Modern.ts";

/** No value is both an object and one of a list of strings, so no call could be valid. */
const retypeStringEnum = (schema: Json.Members): Json.Members => {
  const choices = Json.elements(schema.get("enum"));
  const isMistyped =
    Json.string(schema.get("type")) === "object" &&
    choices.length > 0 &&
    choices.every(Json.isString);
  if (!isMistyped) return schema;
  return Json.assign(schema, {
    type: Json.encode("string"),
    properties: undefined,
    required: undefined,
    additionalProperties: undefined,
  });
};

const repairTool = (definition: Json.Json): Json.Json => {
  const fields = Json.members(definition);
  return Json.patch(definition, {
    inputSchema: JsonSchema.rewrite(fields.get("inputSchema"), retypeStringEnum),
    outputSchema: JsonSchema.rewrite(fields.get("outputSchema"), retypeStringEnum),
  });
};

/** Under the schema's only required property when it has one, so that the result validates. */
const wrap = (text: string, parsed: Json.Json | undefined, outputSchema: Json.Json): Json.Json => {
  const required = Json.elements(Json.at(outputSchema, "required"));
  const only = required.length === 1 ? Json.string(required[0]) : undefined;
  const type = only && Json.string(Json.at(outputSchema, "properties", only, "type"));

  if (only !== undefined && type === "string") {
    return Json.fromMembers([[only, Json.isString(parsed) ? parsed : Json.encode(text)]]);
  }
  if (only !== undefined && parsed !== undefined && JsonSchema.hasType(parsed, type)) {
    return Json.fromMembers([[only, parsed]]);
  }
  return Json.object(parsed === undefined ? { text: Json.encode(text) } : { result: parsed });
};

const structure = (text: string | undefined, outputSchema: Json.Json): Json.Json => {
  if (text === undefined) return Json.encode({});
  const parsed = Json.parse(text);
  return Json.isObject(parsed) ? parsed : wrap(text, parsed, outputSchema);
};

/** A tool that declares an output schema owes `structuredContent`. */
const repairResult = (reply: JsonRpc.Reply, outputSchema: Json.Json | undefined) => {
  if (reply._tag === "Error" || !Json.isObject(outputSchema)) return reply;
  const result = JsonRpc.membersOf(reply);
  const isStructured = (result.get("structuredContent") ?? "null") !== "null";
  if (isStructured || Json.isTrue(result.get("isError"))) return reply;

  const structuredContent = structure(Mcp.firstText(result.get("content")), outputSchema);
  return JsonRpc.result(Json.fromMembers(Json.assign(result, { structuredContent })));
};

export const repair = (next: Upstream): Upstream => {
  const outputSchemas = mapTools((definition) => Json.at(definition, "outputSchema"));
  const repaired = mapTools(repairTool);
  return {
    ...next,
    tools: () => repaired(next.tools()),
    request: (call) =>
      Modern.isModern(call.params)
        ? next.request(call)
        : Effect.map(next.request(call), (reply) =>
            repairResult(reply, outputSchemas(next.tools()).get(call.tool ?? "")),
          ),
  };
};
