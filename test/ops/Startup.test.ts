import * as NodeServices from "@effect/platform-node/NodeServices";
import { expect, it } from "@effect/vitest";
import * as Effect from "effect/Effect";
import * as Command from "effect/cli/Command";
import { onTestFinished, vi } from "vitest";
import { serveFlags } from "../../src/cli/Flags.ts";
import * as Startup from "../../src/ops/lifecycle/Startup.ts";

const parse = Effect.fnUntraced(function* (args) {
  vi.spyOn(process, "argv", "get").mockReturnValue(["node", "main.js", ...args]);
  let settings;
  const command = Command.make("serve", serveFlags, (flags) =>
    Effect.sync(() => void (settings = flags)),
  );
  yield* Command.runWith(command, { version: "0" })(args);
  return settings;
}, Effect.provide(NodeServices.layer));

const everyOption = `--quiet --port 4000 --host ::1 --config servers.json --xcode Xcode.app
  --wikijs https://wiki.example/?a=b --wikijs-read-only --wikijs-allow-delete --require-token
  --allow-origin http://a.example --allow-origin http://b.example --allow-tool=-* --deny-tool Run*
  --call-timeout 5 --allow-sampling --allow-elicitation --root /a --allow-roots --legacy
  --serial --broadcast-logs --full-results --shared-simulators
  -- server --port 1 --`.split(/\s+/);

it.effect("every option reaches the service unchanged", () =>
  Effect.gen(function* () {
    const [given, usual] = [yield* parse(everyOption), yield* parse([])];
    // Fails when an option is added to the service and not to the list above.
    const [all, defaults] = [given, usual].map((each) => ({ ...each, ...each.policy }));
    for (const key of Object.keys(all)) expect(all[key], key).not.toEqual(defaults[key]);

    expect(yield* parse(Startup.toArguments(given))).toEqual(given);
    expect(Startup.fromArguments(Startup.toArguments(given))).toEqual(given);
  }),
);

it.effect("a service meets a request for some of its options, but not for others", () =>
  Effect.gen(function* () {
    const args = Startup.toArguments(yield* parse(["--port", "4000", "--serial"]));
    expect(Startup.areMetBy(yield* parse([]), args)).toBe(true);
    expect(Startup.areMetBy(yield* parse(["--port", "4000"]), args)).toBe(true);
    expect(Startup.areMetBy(yield* parse(["--port", "4001"]), args)).toBe(false);
    expect(Startup.areMetBy(yield* parse(["--require-token"]), args)).toBe(false);
  }),
);

it.effect("a variable stands in for its flag, and the flag wins", () =>
  Effect.gen(function* () {
    onTestFinished(() => void vi.unstubAllEnvs());
    vi.stubEnv("XCODE_MCP_BRIDGE_PORT", "4000");
    vi.stubEnv("XCODE_MCP_BRIDGE_HOST", "");
    vi.stubEnv("XCODE_MCP_BRIDGE_SERIAL", "TRUE");
    vi.stubEnv("XCODE_MCP_BRIDGE_DENY_TOOL", "Run*, XcodeRM,");

    expect(yield* parse([])).toMatchObject({
      port: 4000,
      host: "127.0.0.1",
      policy: { serial: true, denyTools: ["Run*", "XcodeRM"] },
    });
    expect(yield* parse(["--port", "5000", "--no-serial", "--deny-tool", "A"])).toMatchObject({
      port: 5000,
      policy: { serial: false, denyTools: ["A"] },
    });
  }),
);
