/** A server's tools, with a search. */
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { ServerStatus } from "../contract/Status.ts";
import { Name, Section } from "./Parts.tsx";
import { type Row, Table } from "./Table.tsx";

/** `/` moves the focus to the field. */
const useSearchKey = () => {
  const field = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => {
    const onKey = (event: KeyboardEvent) => {
      if (event.key !== "/" || event.target === field.current) return;
      event.preventDefault();
      field.current?.focus();
    };
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, []);
  return field;
};

const matching = (tools: ServerStatus["tools"], query: string) => {
  const words = query.toLowerCase().split(/\s+/);
  return tools.filter(({ name, description }) => {
    const text = `${name} ${description}`.toLowerCase();
    return words.every((word) => text.includes(word));
  });
};

const rowOf = ({ name, description }: ServerStatus["tools"][number]): Row => ({
  key: name,
  name,
  cells: (
    <td class="note">
      <Name>{description.slice(0, 200)}</Name>
    </td>
  ),
  details: () => (
    <p>
      <strong>{name}</strong> {description}
    </p>
  ),
});

export const Tools = ({ tools }: Pick<ServerStatus, "tools">) => {
  const [query, setQuery] = useState("");
  const field = useSearchKey();

  const rows = useMemo(() => matching(tools, query).map(rowOf), [tools, query]);

  const search = (
    <input
      ref={field}
      type="search"
      aria-label="Search tools"
      aria-keyshortcuts="/"
      placeholder="Search"
      value={query}
      onInput={(event) => setQuery(event.currentTarget.value)}
    />
  );
  const count = rows.length < tools.length ? `${rows.length} of ${tools.length}` : tools.length;
  const empty =
    tools.length === 0 ? "The server has listed no tools." : `No tool matches “${query}”.`;

  return (
    <Section title="Tools" note={count} tools={search}>
      <Table class="tools" rows={rows} empty={empty}>
        <th>Name</th>
        <th>Description</th>
      </Table>
    </Section>
  );
};
