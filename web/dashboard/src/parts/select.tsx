interface Props<V extends string> {
  label: string;
  value: V;
  options: (readonly [value: V, name: string])[];
  onChange(value: V): void;
}

export function Select<V extends string>({ label, value, options, onChange }: Props<V>) {
  return (
    <select aria-label={label} value={value} onChange={(event) => onChange(event.currentTarget.value as V)}>
      {options.map(([option, name]) => (
        <option key={option} value={option}>
          {name}
        </option>
      ))}
    </select>
  );
}
