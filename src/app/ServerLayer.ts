/** One server as a Layer: its source, the middleware around that, and the MCP server that clients see. */
import * as Effect from "effect/Effect";
import * as Layer from "effect/Layer";
import { layerConfig, type ServerSpec, type Source } from "../config/ServerSpec.ts";
import { Upstream } from "../contract/Upstream.ts";
import * as Calls from "../server/calls/Calls.ts";
import * as McpServer from "../server/McpServer.ts";
import { tagCursors } from "../tools/Cursors.ts";
import { downgrade } from "../tools/Downgrade.ts";
import { filter, hideTasks } from "../tools/Filter.ts";
import { serial } from "../tools/Turn.ts";
import * as Xcode from "../xcode/Xcode.ts";

/** The steps that any server needs. A call meets the last one first. */
const withMiddleware = Upstream.pipe(
  Effect.flatMap(serial),
  Effect.map(hideTasks),
  Effect.flatMap(filter),
  Effect.map(tagCursors),
  Effect.map(downgrade),
  Effect.flatMap(Calls.track),
);

/** A chunk of its own, so that a service with no wiki pays for neither its code nor its libraries. */
export const loadWiki = Effect.tryPromise(() => import("../wikijs/WikiUpstream.ts"));

/** A command may turn out to be mcpbridge, which its handshake shows. */
const sourceLayer = (source: Source) =>
  source.kind === "wikijs"
    ? Layer.unwrap(Effect.map(Effect.orDie(loadWiki), (wiki) => wiki.layer(source)))
    : Xcode.layer(source);

/** Serves the `Upstream` that it is provided with. */
export const layerServing = McpServer.layer.pipe(
  Layer.provide(Layer.effect(Upstream, withMiddleware)),
  Layer.provide(Calls.layer),
);

export const layer = (spec: ServerSpec) =>
  layerServing.pipe(
    Layer.provide(sourceLayer(spec.source)),
    Layer.provide(layerConfig(spec)),
    // Layers are shared by default, and no two servers may share one.
    Layer.fresh,
  );
