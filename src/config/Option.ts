/**
 * An option of the service. It is read from its flag, or else from the variable named after that:
 * `--call-timeout` has XCODE_MCP_BRIDGE_CALL_TIMEOUT. A bad value is reported under the name used.
 */
import * as Effect from "effect/Effect";
import * as Record from "effect/Record";
import * as Schema from "effect/Schema";
import { ValidationError } from "effect/cli/CliError";
import * as Flag from "effect/cli/Flag";
import { resolve } from "node:path";

export interface Option<A> {
  readonly name: string;
  readonly flag: Flag.Flag<A>;
  readonly default: A;
  /** Checks a value in the config file. */
  readonly schema: Schema.Codec<A>;
  /** The command line that sets this value. Empty for the default. */
  toArguments(value: A): ReadonlyArray<string>;
  /** Reads what `toArguments` wrote. */
  readonly fromArguments: (args: ReadonlyArray<string>) => A;
}

export interface ValueType<A> {
  /** Stands for the value in `--help`. */
  readonly metavar: string;
  /** Ends the sentence "--flag takes …". */
  readonly expected: string;
  readonly parse: (text: string) => A | undefined;
  readonly schema: Schema.Codec<A>;
}

export const text = (
  metavar: string,
  expected: string,
  parse = (given: string) => given || undefined,
): ValueType<string> => ({ metavar, expected, parse, schema: Schema.NonEmptyString });

export const path = (metavar: string) =>
  text(metavar, "a path", (given) => (given ? resolve(given) : undefined));

export const integer = (minimum: number, maximum: number): ValueType<number> => {
  const message = `Expected ${minimum} to ${maximum}`;
  const schema = Schema.Int.check(Schema.isBetween({ minimum, maximum }, { message }));
  return {
    metavar: "N",
    expected: `a whole number from ${minimum} to ${maximum}`,
    parse: (given) => (/^\d+$/.test(given) && Schema.is(schema)(+given) ? +given : undefined),
    schema,
  };
};

type Parser<A> = Pick<ValueType<A>, "expected" | "parse">;

const boolean: Parser<boolean> = {
  expected: "true or false",
  parse: (given) => {
    if (/^(true|yes|y|on|1)$/i.test(given)) return true;
    return /^(false|no|n|off|0)$/i.test(given) ? false : undefined;
  },
};

const variableFor = (name: string) => `XCODE_MCP_BRIDGE_${name.toUpperCase().replaceAll("-", "_")}`;

const flagsIn = (args: ReadonlyArray<string>) =>
  args.includes("--") ? args.slice(0, args.indexOf("--")) : args;

/** The values of each `--name=VALUE`. */
export const valuesIn = (args: ReadonlyArray<string>, name: string) =>
  flagsIn(args).flatMap((flag) =>
    flag.startsWith(`--${name}=`) ? flag.slice(name.length + 3) : [],
  );

/** Whether this command was given the option, even with its default value. */
export const isGiven = (name: string): boolean =>
  Boolean(process.env[variableFor(name)]) ||
  flagsIn(process.argv).some((flag) => new RegExp(`^--(no-)?${name}(=|$)`).test(flag));

const check = <A>(source: string, type: Parser<A>, given: string) => {
  const value = type.parse(given);
  const message = `${source} takes ${type.expected}, not ${JSON.stringify(given)}.`;
  return value === undefined
    ? Effect.fail(new ValidationError({ message }))
    : Effect.succeed(value);
};

/** Checks the flag's value. With no flag it checks the variable's, which counts as unset if empty. */
const orVariable = <A>(flag: Flag.Flag<string>, name: string, type: Parser<A>, fallback: A) =>
  Flag.mapEffect(Flag.withDefault(flag, undefined), (given) => {
    if (given !== undefined) return check(`--${name}`, type, given);
    const variable = process.env[variableFor(name)];
    return variable ? check(variableFor(name), type, variable) : Effect.succeed(fallback);
  });

/** A flag that takes any text. */
export const textFlag = (name: string, metavar: string, help: string) =>
  Flag.String(name).pipe(Flag.withMetavar(metavar), Flag.withDescription(help));

export const withDefault = <A>(
  name: string,
  type: ValueType<A>,
  help: string,
  fallback: A,
): Option<A> => {
  const fullHelp = fallback === undefined ? help : `${help} (default: ${fallback})`;
  return {
    name,
    flag: orVariable(textFlag(name, type.metavar, fullHelp), name, type, fallback),
    default: fallback,
    schema: type.schema,
    // With `=`, a value that begins with a dash is not taken for a flag.
    toArguments: (value) => (value === fallback ? [] : [`--${name}=${value}`]),
    fromArguments: (args) => valuesIn(args, name).map(type.parse)[0] ?? fallback,
  };
};

export const optional = <A>(name: string, type: ValueType<A>, help: string) =>
  withDefault<A | undefined>(name, type, help, undefined);

export const toggle = (name: string, help: string): Option<boolean> => {
  const flag = Flag.Boolean(name).pipe(Flag.withDescription(help), Flag.map(String));
  return {
    name,
    flag: orVariable(flag, name, boolean, false),
    default: false,
    schema: Schema.Boolean,
    toArguments: (isOn) => (isOn ? [`--${name}`] : []),
    fromArguments: (args) => flagsIn(args).includes(`--${name}`),
  };
};

/** Still accepted, since an installed service has its flags stored, but left out of `--help`. */
export const retired = <A>(option: Option<A>): Option<A> => ({
  ...option,
  flag: Flag.withHidden(option.flag),
});

/** The flag may be repeated. In the variable, commas separate the values. */
export const list = <A>(
  name: string,
  type: ValueType<A>,
  help: string,
): Option<ReadonlyArray<A>> => ({
  name,
  flag: textFlag(name, type.metavar, `${help}; may be repeated`).pipe(
    Flag.atLeast(0),
    Flag.mapEffect((given) => {
      if (given.length > 0) return Effect.forEach(given, (item) => check(`--${name}`, type, item));
      const items = process.env[variableFor(name)]?.split(",").flatMap((item) => item.trim() || []);
      return Effect.forEach(items ?? [], (item) => check(variableFor(name), type, item));
    }),
  ),
  default: [],
  schema: Schema.Array(type.schema),
  toArguments: (values) => values.map((value) => `--${name}=${value}`),
  fromArguments: (args) => valuesIn(args, name).flatMap((value) => type.parse(value) ?? []),
});

type Table = Readonly<Record<string, Option<unknown>>>;

/** A value for each option of a table. */
export type Values<T extends Table> = { readonly [Key in keyof T]: T[Key]["default"] };

/** One field of every option of a table, such as each one's `default`. */
export const column = <T extends Table, Field extends keyof Option<unknown>>(
  table: T,
  field: Field,
) => Record.map(table, (option) => option[field]) as { readonly [Key in keyof T]: T[Key][Field] };

export const toArguments = <T extends Table>(table: T, values: Values<T>) =>
  Object.entries(table).flatMap(([key, option]) => option.toArguments(values[key]));

export const fromArguments = <T extends Table>(table: T, args: ReadonlyArray<string>) =>
  Record.map(table, (option) => option.fromArguments(args)) as Values<T>;

/** The `given` value of each option that this command was given, and the `stored` one of the others. */
export const overlay = <T extends Table>(table: T, stored: Values<T>, given: Values<T>) =>
  Record.map(table, ({ name }, key) => (isGiven(name) ? given : stored)[key]) as Values<T>;
