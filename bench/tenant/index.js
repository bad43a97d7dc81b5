// The built Worker, with a note taken of each call to a Tenant and a route that repeats those calls
// under new names. No session then shares the process's time with the Tenant.
import app, { Tenant } from "./product.js";

export * from "./product.js";

const AT_ONCE = 50;

/** @type {{ id: DurableObjectId, method: string, args: unknown[] }[]} */
let noted = [];
let noting = false;

for (const method of Object.getOwnPropertyNames(Object.getPrototypeOf(Tenant.prototype))) {
  if (method === "constructor" || method === "alarm") continue;
  const original = Tenant.prototype[method];
  /** @param {unknown[]} args */
  Tenant.prototype[method] = function (...args) {
    if (noting) noted.push({ id: this.ctx.id, method, args: structuredClone(args) });
    return original.apply(this, args);
  };
}

/**
 * @param {unknown} value
 * @param {(text: string) => string} rename
 * @returns {unknown}
 */
function renamed(value, rename) {
  if (typeof value === "string") return rename(value);
  if (Array.isArray(value)) return value.map((item) => renamed(item, rename));
  if (value?.constructor !== Object) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [key, renamed(item, rename)]),
  );
}

/**
 * @param {DurableObjectNamespace} tenants
 * @param {{ runs: number, session: string, newSessions: boolean }} load
 */
async function repeat(tenants, { runs, session, newSessions }) {
  let started = 0;
  /** @param {number} lane */
  const work = async (lane) => {
    while (started < runs) {
      const name = `${session}-${newSessions ? started : lane}`;
      const run = `run_${crypto.randomUUID().replaceAll("-", "")}`;
      started++;
      for (const { id, method, args } of noted) {
        const own = renamed(args, (text) =>
          text === session ? name : text.replace(/run_\w{32}/, run),
        );
        await tenants.get(id)[method](...own);
      }
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE }, (_, lane) => work(lane)));
}

export default {
  /**
   * @param {Request} request
   * @param {{ TENANT: DurableObjectNamespace }} env
   * @param {ExecutionContext} ctx
   */
  async fetch(request, env, ctx) {
    const { pathname } = new URL(request.url);
    if (!pathname.startsWith("/bench/")) return app.fetch(request, env, ctx);
    noting = pathname === "/bench/note";
    if (noting) noted = [];
    else {
      // The rest went to the shared configuration's object, from the Tenant, which will ask again.
      const own = noted.find(({ method }) => method === "admit")?.id;
      noted = noted.filter(({ id }) => own?.equals(id));
      await repeat(env.TENANT, await request.json());
    }
    return Response.json(noted.map(({ method }) => method));
  },
};
