/** Flags that each have an environment variable too. A bad value is refused under the name it came by. */
import * as Effect from "effect/Effect";
import * as Option from "effect/Option";
import { ValidationError } from "effect/cli/CliError";
import * as Flag from "effect/cli/Flag";

export interface Kind<A> {
  /** Stands for the value in `--help`. */
  readonly metavar: string;
  /** Completes "--flag takes". */
  readonly expected: string;
  readonly parse: (text: string) => A | undefined;
}

export const text = (metavar: string, expected: string): Kind<string> => ({
  metavar,
  expected,
  parse: (given) => given || undefined,
});

export const integer = (minimum: number, maximum: number): Kind<number> => ({
  metavar: "N",
  expected: `a whole number from ${minimum} to ${maximum}`,
  parse: (given) => {
    const number = Number(given);
    return /^\d+$/.test(given) && number >= minimum && number <= maximum ? number : undefined;
  },
});

const yesOrNo: Omit<Kind<boolean>, "metavar"> = {
  expected: "true or false",
  parse: (given) => {
    if (/^(true|yes|y|on|1)$/i.test(given)) return true;
    return /^(false|no|n|off|0)$/i.test(given) ? false : undefined;
  },
};

const variableFor = (name: string) => `XCODE_MCP_BRIDGE_${name.toUpperCase().replaceAll("-", "_")}`;

const read = <A>(source: string, kind: Omit<Kind<A>, "metavar">, given: string) => {
  const value = kind.parse(given);
  if (value !== undefined) return Effect.succeed(value);
  const message = `${source} takes ${kind.expected}, not ${JSON.stringify(given)}.`;
  return Effect.fail(new ValidationError({ message }));
};

/** An empty variable counts as unset. */
const inherited = <A>(name: string, kind: Omit<Kind<A>, "metavar">) => {
  const given = process.env[variableFor(name)];
  return given ? Effect.asSome(read(variableFor(name), kind, given)) : Effect.succeedNone;
};

const described = (name: string, metavar: string, description: string) =>
  Flag.String(name).pipe(Flag.withMetavar(metavar), Flag.withDescription(description));

export const optional = <A>(name: string, kind: Kind<A>, description: string) =>
  described(name, kind.metavar, description).pipe(
    Flag.optional,
    Flag.mapEffect((given) =>
      Option.isSome(given)
        ? Effect.asSome(read(`--${name}`, kind, given.value))
        : inherited(name, kind),
    ),
  );

export const withDefault = <A>(name: string, kind: Kind<A>, description: string, usual: A) =>
  optional(name, kind, `${description} (default: ${usual})`).pipe(
    Flag.map(Option.getOrElse(() => usual)),
  );

export const toggle = (name: string, description: string) =>
  Flag.Boolean(name).pipe(
    Flag.withDescription(description),
    Flag.optional,
    Flag.mapEffect((given) =>
      Option.isSome(given) ? Effect.succeed(given) : inherited(name, yesOrNo),
    ),
    Flag.map(Option.getOrElse(() => false)),
  );

/** In its variable, commas separate the values. */
export const list = <A>(name: string, kind: Kind<A>, description: string) =>
  described(name, kind.metavar, `${description}; may be repeated`).pipe(
    Flag.atLeast(0),
    Flag.mapEffect((given) => {
      if (given.length > 0) return Effect.forEach(given, (item) => read(`--${name}`, kind, item));
      const items = process.env[variableFor(name)]?.split(",").flatMap((item) => item.trim() || []);
      return Effect.forEach(items ?? [], (item) => read(variableFor(name), kind, item));
    }),
  );
