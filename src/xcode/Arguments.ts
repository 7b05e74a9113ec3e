/**
 * Checks a call against its tool's own schema, and mends the slips that can mean only one thing.
 * Xcode ignores an argument that it does not know, and does not say which one it cannot read. Pure.
 */
import * as Effect from "effect/Effect";
import type { Tools } from "../contract/Upstream.ts";
import { didYouMean } from "../platform/Nearest.ts";
import * as Json from "../protocol/Json.ts";
import * as JsonSchema from "../protocol/JsonSchema.ts";
import * as Replies from "./Replies.ts";
import { type ToolCall, workspaceArgumentOf, workspaceArguments } from "./ToolCall.ts";
import { WorkspaceError } from "./WorkspaceError.ts";

const maxFaults = 5;
const text = Json.encode({ type: "string" });

/** What other build tools call the workspace, and the selection. */
const pathArguments = ["workspacePath", "projectPath"];
const selectionArguments = ["scheme", "destination"];

/** What a result says of a test, beside its target. */
const testFields =
  /^(identifier|displayName|state|errors|errorMessages|isEnabled|filePath|lineNumber|tags|repeats|places)$/;

/** Gives a test from a result as RunSomeTests takes it. */
const asTestSpecifier = (test: Json.Members): Json.Members => {
  const testIdentifier = test.get("testIdentifier") ?? test.get("identifier");
  const others = new Map([...test].filter(([name]) => !testFields.test(name)));
  return Json.assign(others, { testIdentifier });
};

const hasType = (value: Json.Json, schema: Json.Json | undefined) =>
  JsonSchema.typesOf(schema).some((type) => JsonSchema.hasType(value, type));

/** Models send null and "" for none. But in a tool that changes files, a text may be what is written. */
const meansNone = (call: ToolCall, name: string, value: Json.Json, schema?: Json.Json) => {
  if (value !== "null" && value !== '""') return false;
  const isWritten =
    call.traits.changesFiles &&
    hasType(Json.encode(""), schema) &&
    JsonSchema.choicesOf(schema).length === 0 &&
    !/(Path|Identifier|Named?)$/.test(name);
  if (value === '""') return !isWritten;
  const omissionDeletes = isWritten && /delet|remov/i.test(Json.at(schema, "description") ?? "");
  return !hasType(value, schema) && !omissionDeletes;
};

/** `ours` are the arguments that the service takes beside the schema's. What cannot be mended goes into `faults`. */
const makeMender = (call: ToolCall, ours: ReadonlyArray<string>, faults: Array<string>) => {
  const refuse = (fault: () => string) => faults.length < maxFaults && faults.push(fault());

  /** `at` is empty for the arguments themselves. */
  const mendObject = (given: Json.Members, schema: Json.Json | undefined, at: string) => {
    const properties = JsonSchema.propertiesOf(schema);
    const added = at ? [] : ours;
    const names = [...properties.keys(), ...added.filter((n) => selectionArguments.includes(n))];
    const mended = new Map<string, Json.Json>();

    const isTest = at !== "" && properties.has("testIdentifier");
    for (const [name, value] of isTest ? asTestSpecifier(given) : given) {
      const { schema: own, isRequired } = properties.get(name) ?? {};
      if (added.includes(name)) {
        if (value !== "null" && value !== '""') mended.set(name, mend(value, text, name));
      } else if (own !== undefined) {
        if (!isRequired && meansNone(call, name, value, own)) continue;
        mended.set(name, mend(value, own, at ? `${at}.${name}` : name));
      } else if (JsonSchema.takesOtherNames(schema)) {
        mended.set(name, value);
      } else if (value !== "null") {
        refuse(
          () =>
            `${at || call.tool} has no argument ${JSON.stringify(name.slice(0, 100))}.${didYouMean(name, names)} It takes ${names.join(", ")}.`,
        );
      }
    }
    const isMissing = (name: string) => !mended.has(name) && !added.includes(name);
    const missing = JsonSchema.requiredBy(schema).filter(isMissing);
    if (missing.length > 0) refuse(() => `${at || call.tool} needs ${missing.join(", ")}.`);
    return Json.fromMembers(mended);
  };

  const mend = (given: Json.Json, schema: Json.Json | undefined, at: string): Json.Json => {
    const value = hasType(given, schema)
      ? given
      : JsonSchema.fromText(Json.string(given) ?? "", schema);
    const choices = JsonSchema.choicesOf(schema);
    if (!value || (choices.length > 0 && !choices.includes(Json.string(value) ?? value))) {
      refuse(() => `${at || call.tool} takes ${JsonSchema.expected(schema)}.`);
      return given;
    }
    // Of a union, it is not known which alternative is meant.
    if (Json.at(schema, "type") === undefined) return value;
    if (Json.isObject(value)) return mendObject(Json.members(value), schema, at);
    if (!Json.isArray(value)) return value;
    const items = JsonSchema.itemsOf(schema);
    return Json.array(Json.elements(value).map((item, n) => mend(item, items, `${at}[${n}]`)));
  };
  return mend;
};

/** Gives the call as Xcode takes it. A tool that is not among `tools` is left for Xcode to refuse. */
export const check = (call: ToolCall, tools: Tools): Effect.Effect<ToolCall, WorkspaceError> => {
  const definition = tools.get(call.tool);
  const schema = Json.at(definition, "inputSchema");
  if (schema === undefined) return Effect.succeed(call);

  const argument = workspaceArgumentOf(definition);
  const declared = Json.members(Json.at(schema, "properties"));
  const undeclared = (names: Array<string>) => names.filter((name) => !declared.has(name));
  const paths = argument ? undeclared(pathArguments) : [];
  const selections = argument && call.traits.builds ? undeclared(selectionArguments) : [];

  const faults: Array<string> = [];
  const mend = makeMender(call, [...workspaceArguments, ...paths, ...selections], faults);
  const given = call.params.get("arguments");
  const mended = mend(given && given !== "null" ? given : Json.object({}), schema, "");
  const args = new Map(Json.members(mended));

  const take = (name: string) => {
    const value = args.get(name);
    args.delete(name);
    return value;
  };
  if (argument && paths.some((name) => args.has(name))) {
    const [only, other] = new Set([...paths, ...workspaceArguments].flatMap((n) => take(n) ?? []));
    if (only && !other) args.set(argument, only);
    else faults.push(`It names two workspaces. Pass only the ${argument}, which may be a path.`);
  }

  const [scheme, destination] = selectionArguments.map((name) =>
    selections.includes(name) ? Json.string(take(name)) : undefined,
  );
  const selection = (scheme ?? destination) ? { scheme, destination } : undefined;
  if (selection && !tools.has(Replies.listRunDestinations.tool)) {
    faults.push(
      "This Xcode cannot switch the scheme or destination. Leave them out to use the active ones, or ask the user to switch.",
    );
  }

  if (faults.length > 0) return Effect.fail(new WorkspaceError({ _tag: "BadArguments", faults }));
  const params = Json.assign(call.params, { arguments: Json.fromMembers(args) });
  return Effect.succeed({ ...call, params, selection });
};
