import { useEffect, useId, useState } from "preact/hooks";

export interface Suggestion {
  value: string;
  name: string;
  note?: string;
}

interface Props {
  label: string;
  text: string;
  suggestions: Suggestion[];
  /** Takes the focus when its dialog opens. */
  first?: boolean;
  onType(text: string): void;
  onPick(value: string): void;
  /** Takes Enter, which otherwise submits the form. */
  onEnter?(): void;
}

/** A text field with suggestions, which takes any other text too. */
export function Combobox({ label, text, suggestions, first, onType, onPick, onEnter }: Props) {
  const id = useId();
  const [open, setOpen] = useState(false);
  const [activeValue, setActiveValue] = useState<string>();
  const shown = open ? suggestions : [];
  const active = shown.findIndex(({ value }) => value === activeValue);
  useEffect(() => {
    document.getElementById(`${id}-${active}`)?.scrollIntoView({ block: "nearest" });
  }, [id, active]);

  function close() {
    setOpen(false);
    setActiveValue(undefined);
  }
  function pick(value: string) {
    close();
    onPick(value);
  }
  function onKeyDown(event: KeyboardEvent) {
    if (event.isComposing) return; // the keys belong to the input method
    if (event.key === "ArrowDown" || event.key === "ArrowUp") {
      setOpen(true);
      const next = event.key === "ArrowDown" ? (active + 1) % suggestions.length : Math.max(active, 0) - 1;
      setActiveValue(suggestions.at(next)?.value);
    } else if (event.key === "Enter" && activeValue !== undefined && active >= 0) {
      pick(activeValue);
    } else if (event.key === "Enter" && onEnter) {
      close();
      onEnter();
    } else if (event.key === "Escape" && shown.length > 0) {
      close();
    } else {
      return;
    }
    event.preventDefault();
  }

  return (
    <div class="combobox">
      <input
        type="text"
        role="combobox"
        aria-label={label}
        aria-autocomplete="list"
        aria-controls={id}
        aria-expanded={shown.length > 0}
        aria-activedescendant={active >= 0 ? `${id}-${active}` : undefined}
        autocomplete="off"
        autocapitalize="off"
        spellcheck={false}
        data-focus={first || undefined}
        value={text}
        onInput={(event) => {
          setOpen(true);
          setActiveValue(undefined);
          onType(event.currentTarget.value);
        }}
        onFocus={(event) => {
          setOpen(true);
          event.currentTarget.select();
        }}
        onClick={() => setOpen(true)}
        onBlur={close}
        onKeyDown={onKeyDown}
      />
      {/* A press on the list must not take the focus, which would close it. */}
      <div
        id={id}
        role="listbox"
        tabIndex={-1}
        hidden={shown.length === 0}
        onMouseDown={(event) => event.preventDefault()}
      >
        {shown.map(({ value, name, note }, i) => (
          // biome-ignore lint/a11y/useKeyWithClickEvents: the keys go to the text field, which keeps the focus
          <div
            key={value}
            id={`${id}-${i}`}
            role="option"
            tabIndex={-1}
            aria-selected={i === active}
            onClick={() => pick(value)}
          >
            <span class="clip">{name}</span>
            <small class="clip">{note}</small>
          </div>
        ))}
      </div>
    </div>
  );
}
