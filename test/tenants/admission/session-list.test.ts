import { expect, test, vi } from "vitest";
import { REPLAY_PREFIX } from "../../../src/api/names.ts";
import { ERASED_PER_SWEEP } from "../../../src/tenants/admission/session-list.ts";
import { NOW, tenantWithAgent } from "../parts.ts";

const DAY = 86_400_000;
const HOUR = 3_600_000;
const names = (sessions) => sessions.page(undefined, 10_000).data.map(({ name }) => name);

test("sessions are paged newest first, and a new run moves none", () => {
  const { admit, sessions } = tenantWithAgent();
  for (const name of ["a", "b", "c"]) admit(name);
  const first = sessions.page(undefined, 2);
  admit("a", NOW + 1000, { run: "second" });
  expect(first.data.map(({ name }) => name)).toEqual(["c", "b"]);
  expect(sessions.page(first.next, 2)).toEqual({
    data: [
      {
        name: "a",
        agent: "agent",
        runs: 2,
        created_at: "2027-03-15T12:00:00.000Z",
        last_run_at: "2027-03-15T12:00:01.000Z",
        user: null,
      },
    ],
    next: null,
  });
});

test("a session that gets a run while it is being deleted stays listed", async () => {
  const tenant = tenantWithAgent({
    session: (name) => ({ erase: async () => tenant.admit(name, NOW, { run: "second" }) }),
  });
  tenant.admit("a");
  await tenant.sessions.delete("a");
  expect(names(tenant.sessions)).toEqual(["a"]);
});

test("retention erases what is old and idle, and asks for no alarm once nothing is left", async () => {
  const busy = new Set(["waiting"]);
  const session = (name) => ({ eraseIfIdleSince: async () => !busy.has(name) });
  const { admit, sessions } = tenantWithAgent({ settings: { retention_days: 30 }, session });
  admit("old");
  admit("waiting");
  admit("recent", NOW + 10 * DAY);

  await sessions.eraseExpired(NOW + 30 * DAY - 1);
  expect(names(sessions)).toHaveLength(3);
  expect(await sessions.eraseExpired(NOW + 30 * DAY)).toBe(NOW + 30 * DAY + HOUR);
  expect(names(sessions)).toEqual(["recent", "waiting"]);
  busy.clear();
  expect(await sessions.eraseExpired(NOW + 31 * DAY)).toBe(NOW + 40 * DAY);
  expect(await sessions.eraseExpired(NOW + 40 * DAY)).toBeNull();
  expect(names(sessions)).toEqual([]);
});

test.each([
  [null, 7, ["kept"]],
  [30, 7, ["kept"]],
  [2, 2, []],
])(
  "with a retention of %s days, a temporary session lasts %s",
  async (retention_days, days, left) => {
    const eraseIfIdleSince = vi.fn(async () => true);
    const session = () => ({ eraseIfIdleSince });
    const { admit, sessions } = tenantWithAgent({ settings: { retention_days }, session });
    admit("kept");
    admit("temp:chat");

    expect(await sessions.eraseExpired(NOW)).toBe(NOW + days * DAY);
    await sessions.eraseExpired(NOW + days * DAY - 1);
    expect(names(sessions)).toHaveLength(2);
    const next = await sessions.eraseExpired(NOW + days * DAY);
    expect(names(sessions)).toEqual(left);
    expect(eraseIfIdleSince).toHaveBeenLastCalledWith(NOW);
    expect(next).toBe(retention_days === 30 ? NOW + 30 * DAY : null);
  },
);

test("a deleted tenant's sessions are erased in bounded sweeps, and one that fails is tried again", async () => {
  const logged = vi.spyOn(console, "error").mockImplementation(() => {});
  const failing = new Set(["s0"]);
  let asked = 0;
  const erase = async (name) => {
    asked++;
    if (failing.delete(name)) throw new Error("reset");
  };
  const { sessions } = tenantWithAgent({ session: (name) => ({ erase: () => erase(name) }) });
  for (let n = 0; n <= ERASED_PER_SWEEP; n++)
    sessions.noteRun({ session: `s${n}`, agent: "agent", run: "run" }, NOW);

  expect(await sessions.eraseAll(NOW)).toBe(NOW);
  expect(asked).toBe(ERASED_PER_SWEEP);
  expect(await sessions.eraseAll(NOW)).toBeGreaterThan(NOW);
  expect(names(sessions)).toEqual(["s0"]);
  expect(await sessions.eraseAll(NOW)).toBeNull();
  expect(logged).toHaveBeenCalledOnce();
  logged.mockRestore();
});

test("a replay that arrives after its user's deletion does not bring them back", () => {
  const { admit, users, sessions } = tenantWithAgent();
  const replay = (name) => admit(`${REPLAY_PREFIX}${name}`, NOW, { user: "ada", replay: true });
  users.enter("ada");
  replay("early");
  users.markDeleting("ada");
  users.remove("ada");
  expect(() => replay("late")).toThrow("was deleted");
  expect(users.epochOf("ada")).toBeNull();
  expect(sessions.page(undefined, 9).data).toMatchObject([{ name: `${REPLAY_PREFIX}early` }]);
});
