/** The arguments of `call`: one JSON object, and `name=value` words that the tool's schema gives a type. */
import * as Effect from "effect/Effect";
import { Stdio } from "effect/Stdio";
import * as Stream from "effect/Stream";
import { CommandError } from "../../platform/CommandError.ts";
import { didYouMean } from "../../platform/Nearest.ts";
import * as Json from "../../protocol/Json.ts";
import * as JsonSchema from "../../protocol/JsonSchema.ts";
import * as Limits from "../../protocol/Limits.ts";
import { workspaceArgumentOf } from "../../xcode/ToolCall.ts";
import { printable } from "../Terminal.ts";
import type * as ToolDefinition from "./ToolDefinition.ts";

const badInput = (message: string) => new CommandError({ message });

const readStdin = Effect.gen(function* () {
  const { stdin } = yield* Stdio;
  let size = 0;
  const chunks = yield* stdin.pipe(
    Stream.takeWhile((chunk) => (size += chunk.length) <= Limits.requestBytes),
    Stream.runCollect,
    Effect.mapError(({ message }) => badInput(`Cannot read stdin: ${message}.`)),
  );
  if (size <= Limits.requestBytes) return Buffer.concat(chunks);
  return yield* badInput(
    `The arguments are over the limit of ${Limits.requestBytes / Limits.MiB} MiB.`,
  );
});

/** Stdin is read only for "-": an agent's shell often leaves it open, and the command would hang. */
export const readJson = Effect.fnUntraced(function* (flag: string | undefined) {
  if (flag === undefined) return Json.noMembers;
  const json = Json.parse(flag === "-" ? yield* readStdin : flag);
  if (Json.isObject(json)) return Json.members(json);
  return yield* badInput(
    `--args takes one JSON object, such as '{"name": "value"}', with no comments or trailing commas.`,
  );
});

const toValue = (text: string, schema: Json.Json | undefined): Json.Json | undefined => {
  const choices = JsonSchema.choicesOf(schema);
  if (choices.length > 0) return Json.elements(Json.at(schema, "enum"))[choices.indexOf(text)];

  const types = JsonSchema.typesOf(schema);
  const takesText = types.includes("string") || types.includes("any");
  return JsonSchema.fromText(text, schema) ?? (takesText ? Json.encode(text) : undefined);
};

/** A list may come as one word for each item. A word that starts like JSON is not taken for an item. */
const toList = (texts: ReadonlyArray<string>, schema: Json.Json | undefined) => {
  if (!JsonSchema.typesOf(schema).includes("array")) return undefined;
  if (texts.some((text) => text.trimStart().startsWith("["))) return undefined;
  const items = texts.map((text) => toValue(text, JsonSchema.itemsOf(schema)));
  return items.every((item) => item !== undefined) ? Json.array(items) : undefined;
};

/** `words` override what is in `given`. */
export const build = Effect.fnUntraced(function* (
  { name: tool, inputSchema, definition }: ToolDefinition.Tool,
  words: ReadonlyArray<string>,
  given: Json.Members,
) {
  const refuse = (mistake: string) =>
    new CommandError({
      message: printable(`${mistake} See \`xcode-mcp-bridge tools ${tool}\`.`),
    });

  const textsByName = new Map<string, ReadonlyArray<string>>();
  for (const word of words) {
    const [, name, text = ""] = /^([^=]+)=(.*)$/s.exec(word) ?? [];
    if (name === undefined) {
      return yield* refuse(`Write each argument as name=value, not ${JSON.stringify(word)}.`);
    }
    textsByName.set(name, [...(textsByName.get(name) ?? []), text]);
  }

  const properties = JsonSchema.propertiesOf(inputSchema);
  const unknown = [...given.keys(), ...textsByName.keys()].find((name) => !properties.has(name));
  // The service checks Xcode's arguments itself, and takes a few texts that no schema names.
  const isXcodes = workspaceArgumentOf(definition) !== undefined;
  const others = isXcodes
    ? Json.encode({ type: "string" })
    : Json.at(inputSchema, "additionalProperties");
  if (unknown !== undefined && !isXcodes && !JsonSchema.takesOtherNames(inputSchema)) {
    const suggestion = didYouMean(unknown, properties.keys());
    return yield* refuse(`${tool} has no argument ${JSON.stringify(unknown)}.${suggestion}`);
  }

  const values = new Map(given);
  for (const [name, texts] of textsByName) {
    const schema = properties.get(name)?.schema ?? others;
    const [first = "", ...more] = texts;
    if (more.length > 0 && !JsonSchema.typesOf(schema).includes("array")) {
      return yield* refuse(`${name} is given more than once.`);
    }
    const value = (more.length === 0 && toValue(first, schema)) || toList(texts, schema);
    if (value === undefined) return yield* refuse(`${name} takes ${JsonSchema.expected(schema)}.`);
    values.set(name, value);
  }

  const missing = JsonSchema.requiredBy(inputSchema).filter((name) => !values.has(name));
  if (missing.length > 0 && !(isXcodes && unknown)) {
    return yield* refuse(`${tool} needs ${missing.join(", ")}.`);
  }
  return Json.fromMembers(values);
});
