/** The wiki's limits. Each is stated in docs/wikijs.md. */
import { MiB } from "../protocol/Limits.ts";

export const responseBytes = 32 * MiB;
export const requestsAtOnce = 8;

export const probeSeconds = 2;
export const readSeconds = 30;
/** Wiki.js renders a page, and rebuilds its tree, before it answers a write. */
export const writeSeconds = 120;

/** How long a call waits for pages to be visited: well within the minute that many clients allow. */
export const surveySeconds = 20;
/** How long it waits for pages that affect only a total, and not the rows shown. */
export const briefSurveySeconds = 2;
export const visitsAtOnce = 4;
export const spotChecksForSearch = 3;
export const spotChecks = 100;
export const spotCheckSeconds = 60;
export const refusalSeconds = 300;
export const failureSeconds = 30;
export const searchHits = 500;

export const indexedCharacters = 64_000_000;
export const keys = 64;
export const idleMinutes = 60;

/** How long a save that another has replaced waits to be put back. */
export const raceSeconds = 3;

export const contentCharacters = 40_000;
export const diffCharacters = 10_000;
export const headings = 200;
export const versions = 10_000;
