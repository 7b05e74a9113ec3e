/** Xcode's tools and instructions as agents are shown them. Pure. */
import * as State from "../contract/State.ts";
import { type Health, mapTools, type Tools } from "../contract/Upstream.ts";
import * as Json from "../protocol/Json.ts";
import * as JsonRpc from "../protocol/JsonRpc.ts";
import * as JsonSchema from "../protocol/JsonSchema.ts";
import * as Mcp from "../protocol/Mcp.ts";
import { workspaceArgumentOf } from "./ToolCall.ts";
import { find, isKnown } from "./Tools.ts";

export const instructions =
  "Leave out tabIdentifier and workspaceIdentifier: a call goes to the Xcode project of the folder that you work in, which is opened if need be. For any other project, or from a nested worktree, pass its absolute path or any path inside it. Builds and tests on one workspace take turns with other agents', and a scheme, destination or test plan that you switch to holds for you alone. A build, test or run also takes `scheme` and `destination`, for that call alone.";

/** A client hears the instructions once, and may come before Xcode has ever answered. */
export const withInstructions = (handshake: Json.Json | undefined) => {
  const own = Json.string(Json.at(handshake, "instructions"));
  return Json.patch(handshake ?? Json.encode({ capabilities: { tools: {} } }), {
    instructions: Json.encode(own ? `${own}\n\n${instructions}` : instructions),
  });
};

/** It stands in nearly every tool, so the instructions say the rest. */
const argumentDescription = "Omit, or give a path";

const withOptional = (input: Json.Json | undefined, argument: string) => {
  const properties = Json.at(input, "properties");
  const described = Json.patch(Json.at(properties, argument), {
    description: Json.encode(argumentDescription),
  });
  const required = JsonSchema.requiredBy(input).filter((name) => name !== argument);
  return Json.patch(input, {
    properties: Json.patch(properties, { [argument]: described }),
    required: Json.at(input, "required") && Json.encode(required),
  });
};

/** Xcode leaves out properties that its own schemas require, and strict clients then reject the result. */
const relax = (schema: Json.Members): Json.Members => {
  const others = schema.get("additionalProperties");
  return Json.assign(schema, {
    required: undefined,
    additionalProperties: others === "false" ? undefined : others,
    // Without `required`, a value can match several branches.
    ...(schema.has("oneOf") &&
      !schema.has("anyOf") && { oneOf: undefined, anyOf: schema.get("oneOf") }),
  });
};

/** A client with nobody there to approve a call refuses every tool that is not marked as a read. */
const annotate = (annotations: Json.Json | undefined, name: string) => {
  const own = Json.members(annotations);
  if (!isKnown(name) || own.has("readOnlyHint")) return annotations;
  const reads = find(name).reads === true && !Json.isTrue(own.get("destructiveHint"));
  return Json.patch(annotations, { readOnlyHint: Json.encode(reads) });
};

const rewrite = (definition: Json.Json, name: string) => {
  let { inputSchema, outputSchema, annotations } = Object.fromEntries(Json.members(definition));
  const argument = workspaceArgumentOf(definition);
  if (argument !== undefined) inputSchema = withOptional(inputSchema, argument);
  outputSchema = JsonSchema.rewrite(outputSchema, relax);
  annotations = annotate(annotations, name);
  return Json.patch(definition, { inputSchema, outputSchema, annotations });
};

/**
 * Stands in for Xcode's tools while those are not known. Some clients list tools only once, and
 * an agent with an empty list could not tell its user that a dialog is waiting.
 */
export const statusTool = "XcodeConnectionStatus";

const statusDefinition = Json.encode({
  name: statusTool,
  description:
    "Xcode's tools for building, testing and editing are not available yet, usually because Xcode is closed or is waiting for the user to click Allow in its dialog. Call this to learn why, and tell the user what it says.",
  inputSchema: { type: "object", properties: {} },
  annotations: { readOnlyHint: true, openWorldHint: false },
});

const listAgain = "have the user reconnect this MCP server in your client, or start a new session";

export const status = ({ state }: Health) => {
  const explanation =
    state.name === "ready"
      ? `Xcode is connected now. If you do not see its tools, ${listAgain}.`
      : `${State.describe(state)} If Xcode's tools do not appear after that, ${listAgain}.`;
  return JsonRpc.result(Json.object({ content: Json.array([Mcp.textBlock(explanation)]) }));
};

export const forAgents = (tools: Tools): Tools =>
  tools.size === 0 ? new Map([[statusTool, statusDefinition]]) : mapTools(rewrite)(tools);
