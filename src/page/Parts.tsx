/** The components that the sections share. */
import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { ServerStatus, Status } from "../contract/Status.ts";
import type { Tone } from "./Wording.ts";

/** What the sections about one server are given. */
export interface ServerProps {
  status: Status;
  server: ServerStatus;
  now: number;
  showToast: (message: string) => void;
}

interface Parent {
  children: ComponentChildren;
}

export const Section = (
  props: Parent & { title: string; note?: ComponentChildren; tools?: ComponentChildren },
) => (
  <section aria-label={props.title}>
    <header>
      <h2>{props.title}</h2>
      <span class="note">{props.note}</span>
      {props.tools}
    </header>
    <div class="card">{props.children}</div>
  </section>
);

export const Empty = ({ children }: Parent) => <p class="empty">{children}</p>;

/** A list of names and values. A name with no value is left out. */
export const Facts = ({ of }: { of: Record<string, string | number | undefined> }) => (
  <dl>
    {Object.entries(of).map(
      ([name, value]) =>
        value !== undefined && (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ),
    )}
  </dl>
);

/** Text from a client or a server, which may be of any length or direction. */
export const Name = ({ children }: { children: string }) => (
  <bdi class="name" title={children}>
    {children}
  </bdi>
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
  chevron: "M6.5 4.5L10 8l-3.5 3.5",
  lock: "M4 7.5h8V13H4zM5.5 7.5V5.5a2.5 2.5 0 0 1 5 0v2",
};

export const Icon = ({ name }: { name: keyof typeof iconPaths }) => (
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
  ["start", undefined],
]);

/** Adds the port and the server that the page shows to one of our commands. Any other text comes back as it is. */
export const commandForPage = (command: string, server?: ServerStatus): string => {
  const [program, name = ""] = command.split(" ");
  if (program !== "xcode-mcp-bridge" || !serverWords.has(name)) return command;
  const words = serverWords.get(name);
  const naming = words && server && !server.isDefault ? [...words, server.name] : [];
  return [command, ...naming, "--port", location.port || "80"].join(" ");
};

interface SheetProps {
  /** The text of the button that opens it. */
  opener: string;
  /** For a screen reader, where several buttons have the same text. */
  openerLabel?: string;
  title: string;
  /** A click on any of these closes the dialog. */
  buttons: ComponentChildren;
  children: ComponentChildren;
}

/** A button that opens a modal dialog. */
export const Sheet = ({ opener, openerLabel, title, buttons, children }: SheetProps) => {
  const [isOpen, setOpen] = useState(false);
  const dialog = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  useLayoutEffect(() => dialog.current?.showModal(), [isOpen]);

  return (
    <>
      <button aria-label={openerLabel} onClick={() => setOpen(true)}>
        {opener}
      </button>
      {isOpen && (
        <dialog ref={dialog} aria-labelledby={titleId} onClose={() => setOpen(false)}>
          <h2 id={titleId}>{title}</h2>
          {children}
          <form method="dialog" class="buttons">
            {buttons}
          </form>
        </dialog>
      )}
    </>
  );
};

/** "Not now" comes first and so has the focus: a stray Enter confirms nothing. */
export const Confirm = ({
  action,
  onConfirm,
  ...sheet
}: Omit<SheetProps, "buttons"> & { action: string; onConfirm: () => void }) => (
  <Sheet
    {...sheet}
    buttons={
      <>
        <button>Not now</button>
        <button class="primary" onClick={onConfirm}>
          {action}
        </button>
      </>
    }
  />
);
