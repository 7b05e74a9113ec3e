/** Reads the user's own files. */
import * as Effect from "effect/Effect";
import { FileSystem } from "effect/FileSystem";
import { isUtf8 } from "node:buffer";
import { CommandError } from "./CommandError.ts";
import * as SystemError from "./SystemError.ts";

/** A strict TextDecoder would take several times the memory. */
const decode = (file: string, bytes: Uint8Array) =>
  isUtf8(bytes)
    ? Effect.succeed(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString())
    : Effect.fail(new CommandError({ message: `${file} is not UTF-8 text. Save it as UTF-8.` }));

/** Of a file or a folder. False also when it cannot be looked at. */
export const pathExists = (path: string) =>
  FileSystem.use((fs) => fs.exists(path)).pipe(Effect.orElseSucceed(() => false));

export const withoutByteOrderMark = (text: string): string => text.replace(/^\ufeff/, "");

/** `undefined` when there is no such file. */
export const readExactly = (file: string, maxMegabytes: number) =>
  Effect.gen(function* () {
    const fs = yield* FileSystem;
    const { type, size } = yield* fs.stat(file);
    if (type !== "File") {
      return yield* new CommandError({ message: `${file} is not a regular file.` });
    }
    if (Number(size) > maxMegabytes * 1024 * 1024) {
      return yield* new CommandError({
        message: `${file} is over the limit of ${maxMegabytes} MB.`,
      });
    }
    return yield* decode(file, yield* fs.readFile(file));
  }).pipe(
    Effect.catchTag("PlatformError", (error) =>
      error.reason._tag === "NotFound"
        ? Effect.undefined
        : new CommandError({
            message: `Cannot read ${file}: ${SystemError.explain(error, "Check its path and permissions.")}`,
          }),
    ),
  );

export const read = (file: string, maxMegabytes: number) =>
  Effect.map(readExactly(file, maxMegabytes), (text) => text && withoutByteOrderMark(text));
