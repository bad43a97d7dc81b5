const PATHS = {
  plus: "M8 3v10M3 8h10",
  sessions: "M2.5 3.5h11v7.5H7l-3 2.5V11H2.5z",
  search: "M7 11.5a4.5 4.5 0 1 0 0-9 4.5 4.5 0 0 0 0 9zM10.4 10.4l3.1 3.1",
  sliders: "M2.5 5h5M11 5h2.5M2.5 11H5M8.5 11h5M9.2 3.2v3.6M6.8 9.2v3.6",
  bars: "M3.5 13V9M8 13V3M12.5 13V6.5",
  server: "M2.5 3h11v4h-11zM2.5 9h11v4h-11zM5 5h.01M5 11h.01",
  load: "M8 2.5v7M5 7l3 3 3-3M3 13h10",
  call: "M2.5 8h10M9 4.5 12.5 8 9 11.5",
  check: "M3.5 8.5l3 3 6-7",
  cross: "M4 4l8 8M12 4l-8 8",
  shield: "M8 2l5 2v4c0 3-2 5-5 6-3-1-5-3-5-6V4z",
  send: "M8 13V3.5M4 7.5l4-4 4 4",
  contrast: "M8 13.5a5.5 5.5 0 1 0 0-11 5.5 5.5 0 0 0 0 11zM8 2.5v11M10 3v10M12 4.5v7",
  leave: "M6.5 3h-3v10h3M7 8h6.5M11 5.5 13.5 8 11 10.5",
  menu: "M2.5 4h11M2.5 8h11M2.5 12h11",
  inbox: "M2.5 9 4 3.5h8L13.5 9v3.5h-11zM2.5 9h3l1 1.5h3l1-1.5h3",
  list: "M5.5 4h8M5.5 8h8M5.5 12h8M2.5 4h.01M2.5 8h.01M2.5 12h.01",
  trend: "M2.5 2.5v11h11M5 10l2.5-3 2 2L13 4.5",
  clip: "M12.5 7.5 8 12a2.8 2.8 0 0 1-4-4l4.8-4.8a1.9 1.9 0 0 1 2.7 2.7L6.8 10.6a.9.9 0 0 1-1.3-1.3L9.8 5",
  thumbUp:
    "M5 7H2.5v6.5H5zM5 7l2.5-4.5c1.5 0 2 1 1.7 2.2L9 6.5h3.3a1.2 1.2 0 0 1 1.2 1.5l-1 4.5a1.3 1.3 0 0 1-1.3 1H5",
  thumbDown:
    "M5 9H2.5V2.5H5zM5 9l2.5 4.5c1.5 0 2-1 1.7-2.2L9 9.5h3.3A1.2 1.2 0 0 0 13.5 8l-1-4.5a1.3 1.3 0 0 0-1.3-1H5",
  shrink: "M3 8h10M6 3l2 2 2-2M6 13l2-2 2 2",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}

export function Brand() {
  return (
    <span class="brand">
      <img src="/console/icon.svg" alt="" width="22" height="22" />
      <span>Baton</span>
    </span>
  );
}
