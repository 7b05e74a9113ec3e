/** A table whose rows open to their details. It is one stop for the Tab key, and the arrows move within it. */
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { Empty, Icon, Name } from "./Parts.tsx";

export interface Row {
  readonly key: string | number;
  readonly name: string;
  /** The cells that follow the name. */
  readonly cells: ComponentChildren;
  readonly details: () => ComponentChildren;
}

interface Props {
  class: string;
  rows: ReadonlyArray<Row>;
  /** Shown while there are no rows. */
  empty: string;
  /** The header's cells. */
  children: ReadonlyArray<ComponentChildren>;
  /** Keeps the rows as they are while one is open, so that it does not move away from its reader. */
  pauses?: boolean;
}

const steps: Record<string, number> = { ArrowUp: -1, ArrowDown: 1, Home: -Infinity, End: Infinity };

export const Table = (props: Props) => {
  const [open, setOpen] = useState<{ key: Row["key"]; rows: Props["rows"] }>();
  const [visited, setVisited] = useState<Row["key"]>();
  const body = useRef<HTMLTableSectionElement>(null);
  useLayoutEffect(() => {
    for (const part of [".details", '[aria-expanded="true"]']) {
      body.current?.querySelector(part)?.scrollIntoView({ block: "nearest" });
    }
  }, [open]);

  const rows = props.pauses && open ? open.rows : props.rows;
  if (rows.length === 0) return <Empty>{props.empty}</Empty>;
  const current = Math.max(
    0,
    rows.findIndex(({ key }) => key === visited),
  );

  const move = (event: KeyboardEvent, from: number) => {
    const step = steps[event.key];
    if (step === undefined) return;
    event.preventDefault();
    const to = Math.min(rows.length - 1, Math.max(0, from + step));
    body.current?.querySelectorAll<HTMLElement>(".opener")[to]?.focus();
  };

  const render = ({ key, name, cells, details }: Row, index: number) => {
    const isOpen = key === open?.key;
    return [
      <tr key={key} class="opens" onClick={() => setOpen(isOpen ? undefined : { key, rows })}>
        <th scope="row">
          <button
            class="opener"
            aria-expanded={isOpen}
            tabIndex={index === current ? 0 : -1}
            onFocus={() => setVisited(key)}
            onKeyDown={(event) => move(event, index)}
          >
            <Icon name="chevron" />
            <Name>{name}</Name>
          </button>
        </th>
        {cells}
      </tr>,
      isOpen && (
        <tr key="details" class="details">
          <td colSpan={props.children.length}>
            {details()}
            {props.pauses && <p class="note">The list is paused until you close this row.</p>}
          </td>
        </tr>
      ),
    ];
  };

  return (
    <div class="scroller">
      <table class={props.class}>
        <thead>
          <tr>{props.children}</tr>
        </thead>
        <tbody ref={body}>{rows.flatMap(render).filter(Boolean)}</tbody>
      </table>
    </div>
  );
};
