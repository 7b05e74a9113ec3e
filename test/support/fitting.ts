/** Random arguments that fit a tool's schema. Its texts look like what a careless service would mend. */

const texts = ["20", "true", "null", "[1]", '{"a":1}', '"quoted"', " ", "é\n🙂", "App/A.swift"];

export function fitting(schema, random) {
  const { below, chance, pick, several } = random;
  if (schema.enum) return pick(schema.enum);
  if (schema.type === "array") return several(3, () => fitting(schema.items, random));
  if (schema.type === "string") return pick(texts);
  if (schema.type === "boolean") return chance(0.5);
  if (schema.type !== "object") return below(50);
  if (!schema.properties) return { [pick(texts)]: pick([...texts, "", null]) };

  const given = Object.entries(schema.properties).filter(
    ([name]) =>
      !/^(tab|workspace)Identifier$/.test(name) && (schema.required?.includes(name) || chance(0.5)),
  );
  return Object.fromEntries(given.map(([name, inner]) => [name, fitting(inner, random)]));
}
