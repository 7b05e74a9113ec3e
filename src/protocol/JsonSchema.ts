/** Reads and rewrites a JSON Schema. Any part of one may be missing or odd. */
import * as Json from "./Json.ts";

/** `not` and `if` are left out: what loosens a schema elsewhere tightens it there. */
const holdsSchemas = new Set([
  "items",
  "prefixItems",
  "additionalItems",
  "additionalProperties",
  "contains",
  "allOf",
  "anyOf",
  "oneOf",
  "then",
  "else",
]);
const holdsNamedSchemas = new Set(["properties", "patternProperties", "$defs", "definitions"]);

/** Applies `change` to the schema and to every schema inside it. */
export const rewrite = (
  root: Json.Json | undefined,
  change: (schema: Json.Members) => Json.Members,
): Json.Json | undefined => {
  const mapMembers = (members: Json.Members, f: (value: Json.Json, key: string) => Json.Json) =>
    Json.fromMembers(Array.from(members, ([key, value]) => [key, f(value, key)] as const));

  const visitKeyword = (value: Json.Json, keyword: string): Json.Json => {
    if (holdsSchemas.has(keyword)) return visit(value);
    if (!holdsNamedSchemas.has(keyword) || !Json.isObject(value)) return value;
    return mapMembers(Json.members(value), visit);
  };

  const visit = (schema: Json.Json): Json.Json => {
    if (Json.isArray(schema)) return Json.array(Json.elements(schema).map(visit));
    return Json.isObject(schema) ? mapMembers(change(Json.members(schema)), visitKeyword) : schema;
  };

  return root === undefined ? undefined : visit(root);
};

export const hasType = (value: Json.Json, type: string | undefined): boolean => {
  switch (type) {
    case "array":
      return Json.isArray(value);
    case "number":
      return Json.isNumber(value);
    case "integer":
      return Number.isInteger(Json.number(value));
    case "boolean":
      return value === "true" || value === "false";
    case "string":
      return Json.isString(value);
    case "object":
      return Json.isObject(value);
    default:
      return type === "any" || (type === "null" && value === "null");
  }
};

export interface Property {
  readonly schema: Json.Json;
  readonly isRequired: boolean;
}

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

/** What a text stands for, if it is the JSON of one of the schema's types. Never a string, so that quotes and backslashes stay. */
export const fromText = (text: string, schema: Json.Json | undefined): Json.Json | undefined => {
  const value = Json.parse(text);
  if (value === undefined || Json.isString(value)) return undefined;
  return typesOf(schema).some((type) => hasType(value, type)) ? value : undefined;
};

const typeWords: Readonly<Record<string, string>> = {
  string: "text",
  integer: "a whole number",
  number: "a number",
  boolean: "true or false",
  array: "a JSON array",
  object: "a JSON object",
};

/** Completes "It takes …". */
export const expected = (schema: Json.Json | undefined): string => {
  const choices = choicesOf(schema);
  if (choices.length > 0) return `one of ${choices.join(", ")}`;
  const types = typesOf(schema).map((type) => typeWords[type] ?? type);
  const items = itemsOf(schema);
  return types.join(" or ") + (items ? ` whose items are each ${expected(items)}` : "");
};

/** A server ignores an argument that it does not know, so a misspelt one would go unnoticed. */
export const takesOtherNames = (schema: Json.Json | undefined) => {
  const others = Json.at(schema, "patternProperties") ?? Json.at(schema, "additionalProperties");
  return others === undefined ? propertiesOf(schema).size === 0 : others !== "false";
};
