/** One line of the benchmark's report. */
export interface Figure {
  figure: string;
  value: string | number;
  target?: string;
}

/** A benchmark that takes long gives each figure as soon as it has it. */
export type Figures = Iterable<Figure> | AsyncIterable<Figure>;

/** The figures of each part whose name holds `only`. */
export async function* inParts(
  parts: Record<string, () => Figures>,
  only = "",
): AsyncGenerator<Figure> {
  const chosen = Object.entries(parts).filter(([name]) => name.includes(only));
  if (chosen.length === 0) {
    throw new Error(
      `--only "${only}" names no part. Give one of: ${Object.keys(parts).join(", ")}.`,
    );
  }
  for (const [, part] of chosen) yield* part();
}

export function printFigure({ figure, value, target }: Figure): void {
  const shown = typeof value === "number" ? Number(value.toFixed(3)) : value;
  console.log(`| ${figure} | ${shown} | ${target ?? ""} |`);
}
