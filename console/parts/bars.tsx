import { useLayoutEffect, useRef, useState } from "preact/hooks";

export interface Bar {
  /** Under the bar, where there is room. */
  tick: string;
  /** All that it shows, in words. */
  told: string;
  /** One for each paint. Null draws nothing, and 0 a hairline. */
  values: (number | null)[];
  href?: string;
}

const [TOP, FOOT, CHARACTER, WIDEST] = [8, 20, 6.4, 32];

/** The least of 1, 2 or 5 times a power of ten that is at least `number`. */
export function roundStep(number: number): number {
  const unit = 10 ** Math.floor(Math.log10(number));
  return unit * ([1, 2, 5].find((factor) => unit * factor >= number) ?? 10);
}

/**
 * A bar chart from zero, drawn at its real size so that its text stays readable. It is a picture:
 * a page must give its figures and links in another way too.
 */
export function Bars(props: {
  label: string;
  bars: Bar[];
  /** Classes that set `--paint`. The bars of one place overlap, with the last in front. */
  paints: string[];
  format(value: number): string;
  /** The distance between the axis's lines, from the largest value. By default a whole number. */
  step?(most: number): number;
  /** The axis reaches at least this. */
  top?: number;
  height?: number;
}) {
  const { label, bars, paints, format, height = 150 } = props;
  const box = useRef<HTMLDivElement>(null);
  const [width, setWidth] = useState(272);
  useLayoutEffect(() => {
    const element = box.current as HTMLElement;
    const measure = () => setWidth((before) => element.clientWidth || before);
    const observer = new ResizeObserver(measure);
    measure();
    observer.observe(element);
    return () => observer.disconnect();
  }, []);

  const values = bars.flatMap((bar) => bar.values.map((value) => value ?? 0));
  const most = Math.max(props.top ?? 0, ...values) || 1;
  const step = props.step?.(most) ?? Math.max(1, roundStep(most / 4));
  const steps = Math.ceil(most / step);
  const lines = Array.from({ length: steps + 1 }, (_, at) => at * step);
  const room = (texts: string[]) => CHARACTER * Math.max(...texts.map(({ length }) => length));
  const left = room(lines.map(format)) + 12;
  const bottom = height - FOOT;
  const y = (value: number) => bottom - (value / (steps * step)) * (bottom - TOP);
  const pitch = Math.max(1, width - left) / Math.max(bars.length, 3);
  const thick = Math.min(WIDEST, pitch * 0.72);
  const tickRoom = room(bars.map(({ tick }) => tick));
  const every = Math.ceil((tickRoom * 1.5 + 6) / pitch);

  return (
    <div ref={box} class="bars">
      <svg width="100%" height={height} role="img" aria-label={label}>
        {lines.map((value) => (
          <g key={value}>
            <line x1={left} x2={width} y1={y(value)} y2={y(value)} />
            <text x={left - 6} y={y(value) + 4} text-anchor="end">
              {format(value)}
            </text>
          </g>
        ))}
        {bars.map(({ tick, told, values, href }, at) => {
          const middle = left + pitch * (at + 0.5);
          return (
            <a key={at} href={href} tabindex={-1}>
              <title>{told}</title>
              <rect class="place" x={middle - pitch / 2} width={pitch} height={bottom} />
              {values.map((value, layer) => {
                if (value === null) return null;
                const tall = Math.max(1, bottom - y(value));
                const shape = {
                  x: middle - thick / 2,
                  y: bottom - tall,
                  width: thick,
                  height: tall,
                };
                return (
                  <rect key={layer} class={paints[layer]} rx={Math.min(2, thick / 4)} {...shape} />
                );
              })}
              {(bars.length - 1 - at) % every === 0 && (
                <text
                  x={Math.min(middle, width - tickRoom / 2)}
                  y={height - 4}
                  text-anchor="middle"
                >
                  {tick}
                </text>
              )}
            </a>
          );
        })}
      </svg>
    </div>
  );
}
