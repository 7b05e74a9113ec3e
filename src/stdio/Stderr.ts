/** A child's stderr: always drained, and logged without its secrets or its floods. */
import * as Effect from "effect/Effect";
import * as Stream from "effect/Stream";
import { stripVTControlCharacters } from "node:util";
import * as AwakeClock from "../platform/AwakeClock.ts";
import * as Product from "../platform/Product.ts";
import * as Json from "../protocol/Json.ts";
import * as Lines from "../protocol/Lines.ts";

const maxLineBytes = 16_384;
const shownCharacters = 1_000;
/** Enough to reach back over a long stack trace. */
const keptLines = 200;
const linesPerWindow = 100;
const windowMillis = 10_000;
/** Shorter values, such as "1" or "on", are no secrets and occur everywhere. */
const shortestSecret = 4;

const namesSecret = /(^|_)(KEY|TOKEN|SECRET|PASS|PASSWORD|PASSWD|CREDENTIALS?)$/i;

/** Of the variables that every child inherits, those that `install` passed on or that are named like a secret. */
const inheritedSecrets = () => {
  const passedOn = process.env[Product.secretsVariable]?.split(",") ?? [];
  return Object.entries(process.env).flatMap(([name, value = ""]) =>
    passedOn.includes(name) || namesSecret.test(name) ? value : [],
  );
};

/** The start of a text, less each secret, also where JSON escaped it or a line break cut it. */
export const excerpt = (values: ReadonlyArray<string>) => {
  const secrets = [...values, ...inheritedSecrets()]
    .flatMap((value) => [JSON.stringify(value).slice(1, -1), ...value.split(/\r?\n/)])
    // An error about a path is hard to read without the home folder.
    .filter((secret) => secret.length >= shortestSecret && secret !== process.env.HOME)
    .sort((a, b) => b.length - a.length);
  return (text: string) =>
    secrets
      .reduce((hidden, secret) => hidden.replaceAll(secret, "<redacted>"), text)
      .trimEnd()
      .slice(0, shownCharacters);
};

/** Keeps the latest lines in `lastLines`. */
export const drain = Effect.fnUntraced(function* <E>(
  stderr: Stream.Stream<Uint8Array, E>,
  show: ReturnType<typeof excerpt>,
  lastLines: Array<string>,
) {
  let windowEnd = 0;
  let logged = 0;

  const toText = (frame: Lines.Frame) =>
    frame._tag === "Line" ? show(Json.toBytes(frame.text).toString()) : "(a line too long to show)";

  const log = Effect.fnUntraced(function* (frames: ReadonlyArray<Lines.Frame>) {
    const now = yield* AwakeClock.millis;
    if (now >= windowEnd) {
      windowEnd = now + windowMillis;
      logged = 0;
    }

    lastLines.push(...frames.slice(-keptLines).map(toText));
    lastLines.splice(0, lastLines.length - keptLines);

    for (const frame of frames.slice(0, linesPerWindow - logged)) {
      yield* Effect.logInfo(`stderr: ${toText(frame)}`);
      if (++logged === linesPerWindow) {
        yield* Effect.logWarning("stderr floods; skipping some of it.");
      }
    }
  });

  yield* Lines.split(stderr, maxLineBytes).pipe(Stream.runForEachArray(log), Effect.ignore);
});

/** What runtimes and package managers print around a cause: stack frames, versions and advice. */
const boilerplate = [
  /^\W*$/,
  /^\s+(at|from|File) /,
  /^(Node\.js|Bun) v\d/,
  /^(Require stack:|- \/)/,
  /^(goroutine \d|exit status \d|created by |[\w./*()]+\(.*\)$)/,
  /^(note: run with|A complete log of|Traceback )/,
];

const namesError = /(Error|Exception)\b|^(error|fatal|panic)\b|[Nn]ot ([Ff]ound|loaded)/;

/** Picks, from the end of what a crashed program wrote to stderr, the lines that name the cause. */
export const lastWords = (stderr: ReadonlyArray<string>): string | undefined => {
  const lines = stderr
    .map((line) => stripVTControlCharacters(line).replace(/^npm (error|ERR!) /, ""))
    .filter((line) => !boilerplate.some((pattern) => pattern.test(line)));
  // Indented lines are details, such as an error's fields, unless there is nothing else.
  const unindented = lines.filter((line) => /^\S/.test(line));
  const candidates = (unindented.length > 0 ? unindented : lines).map((line) => line.trim());

  const last = candidates.at(-1);
  const error = candidates.findLast((line) => namesError.test(line));
  return error === undefined || error === last ? last : `${error} … ${last}`;
};
