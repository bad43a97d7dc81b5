import { rmSync } from "node:fs";
import path from "node:path";
import { type BatonOptions, startBaton } from "../support/baton.ts";
import { wrapBundle } from "../support/bundle.ts";

const WRAPPER = path.join(import.meta.dirname, "worker");

type Counted = Record<"binding" | "name", string> &
  Record<"rows" | "read" | "queries" | "requests" | "alarms", number> & { callees: string[] };

/** Objects are named by it, and a key holds it. */
export const internalId = (tenant: { key: string }) => tenant.key.split("_")[1];

// Patterns for objects, and for writes: see ./worker/objects.js.
export const sessionsOf = (tenant: { key: string }) => `^SESSION ${internalId(tenant)}/`;
export const sessionNamed = (name: string) => `^SESSION [^/]+/${name}$`;
export const childOf = (name: string) => `^SESSION [^/]+/${name}/`;
export const journalWrite = (type = "\\S+") => `^INSERT INTO events .*\\| \\d+ \\S+ ${type} `;

/** Baton in workerd, with controls for its objects. */
export async function startRig(options: BatonOptions = {}) {
  const bundles = [wrapBundle(WRAPPER)];
  const baton = await startBaton({ ...options, bundle: bundles[0] });
  const control = async (name: string, body = {}) => {
    const reply = await baton.client().post(`/test/${name}`, body);
    if (reply.status !== 200) throw new Error(`The control "${name}" failed: ${reply.body}`);
    return reply.body;
  };
  /** Reading these wakes no object. */
  const objects = async (pattern = ""): Promise<Counted[]> =>
    (await control("objects")).filter(({ binding, name }: Counted) =>
      new RegExp(pattern).test(`${binding} ${name}`),
    );
  const toEach = (name: string) => async (pattern: string) =>
    Promise.all((await objects(pattern)).map((object) => control(name, object)));

  return {
    ...baton,
    control,
    objects,
    abort: toEach("abort"),
    /** The time that each matching object's alarm is set for, or null. */
    alarms: toEach("alarm"),
    schemas: toEach("schema"),
    /** Restarts on the same storage with edited code. */
    async deploy(edit: (code: string) => string) {
      bundles.push(wrapBundle(WRAPPER, edit));
      await baton.restart({ bundle: bundles.at(-1) });
    },
    async close() {
      await baton.close();
      for (const folder of bundles) rmSync(folder, { recursive: true });
    },
  };
}
