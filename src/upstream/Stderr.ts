/** A child's stderr: always drained, and logged without its secrets or its floods. */
import * as Clock from "effect/Clock";
import * as Effect from "effect/Effect";
import * as Stream from "effect/Stream";
import * as Lines from "../protocol/Lines.ts";

const maxLineBytes = 16_384;
const shownCharacters = 1_000;
const linesPerWindow = 100;
const windowMillis = 10_000;
/** Shorter values, such as "1" or "on", are no secrets and occur everywhere. */
const shortestSecret = 4;

/** Hides each of the values, also where JSON escaped it or a line break cut it. */
export const redactor = (values: ReadonlyArray<string>) => {
  const secrets = values
    .flatMap((value) => [JSON.stringify(value).slice(1, -1), ...value.split(/\r?\n/)])
    .filter((secret) => secret.length >= shortestSecret)
    .sort((a, b) => b.length - a.length);
  return (text: string) =>
    secrets.reduce((hidden, secret) => hidden.replaceAll(secret, "<redacted>"), text);
};

export const drain = Effect.fnUntraced(function* <E>(
  stderr: Stream.Stream<Uint8Array, E>,
  redact: (text: string) => string,
  onLine: (line: string) => void,
) {
  let windowEnd = 0;
  let logged = 0;

  const toText = (frame: Lines.Frame) =>
    frame._tag === "Line"
      ? redact(frame.bytes.toString()).trim().slice(0, shownCharacters)
      : "(a line too long to show)";

  const log = Effect.fnUntraced(function* (frames: ReadonlyArray<Lines.Frame>) {
    const now = yield* Clock.currentTimeMillis;
    if (now >= windowEnd) [windowEnd, logged] = [now + windowMillis, 0];

    for (const frame of frames.slice(0, linesPerWindow - logged)) {
      const line = toText(frame);
      onLine(line);
      yield* Effect.logInfo(`stderr: ${line}`);
      if (++logged === linesPerWindow)
        yield* Effect.logWarning("stderr floods; skipping some of it.");
    }
  });

  yield* Lines.split(stderr, maxLineBytes).pipe(Stream.runForEachArray(log), Effect.ignore);
});
