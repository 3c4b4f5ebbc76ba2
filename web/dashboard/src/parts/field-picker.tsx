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
}

/** Chooses a field: a well-known one by its name, one seen in recent events, or any that is typed. */
export function FieldPicker({ label, field, first, onPick }: Props) {
  const [typed, setTyped] = useState<string>();
  const picking = useRef(false);
  // A plain effect runs after the paint, and would wipe keys that come before it.
  useLayoutEffect(() => setTyped(undefined), [field]);
  const seen = useQuery<{ fields: string[] }>("fields", { filter: [], q: "" }).data?.fields ?? [];
  const fields = [...new Set([...Object.keys(t.fields), ...seen])];
  const suggestions = fields
    .map((value) => ({ value, name: fieldName(value), note: fieldName(value) === value ? "" : value }))
    .filter(({ value, name }) => `${name} ${value}`.toLowerCase().includes(typed?.toLowerCase() ?? ""));

  function pick(value: string) {
    setTyped(undefined);
    // If onPick moves the focus, leaving the field must not pick the typed text instead.
    picking.current = true;
    onPick(value);
    picking.current = false;
  }
  function takeTyped() {
    const text = typed?.trim();
    const byName = fields.find((one) => fieldName(one).toLowerCase() === text?.toLowerCase());
    pick(!text ? field : fields.includes(text) ? text : (byName ?? text));
  }
  return (
    <div onFocusOut={() => typed !== undefined && !picking.current && takeTyped()}>
      <Combobox
        label={label}
        text={typed ?? fieldName(field)}
        suggestions={suggestions}
        first={first}
        onType={setTyped}
        onPick={pick}
        onEnter={takeTyped}
      />
    </div>
  );
}
