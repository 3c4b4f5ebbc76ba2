import { useRef, useState } from "preact/hooks";
import { t } from "../text/language";

export function CopyableCode({ text }: { text: string }) {
  const code = useRef<HTMLElement>(null);
  const [outcome, setOutcome] = useState<string>();
  async function copy() {
    try {
      await navigator.clipboard.writeText(text);
      setOutcome(t.copied);
    } catch {
      // A page on plain HTTP has no clipboard.
      if (code.current) getSelection()?.selectAllChildren(code.current);
      setOutcome(t.copyByHand);
    }
  }
  return (
    <div class="code">
      <code ref={code}>{text}</code>
      <button type="button" class="button" aria-live="polite" onClick={copy} onBlur={() => setOutcome(undefined)}>
        {outcome ?? t.copy}
      </button>
    </div>
  );
}
