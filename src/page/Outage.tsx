import { ToneIcon } from "./Icon.tsx";
import { Prose } from "./Parts.tsx";

const advice =
  "This page reconnects by itself. If it does not, run `xcode-mcp-bridge start`, or `xcode-mcp-bridge doctor` to learn why.";

export const Outage = ({ refusal }: { refusal?: string }) => (
  <div class="card summary bad" role="alert">
    <div class="headline">
      <span class="emblem">
        <ToneIcon tone="bad" />
      </span>
      <div>
        <h1>{refusal ? "The service turned this page away" : "The service is not answering"}</h1>
        <p>
          <Prose>{refusal ?? advice}</Prose>
        </p>
      </div>
    </div>
  </div>
);
