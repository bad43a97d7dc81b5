// A Worker that runs cells against a scripted host, for the tests beside it.
import { DurableObject } from "cloudflare:workers";
import { Buffer } from "node:buffer";
import { databaseOf } from "../../src/durable-objects/database.ts";
import { runCell } from "../../src/interpreter/run-cell.ts";
import { BLOBS_TABLE } from "../../src/storage/blobs.ts";
import { BlobSwapSpace } from "../../src/storage/swap-space.ts";

const NOW = Date.UTC(2026, 2, 1, 12);
const BINDINGS = { weather: { server: "weather" }, crm: { server: "crm" } };

// Catches Python's memory as it is made, so that a test can look at all of it.
let memory: WebAssembly.Memory;
let swap: WebAssembly.Exports;
WebAssembly.Instance = new Proxy(WebAssembly.Instance, {
  construct(Instance, [module, imports]) {
    const instance = new Instance(module, imports);
    memory = instance.exports.memory ?? memory;
    if (instance.exports.reset) swap = instance.exports;
    return instance;
  },
});

/** Whether undoing only what is marked gives the same memory as undoing everything. */
function allWritesAreMarked() {
  swap.reset();
  const undone = Buffer.from(memory.buffer.slice(0));
  swap.mark(0, undone.length);
  swap.reset();
  return undone.equals(Buffer.from(memory.buffer));
}

// The machine's clock moves only when a test says so.
let machineNow = 0;
Date.now = () => machineNow;

let cellsEnded = 0;

async function untilAnotherCellEnds() {
  for (const before = cellsEnded; cellsEnded === before; ) await scheduler.wait(5);
}

function scriptedReply(request) {
  if (request.action === "search_tools") return { value: [`found ${request.query}`] };
  if (request.action !== "call") {
    if (request.server === "missing") return { error: "no such server" };
    return { value: { server: request.server, alias: request.server.replaceAll("-", "_") } };
  }
  const { city, days = 1, query, page = 0, text, times, rows } = request.keywords;
  if (city === "Atlantis") return { error: "unknown city: Atlantis" };
  if (city) return { value: { city, temp: 10 + city.length, days } };
  if (query) {
    const items = [0, 1].map((item) => `${query}${2 * page + item}`);
    return { value: { items, next: page < 2 ? page + 1 : null } };
  }
  if (text) return { value: text.repeat(times ?? 1) + (request.keywords.end ?? "") };
  if (rows) return { value: Array.from({ length: rows }, (_, id) => row(id, request.keywords)) };
  return { value: request.keywords };
}

const row = (id, { note = "" }) => ({
  id,
  name: `user ${id}${id % 1000 ? "" : note}`,
  email: `user${id}@example.org`,
  score: id / 4,
  tags: ["a", "b"],
});

/** A call takes `ms` on the cell's clock and no real time, unless it has a `gate` to wait at. */
function scriptedHost(log, now, passGate) {
  const due = [];
  return {
    start(requests) {
      log.push({ started: requests.map(({ request }) => request) });
      for (const { id, request } of requests) {
        if (request.tool === "refuse") throw new Error("refused by the host");
        due.push({ id, request, at: now + (request.keywords?.ms ?? 0) });
      }
      due.sort((a, b) => a.at - b.at);
    },
    async next(deadline) {
      if (deadline !== null && !(due[0]?.at <= deadline)) {
        log.push({ timer: deadline - NOW });
        now = deadline;
        return null;
      }
      const { id, request, at } = due.shift();
      if (request.tool === "reject") throw new Error("rejected by the host");
      if (request.keywords?.gate) await passGate(request.keywords.gate);
      if (request.keywords?.pause) await scheduler.wait(request.keywords.pause);
      log.push({ delivered: id });
      now = at;
      return { id, at, reply: scriptedReply(request) };
    },
  };
}

export class Session extends DurableObject {
  arrival = Promise.withResolvers();
  gate = Promise.withResolvers();
  cancel = new AbortController();

  /** The real one, made when a cell first needs it. */
  swapSpace(log, broken) {
    return {
      put: (parts) => {
        log.push({ swapped: true });
        const database = databaseOf(this.ctx.storage);
        if (!broken) database.query(BLOBS_TABLE.replace("TABLE", "TABLE IF NOT EXISTS"));
        return new BlobSwapSpace(database, () => this.ctx.storage.sync()).put(parts);
      },
    };
  }

  async run({ code, variables, bindings = BINDINGS, seed = "ab".repeat(32), brokenShelf }) {
    const log = [];
    const swapSpace = this.swapSpace(log, brokenShelf);
    const { signal } = this.cancel;
    const host = scriptedHost(log, NOW, (gate) => {
      this.arrival.resolve();
      return gate === "open" ? null : this.gate.promise;
    });
    const bytes = variables ? Buffer.from(variables, "base64") : null;
    try {
      const result = await runCell({
        code,
        variables: bytes,
        bindings,
        now: NOW,
        seed,
        host,
        swapSpace,
        signal,
      });
      cellsEnded++;
      if (result.saved) result.saved.variables = result.saved.variables.toString("base64");
      return { ...result, answerText: JSON.stringify(result.answer?.value), log };
    } catch (error) {
      return { rejected: error.message, log };
    }
  }

  async fetch(request) {
    const action = new URL(request.url).pathname.split("/")[2];
    if (action === "run") return Response.json(await this.run(await request.json()));
    if (action === "plant" || action === "find") {
      const { text } = await request.json();
      const bytes = Buffer.from(memory.buffer);
      if (action === "plant") {
        swap.mark(bytes.length - text.length, text.length);
        bytes.write(text, bytes.length - text.length);
      }
      return Response.json(bytes.includes(text));
    }
    if (action === "marked") return Response.json(!swap || allWritesAreMarked());
    if (action === "skip") machineNow += (await request.json()).ms;
    if (action === "arrival") await this.arrival.promise;
    if (action === "open") this.gate.resolve();
    if (action === "cancel") this.cancel.abort(new Error("cancelled"));
    if (action === "stall") await this.ctx.blockConcurrencyWhile(untilAnotherCellEnds);
    if (action === "abort") this.ctx.abort();
    return Response.json(null);
  }
}

export class Tenant extends DurableObject {}
export class Directory extends DurableObject {}

export default {
  fetch: (request, env) =>
    env.SESSION.getByName(new URL(request.url).pathname.split("/")[1]).fetch(request),
};
