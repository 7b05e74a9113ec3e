import { xcodeServerName } from "../config/clients/ServerIdentity.ts";
import type * as Json from "../protocol/Json.ts";
import * as Mcp from "../protocol/Mcp.ts";

/** Remembered, because many middleware ask on each call, and some see a handshake that another has changed. */
const byHandshake = new Map<Json.Json | undefined, boolean>();
const keptHandshakes = 64;

/** What is done for Xcode is done for any server that gives Xcode's name, however it was started. */
export const isXcode = (handshake: Json.Json | undefined): boolean => {
  if (!byHandshake.has(handshake)) {
    if (byHandshake.size >= keptHandshakes) byHandshake.clear();
    byHandshake.set(handshake, Mcp.serverName(handshake) === xcodeServerName);
  }
  return byHandshake.get(handshake) === true;
};
