import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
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
  /** Makes the heading a button that sorts the rows by this, largest first. */
  order?(row: Row): number;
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
  /** The length of the bar, given the name of the column that the rows are sorted by. */
  size(row: Row, sortedBy?: string): number;
  /** What a click on the row filters by. */
  filters(row: Row): string[];
  columns: Column<NoInfer<Row>>[];
}

export function BarTable<Row>({ rows, name, label, note, size, filters, columns }: Props<Row>) {
  const [sortedBy, setSortedBy] = useState(columns[0]?.name);
  const largest = Math.max(...rows.map((row) => size(row, sortedBy))) || 1;
  const order = columns.find((column) => column.name === sortedBy)?.order;
  const sorted = order ? rows.toSorted((a, b) => order(b) - order(a)) : rows;
  return (
    <table class="bars">
      <thead>
        <tr>
          <th scope="col">{name}</th>
          {columns.map(({ name, hint, kind = "number", order }) => (
            <th key={name} scope="col" class={kind} aria-sort={order && name === sortedBy ? "descending" : undefined}>
              {order ? (
                <button type="button" class="sort" title={t.sortBy(name)} onClick={() => setSortedBy(name)}>
                  {name}
                </button>
              ) : (
                name
              )}
              {hint && <Hint about={name} text={hint} />}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {sorted.map((row) => {
          const explanation = note?.(row);
          return (
            <tr key={filters(row).join("\n")}>
              <th scope="row">
                <div class="bar" style={{ "--share": `${(100 * size(row, sortedBy)) / largest}%` }}>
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
