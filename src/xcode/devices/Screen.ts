/** Xcode gives a device's screen as paths. This adds the picture and the elements, which saves an agent two calls. */
import * as Effect from "effect/Effect";
import * as Json from "../../protocol/Json.ts";
import type * as JsonRpc from "../../protocol/JsonRpc.ts";
import * as Disk from "../project/Disk.ts";
import * as Replies from "../Replies.ts";
import { contentOf, withFields, withNote } from "../results/Content.ts";
import { withFirstImage } from "../results/PreviewImage.ts";

const maxCharacters = 24_000;
/** The hierarchy needs room too. Past 20 pictures in a chat, Claude's API refuses a side of over 2,000 pixels. */
const imageLimits = { maxBytes: 650_000, maxPixels: 2_000 };

const element = /^( +)\w+, \{\{[^{}]*\}, \{[^{}]*\}\}/;
const elementEnd = /hitPoint: \{[^{}]*\}(, activationBundleId: \S+)?$/;
const emptyContainer =
  /^ +(Other|Window|Group), \{\{[^{}]*\}, \{[^{}]*\}\}(, hitPoint: \{[^{}]*\})?$/;

/** Nothing in the file is escaped, so a line that may go on with a label stays as it is. */
export const withoutEmptyContainers = (hierarchy: string): string => {
  const kept: Array<string> = [];
  const parents: Array<number> = [];
  let isInLabel = false;
  for (const line of hierarchy.trimEnd().split(/\r?\n/)) {
    const depth = isInLabel ? undefined : element.exec(line)?.[1]?.length;
    if (depth === undefined) {
      kept.push(line);
      isInLabel &&= !elementEnd.test(line);
      continue;
    }
    while ((parents.at(-1) ?? 0) >= depth) parents.pop();
    if (emptyContainer.test(line)) continue;
    kept.push(" ".repeat(parents.push(depth)) + line.trimStart());
    isInLabel = !elementEnd.test(line);
  }
  return kept.join("\n");
};

export const attach = Effect.fnUntraced(function* (reply: JsonRpc.Reply) {
  const { hierarchyPath, screenshotPath, thumbnailScreenshotPath } = Replies.session(
    contentOf(reply),
  );
  const pictured = yield* withFirstImage(
    reply,
    [screenshotPath, thumbnailScreenshotPath],
    imageLimits,
  );
  if (hierarchyPath === undefined) return pictured;

  const text = yield* Effect.orElseSucceed(Disk.text(hierarchyPath), () => undefined);
  const hierarchy = text && withoutEmptyContainers(text);
  return hierarchy === undefined || hierarchy.length > maxCharacters
    ? withNote(pictured, "The hierarchy could not be attached, so read it from its path.")
    : withFields(pictured, { hierarchy: Json.encode(hierarchy) });
});
