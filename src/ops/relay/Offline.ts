/**
 * What `stdio` answers by itself while the service is down. Some clients never try again after
 * a failed handshake or tool list, so they get the stored ones, and hear of a change later.
 */
import type { Served } from "../../config/ServedTools.ts";
import * as Product from "../../platform/Product.ts";
import * as Json from "../../protocol/Json.ts";
import * as JsonRpc from "../../protocol/JsonRpc.ts";
import * as Mcp from "../../protocol/Mcp.ts";
import * as Modern from "../../protocol/Modern.ts";
import { coreOf } from "../../tools/Core.ts";

const nothingStored: Served = {
  capabilities: Json.encode({ tools: { listChanged: true } }),
  serverInfo: Json.encode(Product.implementation),
  tools: Json.array([]),
};

const legacyResult = ({ method, params }: JsonRpc.Request, { tools, ...handshake }: Served) => {
  if (method === "tools/list") return Json.object({ tools });
  if (method === "ping") return Json.object({});
  if (method === "logging/setLevel" && Mcp.logLevelOf(params.get("level"))) return Json.object({});
  if (method !== "initialize") return undefined;

  const requested = Json.string(params.get("protocolVersion"));
  const revision = Mcp.isLegacyRevision(requested) ? requested : Mcp.newestLegacyRevision;
  return Json.object({ protocolVersion: Json.encode(revision), ...handshake });
};

const modernResult = (method: string, { capabilities, instructions, tools }: Served) => {
  if (method === "tools/list") return Json.object({ tools });
  if (method !== "server/discover") return undefined;
  return Json.object({ supportedVersions: Json.encode(Mcp.revisions), capabilities, instructions });
};

const acknowledge = ({ id, params }: JsonRpc.Request, { capabilities }: Served) => {
  const wanted = Json.members(params.get("notifications"));
  const canSubscribe = Json.isTrue(Json.at(capabilities, "resources", "subscribe"));
  const isOffered = (key: string) =>
    key === "resourceSubscriptions"
      ? canSubscribe
      : Mcp.lists.some((list) => key === `${list}ListChanged` && Json.at(capabilities, list));
  const notifications = Json.fromMembers([...wanted].filter(([key]) => isOffered(key)));
  return JsonRpc.notification(
    "notifications/subscriptions/acknowledged",
    Mcp.withMeta(JsonRpc.params({ notifications }), { [Mcp.Meta.subscriptionId]: id }),
  );
};

/** Undefined for a request that needs the service. */
export const answer = (
  request: JsonRpc.Request,
  stored = nothingStored,
  wantsCore = false,
): JsonRpc.Response | JsonRpc.Notification | undefined => {
  const { id, method, params } = request;
  const tools = wantsCore ? Json.array(coreOf(Json.elements(stored.tools))) : stored.tools;
  const served = { ...stored, tools };
  if (!Modern.isModern(params)) {
    const result = legacyResult(request, served);
    return result && { _tag: "Response", id, reply: JsonRpc.result(result) };
  }

  if (Json.string(Mcp.metaOf(params).get(Mcp.Meta.protocolVersion)) !== Mcp.modernRevision) {
    return undefined;
  }
  if (method === "subscriptions/listen") return acknowledge(request, served);
  const result = modernResult(method, served);
  const reply = result && Modern.fillIn(method, JsonRpc.result(result), served.serverInfo);
  return reply && { _tag: "Response", id, reply };
};
