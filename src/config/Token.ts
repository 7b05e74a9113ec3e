/** The bearer token that admits a caller. It lives in one file, readable by the user alone. */
import * as Effect from "effect/Effect";
import { FileSystem } from "effect/FileSystem";
import * as Redacted from "effect/Redacted";
import { createHash, createHmac, randomBytes, timingSafeEqual } from "node:crypto";
import { join } from "node:path";
import { Home } from "../platform/Home.ts";
import * as PrivateFile from "../platform/PrivateFile.ts";
import { CommandError } from "../platform/CommandError.ts";
import * as SystemError from "../platform/SystemError.ts";

export type Token = Redacted.Redacted<string>;

export const path = Home.useSync((home) => join(home.state, "token"));

export const fitsInHeader = (token: Token): boolean =>
  /^[!-~]{1,8192}$/.test(Redacted.value(token));

const readFile = Effect.gen(function* () {
  const fs = yield* FileSystem;
  const text = yield* fs.readFileString(yield* path);
  return text.trim() === "" ? undefined : Redacted.make(text.trim());
});

export const read = Effect.orElseSucceed(readFile, () => undefined);

export const readOrCreate = Effect.gen(function* () {
  const file = yield* path;
  // Replacing a token that is only out of reach for a moment would lock every client out.
  const existing = yield* Effect.catch(readFile, (error) =>
    SystemError.isShortage(error)
      ? new CommandError({ message: `Cannot read ${file}: ${SystemError.explain(error)}` })
      : Effect.undefined,
  );
  if (existing !== undefined) {
    if (fitsInHeader(existing)) return existing;
    return yield* new CommandError({
      message: `${file} must hold one word of plain ASCII, since it goes in a header. Delete the file to get a new token.`,
    });
  }

  const token = randomBytes(32).toString("base64url");
  yield* PrivateFile.write(file, `${token}\n`).pipe(
    Effect.mapError(
      (error) =>
        new CommandError({
          message: `Cannot write ${file}: ${SystemError.explain(error, "Make its folder writable, or set XCODE_MCP_BRIDGE_HOME.")}`,
        }),
    ),
  );
  return Redacted.make(token);
});

// Comparing hashes, which are equally long, keeps the token's length from showing in the timing.
const digest = (text: string) => createHash("sha256").update(text).digest();

export const matches = (token: Token, offered: string): boolean =>
  timingSafeEqual(digest(Redacted.value(token)), digest(offered));

/** Shows that the listener at a port or origin has the token, without giving the token away. */
export const proof = (token: Token, place: number | string, challenge: string): string =>
  createHmac("sha256", Redacted.value(token)).update(`${place} ${challenge}`).digest("base64url");
