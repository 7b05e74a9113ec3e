/** What to serve, whether it came from flags or from the config file. Plain data, so it compares. */

export interface XcodeSource {
  readonly kind: "xcode";
  /** The app to prefer when several are running. */
  readonly path: string | undefined;
}

export interface StdioSource {
  readonly kind: "stdio";
  readonly command: string;
  readonly args: ReadonlyArray<string>;
  /** Added to the service's own environment. May hold secrets. */
  readonly env: Readonly<Record<string, string>>;
  readonly cwd: string | undefined;
}

export interface WikijsSource {
  readonly kind: "wikijs";
  readonly url: string;
  readonly readOnly: boolean;
  readonly allowDelete: boolean;
}

export type Source = XcodeSource | StdioSource | WikijsSource;

/** How a server is shared. */
export interface Policy {
  readonly callTimeoutSeconds: number;
  /** Globs. When there are any, only the tools that match are offered. */
  readonly allowTools: ReadonlyArray<string>;
  readonly denyTools: ReadonlyArray<string>;
  readonly allowSampling: boolean;
  readonly allowElicitation: boolean;
  readonly allowRoots: boolean;
  /** One call at a time, so that every question and log line has a certain owner. */
  readonly serial: boolean;
  /** Log messages with no certain owner go to every session. */
  readonly broadcastLogs: boolean;
}

export const maxCallTimeoutSeconds = 7 * 24 * 60 * 60;

export const defaultPolicy: Policy = {
  callTimeoutSeconds: 30 * 60,
  allowTools: [],
  denyTools: [],
  allowSampling: false,
  allowElicitation: false,
  allowRoots: false,
  serial: false,
  broadcastLogs: false,
};

export interface ServerSpec {
  /** The first segment of its URLs. */
  readonly name: string;
  readonly source: Source;
  readonly policy: Policy;
}

export interface ServerSet {
  readonly servers: ReadonlyArray<ServerSpec>;
  /** The one that is also served at the root. */
  readonly defaultName: string;
}
