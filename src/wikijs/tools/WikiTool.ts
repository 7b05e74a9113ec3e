/** A tool: its schemas give both the definition that clients see and the check of their arguments. */
import * as Effect from "effect/Effect";
import * as Record from "effect/Record";
import * as Schema from "effect/Schema";
import type { Scope } from "effect/Scope";
import * as Json from "../../protocol/Json.ts";
import type { Keys } from "../Keys.ts";
import type { Session } from "../Session.ts";
import * as WikiError from "../WikiError.ts";
import type { WriteLocks } from "../Writer.ts";

type Run<A> = Effect.Effect<A, WikiError.WikiError, Session | Keys | WriteLocks | Scope>;

const hints = {
  reads: { readOnlyHint: true, destructiveHint: false, idempotentHint: true },
  adds: { readOnlyHint: false, destructiveHint: false, idempotentHint: true },
  changes: { readOnlyHint: false, destructiveHint: true, idempotentHint: false },
  deletes: { readOnlyHint: false, destructiveHint: true, idempotentHint: true },
};

export interface Tool {
  readonly name: string;
  readonly definition: Json.Json;
  readonly call: (input: Readonly<Record<string, unknown>>) => Run<object>;
}

const strictly = { onExcessProperty: "error", errors: "all" } as const;

const jsonSchema = (schema: Schema.Top) => Schema.toJsonSchemaDocument(schema, strictly).schema;

export const make = <Input, Output extends object>(tool: {
  readonly name: string;
  readonly title: string;
  readonly description: string;
  readonly access: keyof typeof hints;
  readonly input: Schema.Codec<Input, unknown>;
  readonly output: Schema.Codec<Output, unknown>;
  readonly run: (input: Input) => Run<NoInfer<Output>>;
}): Tool => {
  const { name, title, description, access } = tool;
  const invalid = ({ message }: Schema.SchemaError) =>
    WikiError.refused(`Correct the arguments of ${name}:\n${message.slice(0, 1000)}`);

  return {
    name,
    definition: Json.encode({
      name,
      title,
      description,
      inputSchema: jsonSchema(tool.input),
      outputSchema: jsonSchema(tool.output),
      annotations: { title, ...hints[access], openWorldHint: false },
    }),
    call: (input) =>
      // Models often send null for an argument that they mean to leave out.
      Schema.decodeUnknownEffect(tool.input)(
        Record.filter(input, (value) => value !== null),
        strictly,
      ).pipe(Effect.mapError(invalid), Effect.flatMap(tool.run)),
  };
};
