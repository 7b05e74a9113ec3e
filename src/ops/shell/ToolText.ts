/** Tools and their arguments, for a terminal. */
import * as Json from "../../protocol/Json.ts";
import { printable } from "../Terminal.ts";
import * as Tool from "./Tool.ts";

const maxSummaryLength = 100;

/** The first sentence or paragraph. Xcode breaks some lines in the middle of a sentence. */
const summaryOf = ({ description }: Tool.Tool) => {
  const [first = ""] = description.split(/(?<=\.)\s+(?=\P{Ll})|\n\s*\n/u, 1);
  const line = first.replace(/\s+/g, " ");
  return line.length > maxSummaryLength ? `${line.slice(0, maxSummaryLength - 1)}…` : line;
};

export const list = (tools: ReadonlyArray<Tool.Tool>): string => {
  const width = tools.reduce((widest, { name }) => Math.max(widest, name.length), 0);
  return tools
    .map((tool) => printable(`${tool.name.padEnd(width)}  ${summaryOf(tool)}`).trimEnd())
    .join("\n");
};

const typeOf = (schema: Json.Json): string => {
  const choices = Tool.choicesOf(schema);
  if (choices.length > 0) return choices.join(" | ");
  const items = Tool.itemsOf(schema);
  return Tool.typesOf(schema)
    .map((type) => (type === "array" && items ? `array of ${typeOf(items)}` : type))
    .join(" | ");
};

const indent = (lines: ReadonlyArray<string>) => lines.map((line) => `    ${line}`);

/** Required ones first. The fields of an object, or of a list's items, go under its name. */
const propertyLines = (schema: Json.Json | undefined): ReadonlyArray<string> =>
  [...Tool.propertiesOf(schema)]
    .toSorted(([, one], [, other]) => Number(other.isRequired) - Number(one.isRequired))
    .flatMap(([name, { schema, isRequired }]) => [
      `${name} (${typeOf(schema)}${isRequired ? ", required" : ""})`,
      ...indent(Json.string(Json.at(schema, "description"))?.trim().split("\n") ?? []),
      ...indent(propertyLines(Tool.itemsOf(schema) ?? schema)),
    ]);

export const describe = ({ name, description, inputSchema }: Tool.Tool): string => {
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
