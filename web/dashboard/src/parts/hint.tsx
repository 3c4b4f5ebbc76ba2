import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { t } from "../text/language";
import { Icon } from "./icon";

const MARGIN = 8;

/** A definition that shows on hover, focus or tap. */
export function Hint({ about, text }: { about: string; text: string }) {
  const id = useId();
  const [anchor, setAnchor] = useState<DOMRect>();
  const button = useRef<HTMLButtonElement>(null);
  const tip = useRef<HTMLSpanElement>(null);
  const show = (event: Event) => setAnchor((event.currentTarget as Element).getBoundingClientRect());
  const hide = () => setAnchor(undefined);

  // It is placed against the window, so that neither a scrolling table nor the screen's edge cuts it off.
  useLayoutEffect(() => {
    if (!anchor || !tip.current) return;
    const { offsetWidth: width, offsetHeight: height, style } = tip.current;
    const rightmost = document.documentElement.clientWidth - width - MARGIN;
    const below = anchor.bottom + MARGIN / 2;
    style.left = `${Math.max(MARGIN, Math.min(anchor.left - width / 2, rightmost))}px`;
    style.top = `${below + height < innerHeight ? below : anchor.top - height - MARGIN / 2}px`;
  }, [anchor]);
  useLayoutEffect(() => {
    if (!anchor) return;
    // The scroll that brought the button into view may be told of only now.
    function hideIfMoved() {
      const now = button.current?.getBoundingClientRect();
      if (now?.x !== anchor?.x || now?.y !== anchor?.y) hide();
    }
    addEventListener("scroll", hideIfMoved, true);
    return () => removeEventListener("scroll", hideIfMoved, true);
  }, [anchor]);

  return (
    <span class="hint">
      <button
        ref={button}
        type="button"
        aria-label={t.whatIs(about)}
        aria-describedby={id}
        onMouseEnter={show}
        onFocus={show}
        onClick={show}
        onMouseLeave={hide}
        onBlur={hide}
        onKeyDown={(event) => event.key === "Escape" && hide()}
      >
        <Icon name="info" />
      </button>
      <span ref={tip} id={id} role="tooltip" hidden={!anchor}>
        {text}
      </span>
    </span>
  );
}
