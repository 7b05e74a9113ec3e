/** Medians with their spread, as Markdown tables. */

export const median = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];

export const megabytes = (bytes) => bytes / 1e6;

const rounded = (value) => Number(value.toPrecision(3)).toLocaleString("en-US");

export const withSpread = (values) =>
  `${rounded(median(values))} (${rounded(Math.min(...values))}–${rounded(Math.max(...values))})`;

export function printTable(headings, rows) {
  const lines = [headings, headings.map(() => "---"), ...rows];
  console.log(`${lines.map((cells) => `| ${cells.join(" | ")} |`).join("\n")}\n`);
}
