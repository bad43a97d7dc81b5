import { afterAll, expect, test } from "vitest";
import { objectsOf } from "../files/bucket.ts";
import { eventually } from "../support/agents.ts";
import { sessionNamed, startRig } from "./rig.ts";
import { insist } from "./stage.ts";

const rig = await startRig();
afterAll(() => rig.close());

/** An upload writes three times, and the sweep of what it replaced once. */
const POINTS = [1, 2, 3, 4, 5, 6, 7].flatMap((nth) =>
  ["before", "after"].map((when) => ({ nth, when })),
);

test("a crash at any write of an upload or a replacement leaves a whole file, and no object outlives its session", async () => {
  const tenant = await rig.createTenant();
  const write = "^(INSERT OR IGNORE INTO|UPDATE|DELETE FROM) files";
  await rig.control(
    "plan",
    POINTS.map((point, at) => ({ ...point, write, object: sessionNamed(`s${at}`) })),
  );
  const each = (work) => Promise.all(POINTS.map((_, at) => work(`/v1/sessions/s${at}`)));
  await each(async (session) => {
    for (const text of ["old", "new"])
      await insist(() => tenant.put(`${session}/files/a.txt`, text));
    expect(await insist(() => tenant.get(`${session}/files/a.txt`))).toBe("new");
  });
  await eventually(async () =>
    expect((await rig.control("faults")).every(({ struck }) => struck)).toBe(true),
  );
  await each((session) => insist(() => tenant.delete(session)));
  expect(await objectsOf(rig, tenant)).toEqual([]);
});
