/** What both transports read from a request: its body, and the client that its headers describe. */
import * as Effect from "effect/Effect";
import * as Result from "effect/Result";
import type { Transport } from "../../contract/Status.ts";
import * as Limits from "../../protocol/Limits.ts";
import * as Mcp from "../../protocol/Mcp.ts";
import * as Payload from "../../protocol/Payload.ts";
import { invalidMessage, ProtocolError } from "../../protocol/ProtocolError.ts";
import type { Profile } from "../../server/session/Client.ts";
import { queryParameter, type Request } from "../Http.ts";
import { fromProtocol, HttpError } from "../HttpError.ts";

/** `curl -d` labels any body as a form. A browser's real form is never valid JSON. */
const acceptedType = /^\s*application\/(json|x-www-form-urlencoded)\s*(;|$)/i;

const tooLarge = () => fromProtocol(new ProtocolError({ _tag: "TooLarge" }));

const parse = (bytes: Buffer) => {
  const parsed = Payload.parse(bytes);
  if (Result.isFailure(parsed)) return Effect.fail(fromProtocol(parsed.failure));
  const payload = parsed.success;
  return payload._tag === "Invalid"
    ? Effect.fail(fromProtocol(invalidMessage(payload), payload.id))
    : Effect.succeed(payload);
};

export const readBody = (request: Request): Effect.Effect<Payload.Payload, HttpError> => {
  const { "content-type": type, "content-length": length } = request.headers;
  if (Number(length) > Limits.requestBytes) return Effect.fail(tooLarge());
  if (type !== undefined && !acceptedType.test(type)) {
    return Effect.fail(new HttpError({ _tag: "NotJson" }));
  }

  // Answer `Expect: 100-continue` only after the checks, so that a refused body is never sent.
  if (request.headers.expect !== undefined) request.outgoing.writeContinue();

  // Effect's own `arrayBuffer` would add a tenth to a call's CPU. A client that hangs up interrupts this.
  return Effect.callback((resume) => {
    const chunks: Array<Buffer> = [];
    let size = 0;
    const onData = (chunk: Buffer) => {
      size += chunk.length;
      if (size <= Limits.requestBytes) return void chunks.push(chunk);
      request.incoming.off("data", onData).off("end", onEnd);
      resume(Effect.fail(tooLarge()));
    };
    const onEnd = () => resume(parse(Buffer.concat(chunks.splice(0))));
    request.incoming.on("data", onData).on("end", onEnd);
  });
};

export const legacyRevisionOf = ({ headers }: Request): Mcp.LegacyRevision | undefined => {
  const revision = headers["mcp-protocol-version"];
  return Mcp.isLegacyRevision(revision) ? revision : undefined;
};

/** The specification's defaults. A stdio client that sends no handshake must be modern. */
const assumedRevisions: Record<Transport, Mcp.Revision> = {
  http: "2025-03-26",
  sse: "2024-11-05",
  stdio: Mcp.modernRevision,
};

export const isFromCommand = ({ headers }: Request): boolean =>
  /^(curl|wget|httpie|xh)\b|^xcode-mcp-bridge call/i.test(headers["user-agent"] ?? "");

const adapterOf = (request: Request): Profile["adapter"] => {
  const id = queryParameter(request, "adapter");
  return id === undefined ? undefined : { id, folder: queryParameter(request, "folder") };
};

export const profileOf = (request: Request, transport: Transport): Profile => ({
  transport,
  name: request.headers["user-agent"] ?? "unnamed client",
  revision: legacyRevisionOf(request) ?? assumedRevisions[transport],
  process: request.process,
  isCommand: isFromCommand(request),
  wantsCore: queryParameter(request, "tools") === "core" || undefined,
  adapter: transport === "stdio" ? adapterOf(request) : undefined,
});
