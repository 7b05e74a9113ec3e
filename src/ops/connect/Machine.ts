/** What `connect` has to know of this machine: who else can log in, and which clients are open. */
import * as Effect from "effect/Effect";
import type { Client } from "../../config/clients/ClientTable.ts";
import { CommandError } from "../../platform/CommandError.ts";
import * as Program from "../../platform/Program.ts";
import * as Processes from "../../xcode/discovery/Processes.ts";

/** People's ids start at 501, and the names of macOS's own accounts with an underscore. */
export const peopleInDscl = (listing: string) =>
  Array.from(listing.matchAll(/^[^_\s]\S*[ \t]+(\d+)$/gm), ([, id]) => Number(id)).filter(
    (id) => id > 500,
  );

export const peopleInPasswd = (listing: string) =>
  listing.split("\n").flatMap((line) => {
    const id = Number(line.split(":")[2]);
    return id >= 1_000 && !/\/(nologin|false)$/.test(line) ? id : [];
  });

/** Also true when the accounts cannot be listed. */
export const mayHaveOtherAccounts = Effect.gen(function* () {
  const isMac = process.platform === "darwin";
  const { status, stdout } = yield* isMac
    ? Program.output("dscl", [".", "-list", "/Users", "UniqueID"])
    : Program.output("getent", ["passwd"]);
  const ids = (isMac ? peopleInDscl : peopleInPasswd)(stdout);
  return status !== 0 || ids.some((id) => id !== process.getuid?.());
});

/** For a client that would undo a change to its file by writing back the settings that it started with. */
export const requireClosed = Effect.fnUntraced(function* (
  { writesBackWhile }: Client,
  file: string,
) {
  if (writesBackWhile === undefined) return;
  const processes = yield* Processes.ownProcesses;
  const running = processes.find(({ command }) => writesBackWhile.test(command));
  if (running === undefined) return;
  return yield* new CommandError({
    message: `${file} was left untouched: the client is running (pid ${running.pid}), and may write its old settings back. Quit it, which closing its window may not do, and try again. --force changes the file anyway.`,
  });
});
