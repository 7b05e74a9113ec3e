import { xcodeServerName } from "../config/clients/ServerIdentity.ts";
import type * as Json from "../protocol/Json.ts";
import * as Mcp from "../protocol/Mcp.ts";

/** Each call asks many times, and of several handshakes: the server's own, and those that middleware has changed. */
const verdicts = new Map<Json.Json | undefined, boolean>();
const keptVerdicts = 64;

/** What is done for Xcode is done for any server that gives Xcode's name, however it was started. */
export const isXcode = (handshake: Json.Json | undefined): boolean => {
  if (!verdicts.has(handshake)) {
    if (verdicts.size >= keptVerdicts) verdicts.clear();
    verdicts.set(handshake, Mcp.serverName(handshake) === xcodeServerName);
  }
  return verdicts.get(handshake) === true;
};
