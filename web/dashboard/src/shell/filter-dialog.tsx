import { useEffect, useRef, useState } from "preact/hooks";
import { useQuery } from "../api/query";
import type { Values } from "../api/types";
import { Chip } from "../parts/chip";
import { Combobox } from "../parts/combobox";
import { FormDialog } from "../parts/dialog";
import { FieldPicker } from "../parts/field-picker";
import { Select } from "../parts/select";
import { useDashboard } from "../state/context";
import { formatFilter, type Operator, operators, parseFilter, takesList, withFilters } from "../state/filters";
import type { View } from "../state/state";
import { count, valueName } from "../text/format";
import { t } from "../text/language";

/** Suggestions come from the events that the view shows. */
const scopes: Partial<Record<View, string>> = {
  overview: "pageviews",
  performance: "beacons",
  errors: "errors",
  events: "events",
};

/** Follows a value once it has stopped changing, so that typing does not run a query for each key. */
function useSettled(value: string): string {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), 150);
    return () => clearTimeout(timer);
  }, [value]);
  return settled;
}

export function FilterDialog({ editing, onClose }: { editing?: string; onClose(): void }) {
  const { state, go } = useDashboard();
  const initial = parseFilter(editing ?? "") ?? { field: "page", operator: "is", values: [""] };
  const [field, setField] = useState(initial.field);
  const [operator, setOperator] = useState(initial.operator);
  const [listed, setListed] = useState(takesList(initial.operator) ? initial.values : []);
  const [text, setText] = useState(takesList(initial.operator) ? "" : (initial.values[0] ?? ""));
  const valueBox = useRef<HTMLDivElement>(null);
  const isList = takesList(operator);
  const values = isList ? [...new Set(text ? [...listed, text] : listed)] : [text];
  const others = state.filters.filter((filter) => filter !== editing);

  const known = useQuery<Values>("values", {
    field,
    contains: useSettled(text),
    scope: scopes[state.view] ?? state.scope,
    filter: others.filter((filter) => parseFilter(filter)?.field !== field),
    limit: 30,
  });
  const suggestions = (known.stale ? [] : (known.data?.values ?? []))
    .filter(({ value }) => !listed.includes(value))
    .map((row) => ({ value: row.value, name: valueName(field, row.value), note: count(row.count) }));

  function chooseField(chosen: string) {
    if (chosen === field) return;
    setField(chosen);
    setListed([]);
    setText("");
  }
  function chooseOperator(chosen: Operator) {
    setOperator(chosen);
    setListed(takesList(chosen) ? values.filter(Boolean) : []);
    setText(takesList(chosen) ? "" : (values[0] ?? ""));
  }
  function addValue(value: string) {
    setListed([...new Set([...listed, value])]);
    setText("");
  }
  return (
    <FormDialog
      title={editing ? t.editFilter : t.filter}
      incomplete={values.length === 0 || (operator === "contains" && !text)}
      onApply={() => go({ filters: withFilters(others, formatFilter({ field, operator, values })) })}
      onClose={onClose}
    >
      <div class="pair">
        <div class="labelled">
          {t.field}
          <FieldPicker
            label={t.field}
            field={field}
            first={!editing}
            onPick={chooseField}
            onConfirm={() => valueBox.current?.querySelector("input")?.focus()}
          />
        </div>
        <div class="labelled">
          {t.condition}
          <Select
            label={t.condition}
            value={operator}
            options={operators.map((one) => [one, t.operators[one]])}
            onChange={chooseOperator}
          />
        </div>
      </div>
      <div class="labelled suggesting" ref={valueBox}>
        {t.value}
        {listed.length > 0 && (
          <div class="chips">
            {listed.map((value) => (
              <Chip
                key={value}
                name={valueName(field, value)}
                onRemove={() => setListed(listed.filter((one) => one !== value))}
              />
            ))}
          </div>
        )}
        <Combobox
          label={t.value}
          text={text}
          suggestions={suggestions}
          first={Boolean(editing)}
          onType={setText}
          onPick={isList ? addValue : setText}
          onEnter={isList && text ? () => addValue(text) : undefined}
        />
        <small>{known.error?.message ?? t.operatorHelp[operator]}</small>
      </div>
    </FormDialog>
  );
}
