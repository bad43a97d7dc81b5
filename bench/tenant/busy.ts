import type { webcrypto } from "node:crypto";
import { mock } from "node:test";
import { migrate } from "../../src/storage/formats.ts";
import { ConfigStore } from "../../src/tenants/config/config-store.ts";
import { relayOf, SharedRelay } from "../../src/tenants/config/shared-relay.ts";
import { SharedCopy, SharedSource } from "../../src/tenants/config/sharing.ts";
import { TENANT_FORMAT } from "../../src/tenants/format.ts";
import { memoryDatabase } from "../../test/support/database.ts";

declare global {
  /** The product's modules name it as Workers do. */
  type CryptoKey = webcrypto.CryptoKey;
}

/** Each tenant admits a run this often. */
const RUN_EVERY_MS = 250;
const TICK_MS = 10;

function newStore(holdsShared: boolean) {
  const database = memoryDatabase();
  migrate(database, TENANT_FORMAT);
  return { database, store: new ConfigStore(database, holdsShared) };
}

/**
 * Counts the requests that reach each object, second by second. The modules and their SQLite are the
 * product's. The clock is simulated, since one local workerd cannot keep thousands of tenants busy.
 */
export async function simulateBusyTenants(count: number, seconds: number) {
  const noTools = { toolCount: () => 0, tools: () => [] };
  const source = new SharedSource(newStore(true).store, noTools);
  let requests = new Map<string, number>();
  const arrive = (object: string) => requests.set(object, (requests.get(object) ?? 0) + 1);
  const askSource = async (revision: number) => {
    arrive("source");
    return source.changesAfter(revision);
  };
  const relays = new Map<string, SharedRelay>();
  const tenants = Array.from({ length: count }, () => {
    const name = relayOf(crypto.randomUUID().replaceAll("-", ""));
    const relay = relays.get(name) ?? new SharedRelay(askSource);
    relays.set(name, relay);
    const askRelay = (revision: number) => {
      arrive(name);
      return relay.changesAfter(revision);
    };
    const index = { putServer: () => ({ toolCount: 0, skipped: [] }), deleteServer() {} };
    return new SharedCopy({ ...newStore(false), index, askSource, askRelay });
  });

  const counts = { source: [] as number[], busiestRelay: [] as number[] };
  mock.timers.enable({ apis: ["Date"], now: Date.now() });
  try {
    for (let ms = TICK_MS; ms <= seconds * 1000; ms += TICK_MS) {
      const due = tenants.filter((_, at) => (at * TICK_MS - ms) % RUN_EVERY_MS === 0);
      await Promise.all(due.map((tenant) => tenant.update()));
      mock.timers.tick(TICK_MS);
      if (ms % 1000 > 0) continue;
      counts.source.push(requests.get("source") ?? 0);
      requests.delete("source");
      counts.busiestRelay.push(Math.max(0, ...requests.values()));
      requests = new Map();
    }
  } finally {
    mock.timers.reset();
  }
  return counts;
}
