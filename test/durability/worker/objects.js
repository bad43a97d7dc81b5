// An isolate outlives its objects, so what is noted here survives their aborts.

/** What each object has done, by id. */
export const records = new Map();

/**
 * A fault aborts an object `when` "before" or "after" the `nth` write that matches `write`, or at
 * every one if there is no `nth`. `object` is matched against "BINDING name". Without `when` it
 * only counts, in `seen`. With `when` "bug", the write throws a TypeError and the object lives on.
 */
export const faults = [];
/** The faults that match an object's name, kept because it writes often. */
const aimedAt = new Map();

export function plan(added) {
  faults.push(...added);
  aimedAt.clear();
}

const reset = () => Object.assign(new Error("aborted by a test"), { retryable: true });

function recordOf(binding, id) {
  const key = id.toString();
  if (!records.has(key)) {
    const counts = { rows: 0, read: 0, queries: 0, requests: 0, alarms: 0, deaths: 0 };
    records.set(key, { binding, id: key, name: "", callees: [], ...counts });
  }
  const record = records.get(key);
  record.name ||= id.name ?? "";
  return record;
}

export function watch(ctx, binding) {
  const { storage } = ctx;
  const record = recordOf(binding, ctx.id);
  let dead = false;

  // The rest of the write's own turn is stored with it, as Cloudflare promises, and nothing later.
  const abortOnceStored = () =>
    queueMicrotask(() => {
      dead = true;
      record.deaths++;
      ctx.blockConcurrencyWhile(async () => {
        await storage.sync();
        ctx.abort("aborted by a test");
      });
    });

  const exec = storage.sql.exec.bind(storage.sql);
  storage.sql.exec = (sql, ...parameters) => {
    const writes = /^\s*(INSERT|UPDATE|DELETE)/.test(sql);
    if (writes && dead) throw reset();
    const when = writes && strike(record, sql, parameters);
    if (when === "before") ctx.abort("aborted by a test");
    if (when === "after") abortOnceStored();
    if (when === "bug") throw new TypeError("a bug planted by a test");
    record.queries++;
    const cursor = exec(sql, ...parameters);
    const rows = cursor.toArray();
    record.rows += cursor.rowsWritten;
    record.read += cursor.rowsRead;
    return { toArray: () => rows };
  };

  for (const method of ["setAlarm", "deleteAlarm"]) {
    const original = storage[method].bind(storage);
    storage[method] = async (...values) => {
      if (dead) return;
      record.rows++;
      await original(...values);
    };
  }
  return record;
}

function strike({ binding, name }, sql, parameters) {
  const object = `${binding} ${name}`;
  const aimed = aimedAt.get(object) ?? faults.filter((fault) => RegExp(fault.object).test(object));
  aimedAt.set(object, aimed);
  if (aimed.length === 0) return null;
  // A journal write reads "INSERT INTO events ... | seq run type at".
  const write = `${sql} | ${parameters
    .slice(0, 4)
    .map((value) => String(value).slice(0, 80))
    .join(" ")}`;
  let when = null;
  for (const fault of aimed.filter((each) => new RegExp(each.write, "s").test(write))) {
    fault.seen = (fault.seen ?? 0) + 1;
    if (fault.seen !== (fault.nth ?? fault.seen)) continue;
    fault.struck = [...(fault.struck ?? []), write];
    when ??= fault.when;
  }
  return when;
}

/** Counts at the caller, since an object's calls to its own methods are not requests. */
export function countRequests(env, caller) {
  const counted = (binding) => ({
    idFromName: (name) => env[binding].idFromName(name),
    getByName(name) {
      const stub = env[binding].getByName(name);
      const call =
        (method) =>
        async (...values) => {
          const record = recordOf(binding, stub.id);
          const { deaths } = record;
          record.requests++;
          if (caller && !caller.callees.includes(name)) caller.callees.push(name);
          const reply = await stub[method](...values);
          // The worst moment to crash: what was asked is stored, and the caller never hears so.
          if (record.deaths > deaths) throw reset();
          return reply;
        };
      return new Proxy({}, { get: (_, method) => (method === "then" ? undefined : call(method)) });
    },
  });
  const bindings = ["SESSION", "TENANT", "DIRECTORY"].map((name) => [name, counted(name)]);
  return { ...env, ...Object.fromEntries(bindings) };
}
