import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { startBaton } from "../support/baton.ts";

const BUILT = path.resolve(import.meta.dirname, "../../dist/worker");

/** A folder with the built Worker, after any `edit` of its code, under the entry in ./worker. */
function bundleOf(edit = (code) => code) {
  const folder = mkdtempSync(path.join(tmpdir(), "baton-bundle-"));
  cpSync(BUILT, folder, { recursive: true, filter: (file) => !file.endsWith(".map") });
  const code = readFileSync(path.join(BUILT, "index.js"), "utf8");
  writeFileSync(path.join(folder, "product.js"), edit(code.replace(/^\/\/# source.*/m, "")));
  cpSync(path.join(import.meta.dirname, "worker"), folder, { recursive: true });
  return folder;
}

/** Objects are named by it, and a key holds it. */
export const internalId = (tenant) => tenant.key.split("_")[1];

// Patterns for objects, and for writes: see ./worker/objects.js.
export const sessionsOf = (tenant) => `^SESSION ${internalId(tenant)}/`;
export const sessionNamed = (name) => `^SESSION [^/]+/${name}$`;
export const childOf = (name) => `^SESSION [^/]+/${name}/`;
export const journalWrite = (type = "\\S+") => `^INSERT INTO events .*\\| \\d+ \\S+ ${type} `;

/** Baton in workerd, with controls for its objects. `options` are those of `startBaton`. */
export async function startRig(options = {}) {
  const bundles = [bundleOf()];
  const baton = await startBaton({ ...options, bundle: bundles[0] });
  const control = async (name, body = {}) => {
    const reply = await baton.client().post(`/test/${name}`, body);
    if (reply.status !== 200) throw new Error(`The control "${name}" failed: ${reply.body}`);
    return reply.body;
  };
  /** Reading these wakes no object. */
  const objects = async (pattern = "") =>
    (await control("objects")).filter(({ binding, name }) =>
      new RegExp(pattern).test(`${binding} ${name}`),
    );
  const toEach = (name) => async (pattern) =>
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
    async deploy(edit) {
      bundles.push(bundleOf(edit));
      await baton.restart({ bundle: bundles.at(-1) });
    },
    async close() {
      await baton.close();
      for (const folder of bundles) rmSync(folder, { recursive: true });
    },
  };
}
