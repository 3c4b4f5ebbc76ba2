import type { ComponentChildren } from "preact";
import { t } from "../text/language";
import { IconButton } from "./icon";

interface Props {
  name: string;
  /** Shown in place of the name. */
  children?: ComponentChildren;
  onEdit?(): void;
  onRemove(): void;
}

export function Chip({ name, children = name, onEdit, onRemove }: Props) {
  return (
    <span class="chip" title={name}>
      {onEdit ? (
        <button type="button" class="clip" onClick={onEdit}>
          {children}
        </button>
      ) : (
        <span class="clip">{children}</span>
      )}
      <IconButton icon="close" label={t.remove(name)} onClick={onRemove} />
    </span>
  );
}
