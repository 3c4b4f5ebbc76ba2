import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { t } from "../text/language";
import { ticks } from "./scale";

/** Where things go. The chart is a row of equal slots, and `x` gives the middle of one. */
export interface Plot {
  x(slot: number): number;
  y(value: number): number;
  slotWidth: number;
  active?: number;
}

export interface Reading {
  title: string;
  rows: { name: string; value: string; tone?: string }[];
}

interface Props {
  label: string;
  height: number;
  slots: number;
  largest: number;
  integers: boolean;
  formatTick(value: number): string;
  /** Not every slot has room for a name: `previous` is the last that had. */
  slotName(slot: number, previous?: number): string;
  /** Puts a slot's name at its left edge, as a histogram does. */
  namesAtEdge?: boolean;
  read(slot: number): Reading;
  onZoom?(slot: number): void;
  children(plot: Plot): ComponentChildren;
}

const [LEFT, RIGHT, TOP, BOTTOM] = [50, 8, 10, 26];
const NAME_WIDTH = 72;

function useWidth() {
  const element = useRef<HTMLDivElement>(null);
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => setWidth(entry?.contentRect.width ?? 0));
    if (element.current) observer.observe(element.current);
    return () => observer.disconnect();
  }, []);
  return [element, width] as const;
}

/** What every chart shares: the axes, and a readout that follows the pointer or the arrow keys. */
export function Frame(props: Props) {
  const { label, height, slots, onZoom } = props;
  const [element, width] = useWidth();
  const [pointed, setPointed] = useState<number>();
  const touched = useRef(false);
  const active = pointed !== undefined && pointed < slots ? pointed : undefined;

  const levels = ticks(props.largest, props.integers);
  const slotWidth = Math.max(0, width - LEFT - RIGHT) / slots;
  const x = (slot: number) => LEFT + (slot + 0.5) * slotWidth;
  const y = (value: number) => TOP + (height - TOP - BOTTOM) * (1 - value / (levels.at(-1) ?? 1));
  const nameX = (slot: number) => x(props.namesAtEdge ? slot - 0.5 : slot);
  const stride = Math.ceil(NAME_WIDTH / slotWidth);
  const namedSlots = [...Array(slots).keys()].filter((slot) => slot % stride === 0 && nameX(slot) < width - 22);

  const clamp = (slot: number) => Math.max(0, Math.min(slots - 1, slot));
  function point(event: PointerEvent) {
    touched.current = event.pointerType === "touch";
    const left = (event.currentTarget as Element).getBoundingClientRect().left;
    setPointed(clamp(Math.floor((event.clientX - left - LEFT) / slotWidth)));
  }
  function onKeyDown(event: KeyboardEvent) {
    if (event.altKey || event.metaKey || event.ctrlKey) return; // the browser's own, such as Back
    const from = active ?? slots;
    const target = { ArrowLeft: from - 1, ArrowRight: from + 1, Home: 0, End: slots }[event.key];
    if (target !== undefined) setPointed(clamp(target));
    else if (event.key === "Enter" && active !== undefined) onZoom?.(active);
    else return;
    event.preventDefault();
  }

  const reading = active === undefined ? undefined : props.read(active);
  return (
    <div
      ref={element}
      class={onZoom ? "chart zoomable" : "chart"}
      style={{ height: `${height}px` }}
      role="application"
      aria-label={`${label}. ${t.chartKeys}`}
      // biome-ignore lint/a11y/noNoninteractiveTabindex: the arrow keys work it
      tabIndex={0}
      onPointerDown={point}
      onPointerMove={point}
      onPointerLeave={() => touched.current || setPointed(undefined)}
      onBlur={() => setPointed(undefined)}
      onKeyDown={onKeyDown}
      // A tap is the only way to read a value on a phone, so it does not zoom.
      onClick={() => active !== undefined && !touched.current && onZoom?.(active)}
    >
      {width > 0 && (
        <svg width={width} height={height} aria-hidden="true">
          {levels.map((level) => (
            <g key={level}>
              <line class="grid" x1={LEFT} x2={width - RIGHT} y1={y(level)} y2={y(level)} />
              <text x={LEFT - 8} y={y(level) + 4} text-anchor="end">
                {props.formatTick(level)}
              </text>
            </g>
          ))}
          {namedSlots.map((slot, i) => (
            <text key={slot} x={nameX(slot)} y={height - 6} text-anchor="middle">
              {props.slotName(slot, namedSlots[i - 1])}
            </text>
          ))}
          {active !== undefined && (
            <rect class="cursor" x={x(active - 0.5)} y={TOP} width={Math.max(1, slotWidth)} height={y(0) - TOP} />
          )}
          {props.children({ x, y, slotWidth, active })}
        </svg>
      )}
      <div aria-live="polite">
        {reading && active !== undefined && (
          <Readout reading={reading} x={x(active)} width={width} zoomable={Boolean(onZoom) && !touched.current} />
        )}
      </div>
    </div>
  );
}

function Readout({ reading, x, width, zoomable }: { reading: Reading; x: number; width: number; zoomable: boolean }) {
  const beside = (offset: number) => `${Math.max(0, Math.min(offset + 14, width - 220))}px`;
  return (
    <div class="readout" style={x < width / 2 ? { left: beside(x) } : { right: beside(width - x) }}>
      <strong>{reading.title}</strong>
      {reading.rows.map(({ name, value, tone }) => (
        <p key={name}>
          <span class={tone && `key ${tone}`}>{name}</span> <b>{value}</b>
        </p>
      ))}
      {zoomable && <small>{t.zoomHint}</small>}
    </div>
  );
}

interface BarProps {
  plot: Plot;
  slot: number;
  value: number;
  tone: string;
  pale?: boolean;
}

export function Bar({ plot, slot, value, tone, pale }: BarProps) {
  const width = Math.min(64, plot.slotWidth * 0.78);
  // The rarest value still gets a visible bar.
  const height = value > 0 ? Math.max(2, plot.y(0) - plot.y(value)) : 0;
  const [x, y] = [plot.x(slot) - width / 2, plot.y(0) - height];
  return (
    <rect
      class={`column ${tone}${pale ? " partial" : ""}`}
      x={x}
      y={y}
      width={width}
      height={height}
      rx={Math.min(2, width / 4)}
    />
  );
}
