/** Walks a JSON Schema, telling its keywords from property names and from example data. */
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
    default:
      return false;
  }
};
