/** What to serve, from flags or from the config file. A reload compares these by value. */
import * as Context from "effect/Context";
import * as Effect from "effect/Effect";
import * as Layer from "effect/Layer";
import * as Ref from "effect/Ref";
import type { Policy } from "./Policy.ts";

export interface XcodeSource {
  readonly kind: "xcode";
  /** The only app to serve. Without it, every running Xcode is. */
  readonly path: string | undefined;
}

export interface StdioSource {
  readonly kind: "stdio";
  readonly command: string;
  readonly args: ReadonlyArray<string>;
  /** Added to the service's own environment. May hold secrets. */
  readonly env: Readonly<Record<string, string>>;
  readonly cwd: string | undefined;
  /** What each `${NAME}` in its entry stood for. May hold secrets. */
  readonly expanded?: ReadonlyArray<string>;
}

export interface WikijsSource {
  readonly kind: "wikijs";
  readonly url: string;
  readonly readOnly: boolean;
  readonly allowDelete: boolean;
}

export type Source = XcodeSource | StdioSource | WikijsSource;

export interface ServerSpec {
  /** The first segment of its URLs. */
  readonly name: string;
  readonly source: Source;
  readonly policy: Policy;
}

/** The server whose Layer is being built. A reload may set its policy while it runs. */
export interface ServerConfig extends Omit<ServerSpec, "policy"> {
  readonly policy: Ref.Ref<Policy>;
}

export const ServerConfig = Context.Service<ServerConfig>("xcode-mcp-bridge/ServerConfig");

export const layerConfig = (spec: ServerSpec) =>
  Layer.effect(
    ServerConfig,
    Effect.map(Ref.make(spec.policy), (policy) => ({ ...spec, policy })),
  );

export const currentPolicy = ServerConfig.use(({ policy }) => Ref.get(policy));

export interface ServerSet {
  readonly servers: ReadonlyArray<ServerSpec>;
  /** The one that is also served at the root. */
  readonly defaultName: string;
  /** What is not served as the user wrote it, a sentence or two each. */
  readonly warnings: ReadonlyArray<string>;
}
