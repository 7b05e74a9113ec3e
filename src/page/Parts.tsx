/** The components that the sections share. */
import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Commands, ServerStatus } from "../contract/Status.ts";
import type { Tone } from "./Wording.ts";

/** What the sections about one server are given. */
export interface ServerProps {
  server: ServerStatus;
  now: number;
  commands: Commands | undefined;
  showToast: (message: string) => void;
}

interface Parent {
  children: ComponentChildren;
}

export const Section = (props: Parent & { title: string; note?: ComponentChildren }) => (
  <section aria-label={props.title} tabIndex={-1}>
    <header>
      <h2>{props.title}</h2>
      <span class="note">{props.note}</span>
    </header>
    <div class="card">{props.children}</div>
  </section>
);

export const Empty = ({ children }: Parent) => <p class="empty">{children}</p>;

type Texts = ReadonlyArray<string | false | undefined>;

/** The first stands out. Each may come from a client or a server, and so run in either direction. */
const Lines = (props: { class: string; of: Texts }) => (
  <div class={props.class}>
    {props.of.filter(Boolean).map((text, index) => (
      <p class={index > 0 ? "note" : undefined}>
        <bdi>{text}</bdi>
      </p>
    ))}
  </div>
);

interface RowProps extends Parent {
  tone: Tone;
  what: Texts;
  about: Texts;
  figure: Texts;
  action?: ComponentChildren;
}

/** An agent or a call. Its children say what it is doing, or how it ended. */
export const Row = ({ tone, what, about, children, figure, action }: RowProps) => (
  <li class={`row ${tone}`}>
    {tone === "attention" ? <Icon name="clock" /> : <ToneIcon tone={tone} />}
    <Lines class="what" of={what} />
    <Lines class="about" of={about} />
    <div class="doing">{children}</div>
    <Lines class="figure" of={figure} />
    {action}
  </li>
);

/** Rows that take one line until they are opened. */
export const Folded = ({ summary, children }: Parent & { summary: string }) => (
  <li class="folded">
    <details>
      <summary>{summary}</summary>
      <ul>{children}</ul>
    </details>
  </li>
);

/** A message of the service's, in which commands stand between backticks. */
export const Prose = ({ server, children }: { server?: ServerStatus; children: string }) => (
  <>
    {children
      .split(/`([^`]+)`/)
      .map((part, index) => (index % 2 ? <code>{commandForPage(part, server)}</code> : part))}
  </>
);

export const Copyable = ({ label, children }: { label: string; children: string }) => {
  const [copied, setCopied] = useState<string>();
  const text = useRef<HTMLPreElement>(null);

  // Without a clipboard, as over plain HTTP from another machine, the text is left selected.
  const copy = async () => {
    try {
      await navigator.clipboard.writeText(children);
      setCopied(children);
    } catch {
      if (text.current !== null) getSelection()?.selectAllChildren(text.current);
    }
  };

  return (
    <div class="copyable">
      <pre ref={text}>{children}</pre>
      <button aria-label={`Copy ${label}`} onClick={copy} onBlur={() => setCopied(undefined)}>
        {copied === children ? "Copied" : "Copy"}
      </button>
    </div>
  );
};

const iconPaths = {
  check: "M4 8.5l2.8 2.8L12 5.2",
  cross: "M5 5l6 6M11 5l-6 6",
  dash: "M4.5 8h7",
  alert: "M8 3.8v5M8 12v.01",
  spinner: "M8 2.5A5.5 5.5 0 1 1 2.5 8",
  clock: "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2M8 5v3l2 1.3",
};

const Icon = ({ name }: { name: keyof typeof iconPaths }) => (
  <svg class={`icon ${name}`} viewBox="0 0 16 16" aria-hidden="true">
    <path d={iconPaths[name]} />
  </svg>
);

const byTone = {
  good: "check",
  busy: "spinner",
  attention: "alert",
  bad: "cross",
  quiet: "dash",
} as const;

/** Each tone has its own shape, so that colour is not the only cue. */
export const ToneIcon = ({ tone }: { tone: Tone }) => <Icon name={byTone[tone]} />;

/** The commands that take `--port`, each with what goes before a server's name, if it takes one. */
const serverWords = new Map([
  ["call", ["--server"]],
  ["connect", ["--server"]],
  ["reconnect", []],
  ["doctor", undefined],
]);

/** Adds the port and the server that the page shows to one of our commands. Any other text comes back as it is. */
export const commandForPage = (
  command: string,
  server?: ServerStatus,
  ownProgram = "xcode-mcp-bridge",
): string => {
  const [program, name = "", ...rest] = command.split(" ");
  if (program !== "xcode-mcp-bridge" || !serverWords.has(name)) return command;
  const words = serverWords.get(name);
  const naming = words && server && !server.isDefault ? [...words, server.name] : [];
  return [ownProgram, name, ...rest, ...naming, "--port", location.port || "80"].join(" ");
};

interface ConfirmProps extends Parent {
  title: string;
  /** Undefined once there is nothing left to confirm. */
  action: { label: string; run: () => void } | undefined;
  onClose: () => void;
}

/** A modal dialog. "Not now" comes first and so has the focus: a stray Enter confirms nothing. */
export const Confirm = ({ title, action, onClose, children }: ConfirmProps) => {
  const dialog = useRef<HTMLDialogElement>(null);
  const wayOut = useRef<HTMLButtonElement>(null);
  const titleId = useId();
  useLayoutEffect(() => dialog.current?.showModal(), []);
  useLayoutEffect(() => wayOut.current?.focus(), [action === undefined]);

  const close = () => {
    // The browser gives the focus back to the opening button, but that goes when its call ends.
    if (dialog.current?.returnValue === "confirmed" || action === undefined) {
      dialog.current?.closest("section")?.focus();
    }
    onClose();
  };

  return (
    <dialog ref={dialog} aria-labelledby={titleId} onClose={close}>
      <h2 id={titleId}>{title}</h2>
      {children}
      <form method="dialog" class="buttons">
        <button ref={wayOut}>{action ? "Not now" : "Close"}</button>
        {action && (
          <button class="primary" value="confirmed" onClick={action.run}>
            {action.label}
          </button>
        )}
      </form>
    </dialog>
  );
};
