/** Sizes past which input is refused. Each is stated in docs/protocol.md. */

export const MiB = 1024 * 1024;

export const requestBytes = 32 * MiB;
export const upstreamMessageBytes = 128 * MiB;
export const nesting = 512;
export const batchMembers = 1_000;
/** In a request or batch, counting down to the names of a tool's arguments. */
export const paramsValues = 100_000;

/** Unread by one client, and by all that have stalled together, past which they are dropped. */
export const clientBacklogBytes = 64 * MiB;
/** Unread by a child, past which new calls are refused. */
export const childBacklogBytes = 256 * MiB;
/** The params of a server's calls in flight, together. */
export const inFlightBytes = 512 * MiB;
/** The URIs that all of a server's clients subscribe to. Each counts as at least `subscriptionOverhead`. */
export const subscriptionBytes = 64 * MiB;
export const subscriptionOverhead = 1_024;
/** Kept for `Last-Event-ID`, over all streams. */
export const resumeBytes = 64 * MiB;

export const sessions = 5_000;
export const storedSessions = 20_000;
export const callsInFlight = 20_000;
export const questionsInFlight = 1_000;
export const subscriptionsPerClient = 1_000;
export const uriLength = 8_192;
export const toolPages = 1_000;
