/** In the graph's own units. styles/graph.css draws with the same proportions. */
const STEP_WIDTH = 8;
const LANE_WIDTH = 1;
const ROW_HEIGHT = 96;
const ROW_GAP = 44;

/** A step, or a lane in which that step's output passes through a row to later ones. */
export interface Slot {
  step: number;
  lane: boolean;
}

export interface Layout {
  rows: Slot[][];
  /** `path` is SVG, and `from` the step whose output it carries. */
  edges: { from: number; path: string }[];
  width: number;
  height: number;
}

/** Puts each step one row below the deepest that it sees, so that a row's steps run together. */
export function layOut(steps: { access: number[] }[]): Layout {
  const rows = rowsOf(steps);
  const width = Math.max(0, ...rows.map(widthOf));
  const centres = rows.map((row) => centresOf(row, width));
  const edges = rows.flatMap((row, depth) =>
    row.flatMap(({ step, lane }) =>
      (lane ? [step] : (steps[step]?.access ?? [])).map((from) => {
        const [start, end] = [centres[depth - 1]?.get(from), centres[depth]?.get(step)];
        const top = depth * (ROW_HEIGHT + ROW_GAP);
        const bend = top - ROW_GAP / 2;
        const curve = `M${start} ${top - ROW_GAP}C${start} ${bend} ${end} ${bend} ${end} ${top}`;
        return { from, path: lane ? `${curve}v${ROW_HEIGHT}` : curve };
      }),
    ),
  );
  return { rows, edges, width, height: rows.length * (ROW_HEIGHT + ROW_GAP) - ROW_GAP };
}

function rowsOf(steps: { access: number[] }[]): Slot[][] {
  const spans: { first: number; last: number }[] = [];
  for (const { access } of steps) {
    const seen = access.flatMap((step) => spans[step] ?? []);
    const depth = Math.max(-1, ...seen.map(({ first }) => first)) + 1;
    for (const span of seen) span.last = Math.max(span.last, depth - 1);
    spans.push({ first: depth, last: depth });
  }
  const rows: Slot[][] = [];
  for (const [step, { first, last }] of spans.entries()) {
    for (let depth = first; depth <= last; depth++) {
      rows[depth] = [...(rows[depth] ?? []), { step, lane: depth > first }];
    }
  }
  return rows;
}

function widthOf(row: Slot[]): number {
  return row.reduce((sum, { lane }) => sum + (lane ? LANE_WIDTH : STEP_WIDTH), 0);
}

function centresOf(row: Slot[], width: number): Map<number, number> {
  let left = (width - widthOf(row)) / 2;
  return new Map(
    row.map((slot) => {
      const own = widthOf([slot]);
      left += own;
      return [slot.step, left - own / 2];
    }),
  );
}
