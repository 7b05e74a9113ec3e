/** The options of a running service, after flags and the environment are merged. */
import type { Policy } from "./ServerSpec.ts";

export const defaultHost = "127.0.0.1";
export const defaultPort = 3811;
export const maxPort = 65_535;

export interface Settings {
  readonly host: string;
  readonly port: number;
  readonly allowOrigins: ReadonlyArray<string>;
  readonly requireToken: boolean;
  /** Log to the log file alone, not to stderr as well. */
  readonly quiet: boolean;
  /** An absolute path, when `--config` was given. */
  readonly configFile: string | undefined;
  /** What followed `--`. */
  readonly command: ReadonlyArray<string>;
  /** An absolute path, when `--xcode` was given. */
  readonly xcodePath: string | undefined;
  readonly wikijsUrl: string | undefined;
  readonly wikijsReadOnly: boolean;
  readonly wikijsAllowDelete: boolean;
  /** Holds for every server, unless its entry in the config file says otherwise. */
  readonly policy: Policy;
}

export const isLoopback = (host: string): boolean =>
  host === "localhost" || host === "::1" || /^127(\.\d{1,3}){3}$/.test(host);

/** Off loopback, the owner of a connection cannot be established. */
export const needsToken = (settings: Pick<Settings, "host" | "requireToken">): boolean =>
  settings.requireToken || !isLoopback(settings.host);

/** The URL at which a process on this machine reaches the service, with no trailing slash. */
export const originOf = ({ host, port }: Pick<Settings, "host" | "port">): string => {
  if (["0.0.0.0", "::", "localhost"].includes(host)) return `http://${defaultHost}:${port}`;
  return host.includes(":") ? `http://[${host}]:${port}` : `http://${host}:${port}`;
};
