// A stored state as SQL text, and the mocks that its runs talk to.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { DatabaseSync } from "node:sqlite";
import { startMcpServer } from "../support/mcp-server.ts";
import { startScriptedEmbeddings } from "../support/scripted-embeddings.ts";
import { startScriptedModel } from "../support/scripted-model.ts";
import { readDatabases, tablesOf } from "./databases.ts";
import { startReceiver } from "./receiver.ts";

/** Writes each of a stopped Baton's databases to `folder`, under the same name with ".sql". */
export function dumpState(storage, folder) {
  for (const [file, sql] of readDatabases(storage, dump)) {
    if (!file.includes("baton-")) continue;
    const target = path.join(folder, file.replace(/\.sqlite$/, ".sql"));
    mkdirSync(path.dirname(target), { recursive: true });
    writeFileSync(target, sql);
  }
}

export function restoreState(folder, storage) {
  const dumps = readdirSync(folder, { recursive: true }).filter((file) => file.endsWith(".sql"));
  for (const file of dumps) {
    const target = path.join(storage, `${file}ite`);
    mkdirSync(path.dirname(target), { recursive: true });
    // A full-text index is restored through the tables behind it, which defensive mode forbids.
    const database = new DatabaseSync(target, { defensive: false });
    database.exec(readFileSync(path.join(folder, file), "utf8"));
    database.close();
  }
}

function dump(database) {
  const column = (sql) => database.prepare(sql).all().flatMap(Object.values);
  const schema =
    column(`SELECT sql FROM sqlite_master WHERE sql IS NOT NULL AND name NOT LIKE 'sqlite%'
    AND name NOT IN (SELECT name FROM pragma_table_list WHERE type = 'shadow') ORDER BY rowid`);
  const rows = tablesOf(database).flatMap(({ name, columns }) => {
    const values = columns.map((each) => `quote(${each})`).join(" || ', ' || ");
    const found = column(`SELECT ${values} FROM "${name}"`);
    return found.map((row) => `INSERT OR REPLACE INTO "${name}" VALUES (${row})`);
  });
  return ["BEGIN", ...schema, ...rows, "COMMIT"].map((statement) => `${statement};\n`).join("");
}

const python = (code) => `\`\`\`python\n${code}\n\`\`\``;

/** By a run's input. A cell's output is answered with itself. */
const REPLIES = {
  "Define things.": python(`from dataclasses import dataclass
rate = 3
prices = {"tea": 2.5, "漢": [1, None]}
def scaled(n):
    return n * rate
@dataclass
class Order:
    item: str
    count: int
    def total(self):
        return scaled(self.count)
order = Order("tea", 2)
final_answer(bank.look(n=order.total()))`),
  "Pay twice.": python(`first = bank.pay(n=1)
second = bank.wire(n=first["n"] + order.total())
final_answer([first, second])`),
  "Use things.": python(`rate = 10
final_answer([scaled(2), isinstance(order, Order), Order("pen", 4).total(), prices])`),
};

function reply({ model, messages }) {
  if (model === "planner")
    return 'model_id = [0]\nsubtasks = ["Define things."]\naccess_list = [[]]';
  const last = messages.at(-1).content;
  return Object.entries(REPLIES).find(([input]) => last.includes(input))?.[1] ?? last;
}

/** What a stored state holds in place of the mocks' addresses, whose ports change. */
export const URLS = {
  model: "http://model.invalid/v1",
  embeddings: "http://embeddings.invalid/v1",
  bank: "http://bank.invalid/mcp",
  receiver: "http://receiver.invalid/",
};

/** `bindings` make the test Worker send requests for `URLS` to these mocks, and refuse all others. */
export async function startMocks(receiverStatus) {
  const inputSchema = { type: "object", properties: { n: { type: "integer" } } };
  const mocks = {
    model: await startScriptedModel(reply),
    embeddings: await startScriptedEmbeddings(),
    bank: await startMcpServer({
      tools: [
        { name: "look", description: "Shows a balance.", annotations: { readOnlyHint: true } },
        { name: "pay", description: "Pays a bill." },
        { name: "wire", description: "Sends money abroad." },
      ].map((tool) => ({ ...tool, inputSchema })),
    }),
    receiver: await startReceiver(() => receiverStatus),
  };
  const routes = {
    "model.invalid": mocks.model.url,
    "embeddings.invalid": mocks.embeddings.url,
    "bank.invalid": mocks.bank.url,
    "receiver.invalid": mocks.receiver.callback.url,
  };
  return {
    ...mocks,
    bindings: { TEST_ROUTES: JSON.stringify(routes) },
    close: () => Promise.all(Object.values(mocks).map((mock) => mock.close())),
  };
}
