import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { t } from "../text/language";
import { IconButton } from "./icon";

interface Props {
  title: string;
  onClose(): void;
  children: ComponentChildren;
}

/** A modal that is open for as long as it is rendered. The browser traps the focus, and Escape closes it. */
export function Dialog({ title, onClose, children }: Props) {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    element?.querySelector<HTMLElement>("[data-focus]")?.focus();
    return () => element?.close(); // which gives the focus back
  }, []);
  function closeIfOutside({ target, clientX: x, clientY: y }: MouseEvent) {
    if (!dialog.current || target !== dialog.current) return;
    // A press on its own scroll bar has the same target as one on the backdrop.
    const { left, right, top, bottom } = dialog.current.getBoundingClientRect();
    if (x < left || x > right || y < top || y > bottom) onClose();
  }
  return (
    <dialog
      ref={dialog}
      aria-label={title}
      onCancel={onClose}
      // The browser tells of a closing later, even once this dialog is gone and another is open.
      onClose={() => dialog.current && onClose()}
      onMouseDown={closeIfOutside}
    >
      <div class="dialog">
        <header>
          <h2>{title}</h2>
          <IconButton icon="close" label={t.close} onClick={onClose} />
        </header>
        {children}
      </div>
    </dialog>
  );
}

/** A dialog around a form. It cannot be applied while it has a problem or is incomplete. */
export function FormDialog(props: Props & { problem?: string; incomplete?: boolean; onApply(): void }) {
  const { problem, incomplete, onApply, children, ...dialog } = props;
  function submit(event: Event) {
    event.preventDefault();
    onApply();
    dialog.onClose();
  }
  return (
    <Dialog {...dialog}>
      <form onSubmit={submit}>
        {children}
        {problem && (
          <p class="problem" role="alert">
            {problem}
          </p>
        )}
        <footer>
          <button type="button" class="button" onClick={dialog.onClose}>
            {t.cancel}
          </button>
          <button type="submit" class="button primary" disabled={incomplete || Boolean(problem)}>
            {t.apply}
          </button>
        </footer>
      </form>
    </Dialog>
  );
}
