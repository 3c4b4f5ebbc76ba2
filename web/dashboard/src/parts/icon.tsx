const circle = (radius: number) => `M12 ${12 - radius}a${radius} ${radius} 0 1 0 .01 0z`;

const paths = {
  left: "M15 6l-6 6 6 6",
  right: "M9 6l6 6-6 6",
  close: "M6 6l12 12M18 6L6 18",
  plus: "M12 5v14M5 12h14",
  minus: "M5 12h14",
  check: "M5 13l4.5 4.5L19 7",
  filter: "M4 6h16M7 12h10M10 18h4",
  options: "M4 8h9m4 0h3M15 5v6M4 16h3m4 0h9M9 13v6",
  refresh: "M19.5 13a7.6 7.6 0 1 1-2-6.3L20 9m0-5v5h-5",
  download: "M12 4v11m-4.5-4.5L12 15l4.5-4.5M5 20h14",
  bars: "M5 6h14M5 12h9M5 18h5",
  info: `${circle(9)}M12 11v5.5M12 7.6v.1`,
  warning: "M12 4l9 16H3zM12 10v4.5M12 17.2v.1",
  light: `${circle(4)}M12 2v2m0 16v2M2 12h2m16 0h2M5 5l1.4 1.4m11.2 11.2L19 19M5 19l1.4-1.4M17.6 6.4L19 5`,
  dark: "M20 14.5A8.5 8.5 0 1 1 9.5 4 7 7 0 0 0 20 14.5z",
  system: "M3 5h18v12H3zM9 21h6M12 17v4",
  signOut: "M10 4H5v16h5M10 12h11m-4-4l4 4-4 4",
};

export type IconName = keyof typeof paths;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={paths[name]} />
    </svg>
  );
}

export function IconButton(props: { icon: IconName; label: string; disabled?: boolean; onClick(): void }) {
  const { icon, label, ...button } = props;
  return (
    <button type="button" class="icon-button" aria-label={label} title={label} {...button}>
      <Icon name={icon} />
    </button>
  );
}
