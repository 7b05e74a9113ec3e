/** Closes what the service opened once its folder has gone, as a removed worktree's does. */
import * as Effect from "effect/Effect";
import { basename } from "node:path";
import * as Program from "../../platform/Program.ts";
import { takesCalls } from "../discovery/Bridges.ts";
import { folderOf } from "../project/Candidates.ts";
import * as Disk from "../project/Disk.ts";
import * as Replies from "../Replies.ts";
import { appOf } from "./Copy.ts";
import { type Listed, Listings } from "./Listings.ts";
import { Records } from "./Records.ts";
import * as Requests from "./Requests.ts";

const lookInterval = "5 seconds";
/** The user may have closed a window that the service could not. */
const leftOpenMaxAgeMillis = 30_000;

/** The app and the path are arguments, so that they stay text. */
const closeScript = `on run {appPath, projectPath}
  if application appPath is not running then return
  using terms from application id "com.apple.dt.Xcode"
    with timeout of 20 seconds
      tell application appPath to close (every workspace document whose path is projectPath) saving no
    end timeout
  end using terms from
end run`;

const closeWindow = Effect.fnUntraced(function* ({ bridge, path }: Listed) {
  const app = yield* appOf(bridge);
  if (app === undefined) return;
  const { status, stderr } = yield* Program.output("osascript", ["-e", closeScript, app, path]);
  if (status !== 0) {
    yield* Effect.logWarning(`Cannot close ${basename(path)}: ${stderr.slice(0, 300)}`);
  }
});

/** Gives the function that lists the windows that could not be closed. */
export const sweep = Effect.gen(function* () {
  const listings = yield* Listings;
  const records = yield* Records;
  let leftOpen: ReadonlyArray<string> = [];

  /** True for a window that has stayed open. */
  const closeIfGone = Effect.fnUntraced(
    function* (open: Listed) {
      const record = yield* records.ofWorkspace(open);
      const { openedAs, openedIn, isLeftOpen } = record.get();
      const isOurs =
        openedAs === open.identifier && (!open.isWindow || openedIn === open.bridge.app()?.pid);
      if (!isOurs || (yield* Disk.stat(folderOf(open.path))) !== undefined) return false;
      if (!takesCalls(open.bridge)) return false;
      if (!(yield* listings.confirm(open, isLeftOpen ? leftOpenMaxAgeMillis : 0))) return false;
      if (isLeftOpen) return open.isWindow;

      // Tried once, since each try may raise a prompt of macOS.
      yield* record.update({ isLeftOpen: true });
      yield* Effect.logInfo(`Closing ${open.path}, whose folder has gone.`);
      yield* open.isWindow ? closeWindow(open) : Requests.tell(open, Replies.closeWorkspace);
      return open.isWindow && (yield* listings.confirm(open, 0));
    },
    Effect.scoped,
    Effect.orElseSucceed(() => false),
  );

  yield* Effect.suspend(() => Effect.filter(listings.known(), closeIfGone)).pipe(
    Effect.map((windows) => (leftOpen = windows.map(({ path }) => path))),
    Effect.delay(lookInterval),
    Effect.forever,
    Effect.forkScoped,
  );
  return () => (leftOpen.length > 0 ? leftOpen : undefined);
});
