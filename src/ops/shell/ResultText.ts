/** A tool's result and progress, for a terminal or a pipe. */
import { isDeepStrictEqual } from "node:util";
import * as Json from "../../protocol/Json.ts";
import * as Mcp from "../../protocol/Mcp.ts";
import { printable } from "../Terminal.ts";

type Lines = ReadonlyArray<string>;

const textOf = (json: Json.Json | undefined) => Json.string(json) ?? json;

/** A shortened result folds equal issues into one, with their count and places. */
const repeats = (fields: Json.Members): Lines => {
  const count = Json.number(fields.get("repeats"));
  if (count === undefined) return [];
  const places = Json.elements(fields.get("places")).map(textOf).join(", ");
  return [`    ${count} times${places && `: ${places}`}`];
};

/** As a compiler prints it: `file:line: error: text`. A build and its log name the fields differently. */
const issue = (json: Json.Json): Lines => {
  const fields = Json.members(json);
  const either = (one: string, other: string) => textOf(fields.get(one) ?? fields.get(other));
  const [file, line] = [either("filePath", "path"), either("lineNumber", "line")];
  const place = file && (line ? `${file}:${line}` : file);
  const severity = either("classification", "severity") ?? "error";
  const parts = [place, severity.toLowerCase(), textOf(fields.get("message") ?? json)];
  return [parts.filter(Boolean).join(": "), ...repeats(fields)];
};

const logEntry = (json: Json.Json): Lines =>
  Json.elements(Json.at(json, "emittedIssues")).flatMap(issue);

/** Only a failed test is listed. Xcode gives it no file or line, so its identifier takes their place. */
const testResult = (json: Json.Json): Lines => {
  const fields = Json.members(json);
  if (Json.string(fields.get("state")) !== "Failed") return [];
  const errors = Json.elements(fields.get("errorMessages") ?? fields.get("errors"));
  const messages = errors.length > 0 ? errors.map(textOf) : ["failed"];
  const identifier = textOf(fields.get("identifier"));
  return [...messages.map((message) => `${identifier}: error: ${message}`), ...repeats(fields)];
};

type List = readonly [field: string, linesOf: (item: Json.Json) => Lines];

/** Where each tool keeps its issues. */
const issueLists = new Map<string, List>([
  ["BuildProject", ["errors", issue]],
  ["RunProject", ["buildErrors", issue]],
  ["RenderPreview", ["errors", issue]],
  ["XcodeListNavigatorIssues", ["issues", issue]],
  ["GetBuildLog", ["buildLogEntries", logEntry]],
  ["RunAllTests", ["results", testResult]],
  ["RunSomeTests", ["results", testResult]],
]);

/** Xcode's verdicts. They come first, and need no label. */
const headlines = ["buildResult", "runResult", "summary"];

const plain = (json: Json.Json) => Json.string(json) ?? Json.toBytes(json).toString();

const labelled = ([name, value]: readonly [string, Json.Json]): ReadonlyArray<string> => {
  const items = Json.elements(value);
  if (items.length > 0) return [`${name}:`, ...items.map((item) => `  ${plain(item)}`)];
  const text = plain(value);
  return text.includes("\n") ? [`${name}:`, text.replace(/\n$/, "")] : [`${name}: ${text}`];
};

const fieldsText = (tool: string, fields: Json.Members): string => {
  const [only] = fields.values();
  if (fields.size === 1 && Json.isString(only)) return plain(only);

  const list = issueLists.get(tool);
  if (list === undefined) return [...fields].flatMap(labelled).join("\n");

  const [listName, linesOf] = list;
  const others = [...fields].filter(([name]) => name !== listName && !headlines.includes(name));
  return [
    ...headlines.flatMap((name) => Json.string(fields.get(name)) ?? []),
    ...Json.elements(fields.get(listName)).flatMap(linesOf),
    ...others.flatMap(labelled),
  ].join("\n");
};

const blockText = (block: Json.Json): string => {
  const fields = Json.members(Json.at(block, "resource") ?? block);
  const string = (name: string) => Json.string(fields.get(name));
  const what = string("uri") ?? string("mimeType") ?? string("type");
  return string("text") ?? `[${what}; --json has the rest]`;
};

/** Xcode wraps the text of an error in JSON, and the service adds its own fields to an error as JSON. */
const errorText = (text: string) => {
  const words = Mcp.errorText(text);
  const fields = words === text ? Json.members(Json.parse(text)) : Json.noMembers;
  return fields.size === 0 ? words : [...fields].flatMap(labelled).join("\n");
};

/** Text stays as it is, unless it is only the JSON of `structuredContent`, which reads better as fields. */
export const render = (tool: string, result: Json.Json): string => {
  const members = Json.members(result);
  const texts = Json.elements(members.get("content")).map(blockText);
  const blocks = Json.isTrue(members.get("isError")) ? texts.map(errorText) : texts;
  const structured = members.get("structuredContent");
  if (!Json.isObject(structured)) return blocks.join("\n");

  const fields = fieldsText(tool, Json.members(structured));
  const value = Json.decode(structured);
  const isCopy = (text: string) => isDeepStrictEqual(Json.decode(Json.parse(text)), value);
  if (blocks.length === 0) return fields;
  return blocks.map((text) => (isCopy(text) ? fields : text)).join("\n");
};

export const progress = (params: Json.Members): string => {
  const [done, total] = [params.get("progress"), params.get("total")];
  const amount = total === undefined ? `Progress: ${done}` : `Progress: ${done} of ${total}`;
  return printable(Json.string(params.get("message")) ?? amount);
};
