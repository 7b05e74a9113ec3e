/** The simulators that the service has made for worktrees. */
import * as Effect from "effect/Effect";
import * as DeviceRecord from "../../xcode/devices/DeviceRecord.ts";
import * as Check from "./Check.ts";

const check = Check.named("simulator");

export const run = DeviceRecord.existing.pipe(
  Effect.map((simulators) =>
    simulators.map(({ name, udid, state, dataPathSize: bytes }) => {
      const size = bytes === undefined ? "size unknown" : `${(bytes / 1e9).toFixed(1)} GB`;
      return check.ok(`${name} (${udid}): ${state}, ${size}`);
    }),
  ),
  Effect.orElseSucceed(({ message }) => [
    check.warn(
      `The service's simulators cannot be listed. ${message}`,
      "Check that `xcrun simctl list devices` works.",
    ),
  ]),
);
