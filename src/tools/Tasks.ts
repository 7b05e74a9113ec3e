/** Keeps MCP's tasks out of use, because `tasks/list` would show each client's work to all the others. */
import { mapTools, type Upstream } from "../contract/Upstream.ts";
import * as Json from "../protocol/Json.ts";

const needsTasks = (definition: Json.Json) =>
  Json.string(Json.at(definition, "execution", "taskSupport")) === "required";

export const hideTasks = (next: Upstream): Upstream => {
  const withoutTasks = mapTools((definition) => (needsTasks(definition) ? undefined : definition));
  return {
    ...next,
    tools: () => withoutTasks(next.tools()),
    request: (call) =>
      call.tool !== undefined && call.params.has("task")
        ? next.request({ ...call, params: Json.assign(call.params, { task: undefined }) })
        : next.request(call),
  };
};
