import { useEffect, useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { t } from "../text/language";
import { Icon } from "./icon";

const MARGIN = 8;

/** A definition that shows on hover, focus or tap. */
export function Hint({ about, text }: { about: string; text: string }) {
  const id = useId();
  const [anchor, setAnchor] = useState<DOMRect>();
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
  useEffect(() => {
    if (!anchor) return;
    addEventListener("scroll", hide, true);
    return () => removeEventListener("scroll", hide, true);
  }, [anchor]);

  return (
    <span class="hint">
      <button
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
