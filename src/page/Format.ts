/** Numbers as people read them. */

export const second = 1_000;
export const minute = 60 * second;
export const hour = 60 * minute;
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

const timeFormat = new Intl.DateTimeFormat(undefined, { timeStyle: "medium" });
export const timeOfDay = (at: number): string => timeFormat.format(at);

/** A CSS length, for a fraction that is held between 0 and 1. */
export const percent = (fraction: number): string =>
  `${(Math.min(1, Math.max(0, fraction)) * 100).toFixed(2)}%`;
