import type { ComponentChildren } from "preact";
import type { Counts } from "../api/types";
import { count } from "../text/format";
import { t } from "../text/language";
import { Hint } from "./hint";
import { FilterLink } from "./link";

export interface Column<Row> {
  name: string;
  hint?: string;
  /** "optional" is a number that a phone has no room for. */
  kind?: "number" | "optional";
  cell(row: Row): ComponentChildren;
}

/** It follows the count that the rows are sorted by. */
export const visitorsColumn: Column<Counts> = {
  name: t.totals.visitors,
  cell: (row) => <span class="muted">{count(row.visitors)}</span>,
};

interface Props<Row> {
  rows: Row[];
  /** The first column, which says what the row is and has a bar behind it. */
  name: string;
  label(row: Row): string;
  note?(row: Row): string | undefined;
  size(row: Row): number;
  /** What a click on the row filters by. */
  filters(row: Row): string[];
  columns: Column<NoInfer<Row>>[];
}

export function BarTable<Row>({ rows, name, label, note, size, filters, columns }: Props<Row>) {
  const largest = Math.max(1, ...rows.map(size));
  return (
    <table class="bars">
      <thead>
        <tr>
          <th scope="col">{name}</th>
          {columns.map(({ name, hint, kind = "number" }) => (
            <th key={name} scope="col" class={kind}>
              {name}
              {hint && <Hint about={name} text={hint} />}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((row) => {
          const explanation = note?.(row);
          return (
            <tr key={filters(row).join("\n")}>
              <th scope="row">
                <div class="bar" style={{ "--share": `${(100 * size(row)) / largest}%` }}>
                  <FilterLink class="clip" title={label(row)} filters={filters(row)}>
                    {label(row)}
                  </FilterLink>
                  {explanation && <Hint about={label(row)} text={explanation} />}
                </div>
              </th>
              {columns.map(({ name, kind = "number", cell }) => (
                <td key={name} class={kind}>
                  {cell(row)}
                </td>
              ))}
            </tr>
          );
        })}
      </tbody>
    </table>
  );
}
