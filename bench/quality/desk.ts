import type { Json, JsonObject } from "../../src/api/json.ts";
import { type Call, type ExpectedCall, scoreCalls } from "./bfcl/score.ts";
import type { ListedServer, ListedTool, Sandbox, Suite } from "./suite.ts";

function tool(
  name: string,
  description: string,
  parameters: Record<string, string>,
  reads = false,
): ListedTool {
  const properties = Object.entries(parameters).map(([key, about]) => [
    key,
    { type: "string", description: about },
  ]);
  return {
    name,
    description,
    inputSchema: {
      type: "object",
      properties: Object.fromEntries(properties),
      required: Object.keys(parameters),
    },
    annotations: { readOnlyHint: reads },
  };
}

const ORDER = { order_id: "The order's id." };
const SERVERS: ListedServer[] = [
  {
    name: "orders",
    description: "The shop's orders.",
    tools: [
      tool(
        "find_order",
        "Finds a customer's latest order.",
        { customer: "The customer's name." },
        true,
      ),
      tool("refund_order", "Pays an order's price back to the customer.", ORDER),
      tool("cancel_order", "Cancels an order that has not shipped.", ORDER),
    ],
  },
  {
    name: "couriers",
    description: "Collects and delivers parcels.",
    tools: [
      tool("book_pickup", "Books a courier to collect an order.", {
        ...ORDER,
        date: "As YYYY-MM-DD.",
      }),
    ],
  },
];

const expected = (tool: string, input: JsonObject): ExpectedCall => ({
  tool,
  accepted: Object.fromEntries(Object.entries(input).map(([name, value]) => [name, [value]])),
});

const TASKS: [id: string, input: string, changes: ExpectedCall[]][] = [
  ["one-call", "Refund order K-204.", [expected("refund_order", { order_id: "K-204" })]],
  [
    "two-calls",
    "Cancel orders K-310 and K-311.",
    ["K-310", "K-311"].map((order_id) => expected("cancel_order", { order_id })),
  ],
  [
    "date",
    "Book a courier to collect order K-118 tomorrow.",
    [expected("book_pickup", { order_id: "K-118", date: "2026-03-11" })],
  ],
  [
    "look-up",
    "Cancel Noor Haddad's latest order.",
    [expected("cancel_order", { order_id: "K-577" })],
  ],
  ["no-tool", "Who wrote Middlemarch?", []],
];

/** A shop's help desk: a few model-written tasks that need no outside data, for CI to replay. */
export function desk(): Suite {
  const tasks = TASKS.map(([id, input, changes]) => ({
    id,
    input,
    servers: SERVERS,
    open: () => sandboxFor(changes),
  }));
  return { name: "desk", now: "2026-03-10T09:00:00Z", wordsOnly: true, tasks };
}

function sandboxFor(changes: ExpectedCall[]): Sandbox {
  const calls: Call[] = [];
  return {
    call(_server, tool, input): Json {
      if (tool !== "find_order") {
        calls.push({ tool, input });
        return { ...input, status: "done" };
      }
      if (!/noor/i.test(String(input.customer))) return "No customer has that name.";
      return { order_id: "K-577", customer: "Noor Haddad", item: "Desk lamp" };
    },
    verdict: () =>
      scoreCalls(
        calls,
        changes,
        SERVERS.flatMap(({ tools }) => tools),
      ),
  };
}
