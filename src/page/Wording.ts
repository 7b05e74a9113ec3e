/** How the page words states, outcomes and times. */
import { describeSelection } from "../contract/Activity.ts";
import type { ActiveCall, FinishedCall, Outcome, ServerStatus } from "../contract/Status.ts";

export type Tone = "good" | "busy" | "attention" | "bad" | "quiet";

export interface Term {
  readonly label: string;
  readonly tone: Tone;
}

export const states: Record<ServerStatus["state"]["name"], Term> = {
  starting: { label: "Starting", tone: "busy" },
  "waiting-for-xcode": { label: "Not running", tone: "attention" },
  "waiting-for-approval": { label: "Needs approval", tone: "attention" },
  ready: { label: "Ready", tone: "good" },
  unresponsive: { label: "Not answering", tone: "attention" },
  "backing-off": { label: "Restarting", tone: "attention" },
  "cannot-start": { label: "Cannot start", tone: "bad" },
  refused: { label: "Refused", tone: "bad" },
};

const outcomes: Record<Outcome, Term> = {
  ok: { label: "Done", tone: "good" },
  failed: { label: "Failed", tone: "bad" },
  "tool-error": { label: "Tool error", tone: "bad" },
  error: { label: "Error", tone: "bad" },
  cancelled: { label: "Cancelled", tone: "quiet" },
  "timed-out": { label: "Timed out", tone: "bad" },
};

export const outcomeOf = ({ outcome, sentAt }: FinishedCall): Term =>
  sentAt === undefined && (outcome === "error" || outcome === "tool-error")
    ? { label: "Not sent", tone: "bad" }
    : outcomes[outcome];

/** What keeps every call from being sent, if anything does. An approval may be awaited for another project alone. */
export const obstacleIn = ({ state }: ServerStatus, isQueued: boolean): string | undefined => {
  if (state.name === "waiting-for-approval") return isQueued ? undefined : "For your approval.";
  return state.name === "ready" || state.name === "unresponsive" ? undefined : state.cause;
};

export const nameOf = ({ client, name }: ActiveCall): string => `${client}'s ${name}`;

/** A row's first two columns. */
export const columnsOf = (call: ActiveCall | FinishedCall) => ({
  what: [call.name],
  about: [call.client, describeSelection(call)],
});

const ordinalRules = new Intl.PluralRules("en", { type: "ordinal" });
const ordinalEndings: Record<string, string> = { one: "st", two: "nd", few: "rd" };

export const ordinal = (place: number): string =>
  place + (ordinalEndings[ordinalRules.select(place)] ?? "th");

export const second = 1_000;
const minute = 60 * second;
const hour = 60 * minute;
const day = 24 * hour;

const inTwoUnits = (
  millis: number,
  large: number,
  largeName: string,
  small: number,
  smallName: string,
) => {
  const rest = Math.floor((millis % large) / small);
  return `${Math.floor(millis / large)} ${largeName}${rest === 0 ? "" : ` ${rest} ${smallName}`}`;
};

/** For a time that is still counting: no finer than seconds. */
export const elapsed = (millis: number): string => {
  if (millis < minute) return `${Math.max(0, Math.floor(millis / second))} s`;
  if (millis < hour) return inTwoUnits(millis, minute, "min", second, "s");
  if (millis < day) return inTwoUnits(millis, hour, "h", minute, "min");
  return inTwoUnits(millis, day, "d", hour, "h");
};

/** For a time that was measured. */
export const duration = (millis: number): string => {
  if (millis < 1) return "<1 ms";
  if (millis < second) return `${Math.floor(millis)} ms`;
  return millis < 10 * second ? `${Math.floor(millis / 100) / 10} s` : elapsed(millis);
};

export const ago = (millis: number): string => {
  if (millis < 5 * second) return "just now";
  return `${elapsed(millis < minute ? millis : millis - (millis % minute))} ago`;
};
