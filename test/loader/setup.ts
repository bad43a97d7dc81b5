import { execFileSync } from "node:child_process";
import * as fc from "fast-check";
import { CATALOG_FORMAT, CatalogStore } from "../../src/loader/catalog/catalog-store.ts";
import { Loader } from "../../src/loader/loader.ts";
import { migrate } from "../../src/storage/formats.ts";
import { memoryDatabase } from "../support/database.ts";

export const SEEDED = { seed: 2026, numRuns: 200 };

export function tool(name, properties = {}, required = [], description = "") {
  return {
    name,
    description,
    inputSchema: { type: "object", properties, required },
    repeatable: false,
  };
}

export function storeOf(servers, database = memoryDatabase()) {
  migrate(database, CATALOG_FORMAT);
  const store = new CatalogStore(database);
  for (const { name, description = "", tools } of servers)
    store.putServer(name, description, tools);
  return store;
}

/** The store as a session sees it, noting each crossing in `reads`. */
export function catalogOf(store, reads = []) {
  const methods = ["servers", "rankServers", "search", "toolNames", "tools"];
  const cross =
    (method) =>
    async (...values) => {
      reads.push(method);
      return structuredClone(store[method](...values));
    };
  return Object.fromEntries(methods.map((method) => [method, cross(method)]));
}

export function loaderOf(servers, scope = null, style = "code") {
  return new Loader(catalogOf(storeOf(servers)), scope, style);
}

/** Runs a program in real Python, which reads `given` and sets `result`. */
export function python(program, given = null) {
  const source = `import json, sys\ngiven = json.load(sys.stdin.buffer)\n${program}\nprint(json.dumps(result))`;
  const options = { input: JSON.stringify(given), encoding: "utf8", maxBuffer: 2 ** 26 };
  return JSON.parse(execFileSync("python3", ["-c", source], options));
}

/** Has Python read calls such as `server.tool(a=1)`, and gives each as a cell would send it. */
export function parseCalls(calls) {
  const program = `import ast
calls = [ast.parse(text, mode="eval").body for text in given]
result = [
    {"server": call.func.value.id, "tool": call.func.attr, "positional": [],
     "keywords": {keyword.arg: ast.literal_eval(keyword.value) for keyword in call.keywords}}
    for call in calls
]`;
  return python(program, calls);
}

export function examplesIn(text) {
  return [...text.matchAll(/^ {2}Example: (.*)$/gm)].map(([, call]) => call);
}

const PIECES = [
  ...'-_. 1aAéﬁ天🙂"`$²\u0301\u200d',
  ...["__", "time", "_server", "class", "__proto__", "__debug__", "constructor", "x".repeat(20)],
];

export const awkwardName = fc
  .array(fc.constantFrom(...PIECES), { minLength: 1, maxLength: 5 })
  .map((pieces) => pieces.join(""));
export const awkwardNames = fc.uniqueArray(awkwardName, { minLength: 1, maxLength: 8 });
