// Filters are kept as the API spells them, FIELD:OPERATOR:VALUE, so a dashboard address can be pasted into a query.

export const operators = ["is", "not", "contains", "any", "none"] as const;
export type Operator = (typeof operators)[number];

export interface Filter {
  field: string;
  operator: Operator;
  /** An empty value stands for a missing field. */
  values: string[];
}

export const takesList = (operator: Operator) => operator === "any" || operator === "none";

export function formatFilter({ field, operator, values }: Filter): string {
  const value = takesList(operator) ? values.map((one) => one.replace(/[\\|]/g, "\\$&")).join("|") : values[0];
  return `${field}:${operator}:${value ?? ""}`;
}

export function parseFilter(text: string): Filter | undefined {
  const [, field, word, value = ""] = /^(.+?):(is|not|contains|any|none):(.*)$/s.exec(text) ?? [];
  const operator = operators.find((one) => one === word);
  if (!field || !operator) return undefined;
  return { field, operator, values: takesList(operator) ? splitAlternatives(value) : [value] };
}

function splitAlternatives(text: string): string[] {
  const values = [""];
  for (const [piece, escaped] of text.matchAll(/\\([\\|])|./gs)) {
    if (piece === "|") values.push("");
    else values[values.length - 1] += escaped ?? piece;
  }
  return values;
}

export const is = (field: string, value: string) => formatFilter({ field, operator: "is", values: [value] });
export const isNot = (field: string, value: string) => formatFilter({ field, operator: "not", values: [value] });

/** Adds filters. An "is" takes the place of an earlier "is" on its field, since both would seldom hold. */
export function withFilters(filters: string[], ...added: string[]): string[] {
  const pinned = (text: string) => {
    const filter = parseFilter(text);
    return filter?.operator === "is" ? filter.field : undefined;
  };
  const replaced = added.map(pinned).filter(Boolean);
  return [...new Set([...filters.filter((text) => !replaced.includes(pinned(text))), ...added])];
}

/** The value that an "is" filter holds a field to. */
export function pinnedValue(filters: string[], field: string): string | undefined {
  return filters.map(parseFilter).find((filter) => filter?.field === field && filter.operator === "is")?.values[0];
}
