/** The wiki's limits. Each is stated in docs/wikijs.md. */
import { MiB } from "../protocol/Limits.ts";

export const responseBytes = 32 * MiB;
export const readsAtOnce = 8;
export const writesAtOnce = 8;

export const probeSeconds = 2;
export const readSeconds = 30;
/** Wiki.js renders a page, and rebuilds its tree, before it answers a write. */
export const writeSeconds = 120;

/** How long a search waits for pages to be read, and how many are read at once. */
export const crawlSeconds = 3;
export const lanes = 4;
/** How many pages a call confirms only to count them. */
export const counted = 50;
/** How long the wiki's answer about a page is remembered, and how many refusals a call doubts all the same. */
export const answerSeconds = 300;
export const failureSeconds = 30;
export const retriesPerCall = 10;
/** How long a search may go by an earlier list, while no page has changed. */
export const listSeconds = 60;
export const searchHits = 500;

export const indexedCharacters = 64_000_000;
export const keys = 64;
export const idleHours = 24;

/** How long a save that another has replaced waits to be put back. */
export const raceSeconds = 3;

export const contentCharacters = 40_000;
export const diffCharacters = 10_000;
export const headings = 200;
export const versions = 10_000;
