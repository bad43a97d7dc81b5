import { crc32 } from "node:zlib";
import { expect, test } from "vitest";
import { readDatabases, tablesOf } from "../durability/databases.ts";
import {
  batonForFile,
  eventually,
  ok,
  runsItsInput,
  sessionOf,
  setUpAgent,
} from "../support/agents.ts";

const baton = batonForFile();

/** Too large to park, and it computes for longer than others are kept waiting. */
const LARGE = `import zlib
held = bytes(range(251)) * 104_000
re.match(r"(a+)+$", "a" * 23 + "b")
zlib.crc32(vars().pop("held"))`;
const HELD = Buffer.alloc(
  251 * 104_000,
  Uint8Array.from({ length: 251 }, (_, at) => at),
);

/** No route shows a shelf, so this looks at the session's own file. */
function shelfRows(name) {
  const sql = `SELECT count(*) AS rows FROM blobs WHERE name LIKE 'shelf %'
    AND (SELECT instr(CAST(bytes AS TEXT), ?) FROM blobs WHERE name = 'address')`;
  const count = (database) =>
    tablesOf(database).some((table) => table.name === "blobs")
      ? database.prepare(sql).get(name).rows
      : 0;
  return readDatabases(baton.storage, count).reduce((sum, [, rows]) => sum + rows, 0);
}

/** Starts the large cell, and returns once another tenant's run has put it on its shelf. */
async function swapped() {
  const { tenant } = await setUpAgent(baton, { script: runsItsInput });
  const other = await setUpAgent(baton, { script: runsItsInput });
  const name = crypto.randomUUID();
  const session = sessionOf(baton, tenant, name);
  const run = await session.start(LARGE);
  await eventually(async () => {
    expect((await other.session.run("'held' in vars()")).output).toBe("Output: False");
    expect(shelfRows(name)).toBeGreaterThan(0);
  });
  return { tenant, name, session, run };
}

test("a cell that is shelved for another tenant's run gives the right result", async () => {
  const { tenant, name, session, run } = await swapped();
  expect((await ok(tenant.get(`${session.path}/export`))).length).toBeLessThan(100_000);
  expect((await session.reaches(run, "completed")).output).toBe(`Output: ${crc32(HELD)}`);
  expect(shelfRows(name)).toBe(0);
});

test("what a kill leaves on the shelf is gone once the session is used again", async () => {
  const { name, session, run } = await swapped();
  await baton.restart();
  expect((await session.get(run)).status).toBe("running");
  expect(shelfRows(name)).toBe(0);
  await session.cancel(run);
});

test("a run that is cancelled while shelved leaves nothing on the shelf", async () => {
  const { name, session, run } = await swapped();
  expect((await session.cancel(run)).status).toBe("cancelled");
  await eventually(() => expect(shelfRows(name)).toBe(0));
  expect(await session.outputs()).toEqual([]);
});
