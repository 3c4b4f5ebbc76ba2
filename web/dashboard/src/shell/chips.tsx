import { useLayoutEffect, useState } from "preact/hooks";
import { Chip } from "../parts/chip";
import { Link } from "../parts/link";
import { useDashboard } from "../state/context";
import { parseFilter } from "../state/filters";
import { fieldName, valueName } from "../text/format";
import { t } from "../text/language";
import { FilterDialog } from "./filter-dialog";

/** A filter in words: its condition, and its values. One that cannot be read is shown as it was written. */
function describe(text: string): [string, string] {
  const filter = parseFilter(text);
  if (!filter) return ["", text];
  const { field, operator, values } = filter;
  const names = values.map((value) => (operator === "contains" ? value : valueName(field, value)));
  return [`${fieldName(field)} ${t.operators[operator]}`, names.join(", ")];
}

/** Shows everything that changes the numbers, each with a way to undo it. */
export function Chips() {
  const { state, go } = useDashboard();
  const { filters, rules, bots } = state;
  const [editing, setEditing] = useState<string>();
  useLayoutEffect(() => setEditing(undefined), [filters]); // a step back may remove the one being edited
  if (filters.length === 0 && rules.length === 0 && !bots) return null;
  return (
    <div class="chips">
      {filters.map((filter) => {
        const [condition, values] = describe(filter);
        return (
          <Chip
            key={filter}
            name={`${condition} ${values}`}
            onEdit={() => setEditing(filter)}
            onRemove={() => go({ filters: filters.filter((one) => one !== filter) })}
          >
            {condition} <b>{values}</b>
          </Chip>
        );
      })}
      {rules.map((rule) => (
        <Chip
          key={rule}
          name={`${t.pageRule} ${rule}`}
          onRemove={() => go({ rules: rules.filter((one) => one !== rule) })}
        >
          {t.pageRule} <b>{rule}</b>
        </Chip>
      ))}
      {bots && <Chip name={t.botsIncluded} onRemove={() => go({ bots: false })} />}
      {filters.length > 1 && <Link to={{ filters: [] }}>{t.clearFilters}</Link>}
      {editing !== undefined && <FilterDialog editing={editing} onClose={() => setEditing(undefined)} />}
    </div>
  );
}
