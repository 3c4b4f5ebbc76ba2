import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { useQuery } from "../api/query";
import { fieldName } from "../text/format";
import { t } from "../text/language";
import { Combobox } from "./combobox";

interface Props {
  label: string;
  field: string;
  first?: boolean;
  onPick(field: string): void;
  /** Follows a pick by Enter or a click, but not one by leaving the field. */
  onConfirm?(): void;
}

/** Chooses a field: a well-known one by its name, one seen in recent events, or any that is typed. */
export function FieldPicker({ label, field, first, onPick, onConfirm }: Props) {
  const [typed, setTyped] = useState<string>();
  const confirming = useRef(false);
  // A plain effect runs after the paint, and would wipe keys that come before it.
  useLayoutEffect(() => setTyped(undefined), [field]);
  const seen = useQuery<{ fields: string[] }>("fields", { filter: [], q: "" }).data?.fields ?? [];
  const fields = [...new Set([...Object.keys(t.fields), ...seen])];
  const suggestions = fields
    .map((value) => ({ value, name: fieldName(value), note: fieldName(value) === value ? "" : value }))
    .filter(({ value, name }) => `${name} ${value}`.toLowerCase().includes(typed?.toLowerCase() ?? ""));

  function take(value: string) {
    setTyped(undefined);
    onPick(value);
  }
  function confirm(value: string) {
    take(value);
    // If this moves the focus, leaving the field must not take the typed text instead.
    confirming.current = true;
    onConfirm?.();
    confirming.current = false;
  }
  function typedField() {
    const text = typed?.trim();
    const byName = fields.find((one) => fieldName(one).toLowerCase() === text?.toLowerCase());
    return !text ? field : fields.includes(text) ? text : (byName ?? text);
  }
  function leave() {
    // To switch windows is not to leave the field.
    if (typed !== undefined && !confirming.current && document.hasFocus()) take(typedField());
  }
  return (
    <div onFocusOut={leave}>
      <Combobox
        label={label}
        text={typed ?? fieldName(field)}
        suggestions={suggestions}
        first={first}
        onType={setTyped}
        onPick={confirm}
        onEnter={() => confirm(typedField())}
      />
    </div>
  );
}
