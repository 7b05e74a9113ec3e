/** An Xcode 26 whose every reply a test writes, for what the simulator has no reason to do. */
import { greeting, text, tool } from "../stdio/support/processes.ts";
import { serveScript } from "../stdio/support/serve.ts";

export const windows = (paths: Record<string, string>) => ({
  message: Object.entries(paths)
    .map(([tab, path]) => `* tabIdentifier: ${tab}, workspacePath: ${path}\n`)
    .join(""),
});

const takesTab = {
  inputSchema: { type: "object", properties: { tabIdentifier: {} }, additionalProperties: true },
};

function toResult(answer?: object | string) {
  if (typeof answer === "string") return { ...text(answer), isError: true };
  return answer && { ...text(JSON.stringify(answer)), structuredContent: answer };
}

/** Each tool gets its arguments, and gives its content, the text of an error, or nothing to stay silent. */
export const serveScriptedXcode = (tools: Record<string, (args) => object | string | undefined>) =>
  serveScript({
    initialize: () => greeting("xcode-tools"),
    "tools/list": () => ({
      tools: Object.keys(tools).map((name) =>
        tool(name, name === "XcodeListWindows" ? {} : takesTab),
      ),
    }),
    "tools/call": ({ params }) => toResult(tools[params.name]?.(params.arguments)),
  });
