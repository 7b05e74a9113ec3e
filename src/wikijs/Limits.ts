/** Each is stated in docs/wikijs.md. */
import { MiB } from "../protocol/Limits.ts";

export const responseBytes = 32 * MiB;
export const requestsAtOnce = 8;

export const probeSeconds = 2;
export const readSeconds = 30;
/** Wiki.js renders a page, and rebuilds its tree, before it answers a write. */
export const writeSeconds = 120;

/** Well within the minute after which many clients give up on a call. */
export const searchSeconds = 20;
export const searchReadsAtOnce = 4;

/** Over all keys. */
export const cachedCharacters = 64_000_000;
export const cachedKeys = 64;
export const cacheIdleMinutes = 60;
export const denialMinutes = 5;

export const contentCharacters = 40_000;
export const diffCharacters = 10_000;
export const headings = 200;
export const versions = 10_000;
