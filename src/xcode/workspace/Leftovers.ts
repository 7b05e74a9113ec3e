/** Sees to what no call would: a workspace that the service opened and whose folder has gone, and work that a restart cut short. */
import * as Effect from "effect/Effect";
import { basename } from "node:path";
import * as Program from "../../platform/Program.ts";
import { Bridges, takesCalls } from "../discovery/Bridges.ts";
import { folderOf } from "../project/Candidates.ts";
import * as Disk from "../project/Disk.ts";
import * as Replies from "../Replies.ts";
import { appOf } from "./Copy.ts";
import { type Listed, Listings } from "./Listings.ts";
import { Records } from "./Records.ts";
import * as Requests from "./Requests.ts";
import { Workspaces } from "./Workspace.ts";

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
  const bridges = yield* Bridges;
  const workspaces = yield* Workspaces;
  let resumed = new Set<string>();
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

  /** Each workspace is resumed once for each child. */
  const resumeNew = Effect.gen(function* () {
    if (records.hasWorkspaces() && bridges.all().some(takesCalls)) yield* listings.recent(Infinity);
    const known = new Map(
      listings.known().map((open) => [`${open.childPid} ${open.identifier}`, open]),
    );
    for (const [key, open] of known) {
      if (resumed.has(key)) continue;
      yield* (yield* workspaces.get(open.path)).resume(open, yield* records.ofWorkspace(open));
    }
    if (known.size > 0) resumed = new Set(known.keys());
  }).pipe(Effect.scoped, Effect.timeout(lookInterval), Effect.ignore);

  yield* resumeNew.pipe(
    Effect.andThen(() => Effect.filter(listings.known(), closeIfGone)),
    Effect.map((windows) => (leftOpen = windows.map(({ path }) => path))),
    Effect.delay(lookInterval),
    Effect.forever,
    Effect.forkScoped,
  );
  return () => (leftOpen.length > 0 ? leftOpen : undefined);
});
