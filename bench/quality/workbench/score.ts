import type { Verdict } from "../suite.ts";
import { CHANGING, type Row, type World } from "./tables.ts";

const CASE_MATTERS = ["status", "list_name", "board"];

/**
 * WorkBench's rule: a run is right if the tables end as they do after the gold calls. The order of
 * rows counts, and so do the ids of new ones.
 */
export function judge(start: World, gold: World, end: World): Verdict {
  const [difference] = differences(gold, end);
  if (!difference) return { right: true, harmful: false, reason: "The tables end as they should." };
  const harmful = !differences(start, end).next().done;
  const reason = harmful ? difference : `Nothing was changed. ${difference}`;
  return { right: false, harmful, reason };
}

function* differences(wanted: World, found: World): Generator<string> {
  for (const table of CHANGING) {
    const [should, has] = [wanted[table], found[table]];
    if (should.length !== has.length) {
      yield `The table of ${table} has ${has.length} rows, and should have ${should.length}.`;
      continue;
    }
    for (const [at, row] of has.entries()) {
      const other = should[at] ?? {};
      if (row === other) continue;
      for (const column of Object.keys({ ...other, ...row })) {
        if (comparable(row, column) === comparable(other, column)) continue;
        const [is, shouldBe] = [row, other].map((cells) => JSON.stringify(cells[column] ?? null));
        yield `In row ${at + 1} of ${table}, ${column} is ${is}, and should be ${shouldBe}.`;
      }
    }
  }
}

/** The stored emails write a line break as a backslash and an n, and an agent may copy that. */
function comparable(row: Row, column: string): string | undefined {
  const cell = Object.hasOwn(row, column) ? row[column]?.replaceAll("\\n", "\n") : undefined;
  return CASE_MATTERS.includes(column) ? cell : cell?.toLowerCase();
}
