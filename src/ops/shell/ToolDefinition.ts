/** Reads a tool's definition, and describes it for a terminal. Any part of a schema may be missing or odd. */
import * as Json from "../../protocol/Json.ts";
import { choicesOf, itemsOf, propertiesOf, typesOf } from "../../protocol/JsonSchema.ts";
import { printable } from "../Terminal.ts";

export interface Tool {
  readonly name: string;
  readonly description: string;
  readonly inputSchema: Json.Json | undefined;
  readonly definition: Json.Json;
}

export const from = (definition: Json.Json): Tool => {
  const fields = Json.members(definition);
  return {
    name: Json.string(fields.get("name")) ?? "",
    description: Json.string(fields.get("description"))?.trim() ?? "",
    inputSchema: fields.get("inputSchema"),
    definition,
  };
};

const maxSummaryLength = 100;

/** The first sentence or paragraph. Xcode breaks some lines in the middle of a sentence. */
const summaryOf = ({ description }: Tool) => {
  const [first = ""] = description.split(/(?<=\.)\s+(?=\P{Ll})|\n\s*\n/u, 1);
  const line = first.replace(/\s+/g, " ");
  return line.length > maxSummaryLength ? `${line.slice(0, maxSummaryLength - 1)}…` : line;
};

export const list = (tools: ReadonlyArray<Tool>): string => {
  const width = tools.reduce((widest, { name }) => Math.max(widest, name.length), 0);
  return tools
    .map((tool) => printable(`${tool.name.padEnd(width)}  ${summaryOf(tool)}`).trimEnd())
    .join("\n");
};

const typeOf = (schema: Json.Json): string => {
  const choices = choicesOf(schema);
  if (choices.length > 0) return choices.join(" | ");
  const items = itemsOf(schema);
  return typesOf(schema)
    .map((type) => (type === "array" && items ? `array of ${typeOf(items)}` : type))
    .join(" | ");
};

const indent = (lines: ReadonlyArray<string>) => lines.map((line) => `    ${line}`);

/** Required ones first. The fields of an object, or of a list's items, go under its name. */
const propertyLines = (schema: Json.Json | undefined): ReadonlyArray<string> =>
  [...propertiesOf(schema)]
    .toSorted(([, one], [, other]) => Number(other.isRequired) - Number(one.isRequired))
    .flatMap(([name, { schema, isRequired }]) => [
      `${name} (${typeOf(schema)}${isRequired ? ", required" : ""})`,
      ...indent(Json.string(Json.at(schema, "description"))?.trim().split("\n") ?? []),
      ...indent(propertyLines(itemsOf(schema) ?? schema)),
    ]);

export const describe = ({ name, description, inputSchema }: Tool): string => {
  const properties = propertyLines(inputSchema);
  return [
    name,
    ...indent(description === "" ? [] : description.split("\n")),
    "",
    ...(properties.length > 0 ? ["Arguments", ...indent(properties)] : ["It names no arguments."]),
  ]
    .map((line) => printable(line).trimEnd())
    .join("\n");
};
