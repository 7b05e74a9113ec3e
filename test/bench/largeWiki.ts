/** Serves the stand-in wiki with real pages, repeated under other paths until there are enough. */
import { setTimeout as sleep } from "node:timers/promises";
import * as Operations from "../../src/wikijs/Operations.ts";
import { readSharedGzip } from "../captures/shared.ts";
import { Wiki } from "../fixtures/wiki/Wiki.ts";

const [pages, showMillis] = process.argv.slice(2).map(Number);
const originals = readSharedGzip("wikijs/search/pages.json.gz");
const wiki = await Wiki.start();

for (let index = 0; index < pages; index++) {
  const page = originals[index % originals.length];
  wiki.store.add({
    ...page,
    path: `copy${Math.floor(index / originals.length)}/${page.path}`,
    content: `${page.content}\n\nReference doc${index}.`,
    tags: [...page.tags, `team${index % 50}`],
  });
}

// Wiki.js has one thread, so it shows one page at a time.
let turn = Promise.resolve();
wiki.intercept = ({ method }) => {
  wiki.requests.pop();
  if (method === "GET" && showMillis > 0) return (turn = turn.then(() => sleep(showMillis)));
  return undefined;
};

process.on("disconnect", () => process.exit());
process.send({ url: wiki.url, pages, listQuery: Operations.list.text });
