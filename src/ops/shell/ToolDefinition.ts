/** Reads a tool's definition, and describes it for a terminal. Any part of a schema may be missing or odd. */
import * as Json from "../../protocol/Json.ts";
import { printable } from "../Terminal.ts";

export interface Tool {
  readonly name: string;
  readonly description: string;
  readonly inputSchema: Json.Json | undefined;
  readonly definition: Json.Json;
}

export interface Property {
  readonly schema: Json.Json;
  readonly isRequired: boolean;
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

const stringsIn = (json: Json.Json | undefined) =>
  (Json.isArray(json) ? Json.elements(json) : [json]).flatMap((each) => Json.string(each) ?? []);

export const requiredBy = (schema: Json.Json | undefined): ReadonlyArray<string> =>
  stringsIn(Json.at(schema, "required"));

export const propertiesOf = (schema: Json.Json | undefined): ReadonlyMap<string, Property> => {
  const required = requiredBy(schema);
  return new Map(
    Array.from(Json.members(Json.at(schema, "properties")), ([name, schema]) => [
      name,
      { schema, isRequired: required.includes(name) },
    ]),
  );
};

/** The schema itself, or each alternative of a union. */
const alternativesOf = (schema: Json.Json | undefined): ReadonlyArray<Json.Json | undefined> => {
  const union = Json.elements(Json.at(schema, "anyOf") ?? Json.at(schema, "oneOf"));
  return union.length > 0 && !Json.at(schema, "type") ? union.flatMap(alternativesOf) : [schema];
};

/** JSON Schema's names for the types that it takes, or "any" where it names none. */
export const typesOf = (schema: Json.Json | undefined): ReadonlyArray<string> => {
  const types = alternativesOf(schema).flatMap((each) => {
    const named = stringsIn(Json.at(each, "type"));
    return named.length > 0 ? named : ["any"];
  });
  return [...new Set(types)];
};

export const itemsOf = (schema: Json.Json | undefined): Json.Json | undefined =>
  alternativesOf(schema)
    .map((each) => Json.at(each, "items"))
    .find(Json.isObject);

/** The values of its `enum`, as they are typed. */
export const choicesOf = (schema: Json.Json | undefined): ReadonlyArray<string> =>
  Json.elements(Json.at(schema, "enum")).map((choice) => Json.string(choice) ?? choice);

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
