/** The product's name and version, and how a running service shows them. */
import { version } from "../../package.json";

export { version };
export const name = "xcode-mcp-bridge";
/** Our `clientInfo` and `serverInfo`. Xcode's dialog shows the name. */
export const implementation = { name, version };

/** Headers on every `/healthz` reply, which tell this service from another on the same port. */
export const versionHeader = "xcode-mcp-bridge-version";
export const pidHeader = "xcode-mcp-bridge-pid";

/** The service answers a challenge on `/healthz` with proof that it has the token. */
export const challengeHeader = "xcode-mcp-bridge-challenge";
export const proofHeader = "xcode-mcp-bridge-proof";

/**
 * In a request, a starting service asks `restart` for the port. A response says `holding` when it
 * comes from `restart`, and `asks` when it comes from a service that would ask.
 */
export const handOverHeader = `${name}-hand-over`;

/** Lists the variables that `install` stored as secrets, so that the service keeps their values out of sight. */
export const secretsVariable = "XCODE_MCP_BRIDGE_SECRETS";
