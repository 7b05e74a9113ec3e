/** 2026-07-28 repeats parts of a request in its headers, and the two must agree. */
import * as Result from "effect/Result";
import type { Tools } from "../../contract/Upstream.ts";
import * as Json from "../../protocol/Json.ts";
import * as JsonRpc from "../../protocol/JsonRpc.ts";
import * as Mcp from "../../protocol/Mcp.ts";
import * as Modern from "../../protocol/Modern.ts";
import * as Payload from "../../protocol/Payload.ts";
import { ProtocolError } from "../../protocol/ProtocolError.ts";
import type { Request } from "../Http.ts";

type Headers = Request["headers"];

const nameKeys = new Map([
  ["tools/call", "name"],
  ["prompts/get", "name"],
  ["resources/read", "uri"],
]);

const mismatch = (header: string) => new ProtocolError({ _tag: "HeaderMismatch", header });

const unsupported = (requested: string) =>
  new ProtocolError({ _tag: "UnsupportedVersion", requested });

/** Undefined when the value claims to be Base64 and is not. */
const decodeValue = (value: string | undefined): string | undefined => {
  const encoded = /^=\?base64\?(.*)\?=$/.exec(value ?? "")?.[1];
  if (encoded === undefined) return value;
  const bytes = Buffer.from(encoded, "base64");
  return bytes.toString("base64") === encoded ? bytes.toString() : undefined;
};

const agrees = (header: string | undefined, argument: Json.Json | undefined): boolean => {
  if (argument === undefined || argument === JsonRpc.nullId) return header === undefined;
  const value = decodeValue(header);
  if (Json.isNumber(argument)) return Boolean(value) && Number(value) === Number(argument);
  return value === (Json.string(argument) ?? argument);
};

/** The first `Mcp-Param-*` header that does not match the argument that the schema ties it to. */
const wrongParameter = (
  headers: Headers,
  schema: Json.Json | undefined,
  args: Json.Json | undefined,
): string | undefined => {
  const given = Json.members(args);
  for (const [key, property] of Json.members(Json.at(schema, "properties"))) {
    const name = Json.string(Json.at(property, "x-mcp-header"));
    const header = `Mcp-Param-${name}`;
    if (name !== undefined && !agrees(headers[header.toLowerCase()], given.get(key))) return header;
    const nested = wrongParameter(headers, property, given.get(key));
    if (nested !== undefined) return nested;
  }
  return undefined;
};

/** Whether a payload is to be judged by the rules of 2026-07-28. */
export const isModern = (headers: Headers, payload: Payload.Payload): boolean => {
  if (Payload.requestsOf(payload).some(({ params }) => Modern.isModern(params))) return true;
  // Some clients put the revision that they are about to propose on `initialize` itself.
  if (payload._tag === "Request" && payload.method === "initialize") return false;
  const revision = headers["mcp-protocol-version"];
  return revision !== undefined && !Mcp.isLegacyRevision(revision);
};

/** The fault, when the header names a revision of neither era. */
export const checkRevision = (headers: Headers): ProtocolError | undefined => {
  const revision = headers["mcp-protocol-version"] ?? Mcp.modernRevision;
  return revision === Mcp.modernRevision || Mcp.isLegacyRevision(revision)
    ? undefined
    : unsupported(revision);
};

/** The first fault: in the envelope, then the revision, then the headers. */
export const check = (
  headers: Headers,
  { method, params }: JsonRpc.Request,
  tools: Tools,
): ProtocolError | undefined => {
  const unknownRevision = checkRevision(headers);
  if (unknownRevision !== undefined && !Modern.isModern(params)) return unknownRevision;

  const revision = headers["mcp-protocol-version"];
  const envelope = Modern.readEnvelope(params);
  if (Result.isFailure(envelope)) return envelope.failure;
  if (revision !== envelope.success.revision) return mismatch("MCP-Protocol-Version");
  if (revision !== Mcp.modernRevision) return unsupported(revision);
  if (headers["mcp-method"] !== method) return mismatch("Mcp-Method");

  const name = Json.string(params.get(nameKeys.get(method) ?? ""));
  if (name === undefined) return undefined;
  if (decodeValue(headers["mcp-name"]) !== name) return mismatch("Mcp-Name");

  const tool = method === "tools/call" ? tools.get(name) : undefined;
  if (!tool?.includes("x-mcp-header")) return undefined;
  const wrong = wrongParameter(headers, Json.at(tool, "inputSchema"), params.get("arguments"));
  return wrong === undefined ? undefined : mismatch(wrong);
};

const statuses = new Map<number | undefined, number>([
  [JsonRpc.Code.methodNotFound, 404],
  [JsonRpc.Code.missingCapability, 400],
]);

export const statusOf = (response: Json.Json): number => {
  // A search is far cheaper than a walk over a large result, and nearly always settles it.
  const code = response.includes('"error"') ? Json.at(response, "error", "code") : undefined;
  return statuses.get(Json.number(code)) ?? 200;
};
