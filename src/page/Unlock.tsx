import { useEffect, useRef } from "preact/hooks";
import { Copyable } from "./Parts.tsx";

interface UnlockProps {
  wasRejected: boolean;
  onUnlock: (token: string) => void;
}

/** The command works out the folder itself, because the service reveals no path without the token. */
const copyToken =
  'pbcopy < "${XCODE_MCP_BRIDGE_HOME:-$HOME/Library/Application Support/xcode-mcp-bridge}/token"';

export const Unlock = ({ wasRejected, onUnlock }: UnlockProps) => {
  const field = useRef<HTMLInputElement>(null);
  useEffect(() => field.current?.focus(), []);

  const submit = (event: Event) => {
    event.preventDefault();
    onUnlock(field.current?.value.trim() ?? "");
    field.current?.select();
  };

  return (
    <div class="card banner">
      <h1>This service needs its token</h1>
      <p>
        It is in the <code>token</code> file in the service's folder. On a Mac, this copies it:
      </p>
      <Copyable label="the command">{copyToken}</Copyable>
      <form class="unlock" onSubmit={submit}>
        <input
          ref={field}
          type="password"
          aria-label="Token"
          aria-invalid={wasRejected}
          placeholder="Token"
          autocomplete="off"
          pattern="\s*[!-~]+\s*"
          title="The token has no spaces or accents."
          required
        />
        <button class="primary">Unlock</button>
      </form>
      {wasRejected ? (
        <p class="tinted bad" role="alert">
          That is not the service's token.
        </p>
      ) : (
        <p>Only this tab keeps it, until you close it.</p>
      )}
    </div>
  );
};
