import { onTestFinished } from "vitest";
import { content, documentOf, json, object, parameter, startApi } from "../sources/openapi/api.ts";
import { lastMessage, python } from "../support/agents.ts";
import { serveOnLoopback } from "../support/loopback.ts";
import { startMcpServer } from "../support/mcp-server.ts";
import { startScriptedModel } from "../support/scripted-model.ts";

const ORDER = 'load_server("shop").get_order(order_id=1001)';
const PLAN = 'model_id = [0, 1]\nsubtasks = ["What was in order 1001?", "Write."]';

/** The first row whose words are in the last message gives the scripted model's reply. */
const SCRIPT = [
  ["In which city", python('final_answer(load_server("filesystem").read_text_file("shop.json"))')],
  ["What was in order", python(`final_answer(f'Order 1001 was a {${ORDER}["product"]}.')`)],
  ["What is the total", python(`final_answer(${ORDER}["total"])`)],
  [
    "Refund order",
    python(
      `final_answer(f'Order 1001 is now {load_server("shop").refund_order(1001)["status"]}.')`,
    ),
  ],
  ["Thank the customer", `${PLAN}\naccess_list = [[], ["all"]]`],
  ["Write.", "Thank you."],
];

const REFUND = object({ order: { type: "integer" }, reason: { type: "string" } });
const STORE = documentOf({
  "/orders/{id}": { get: { operationId: "getOrder", parameters: [parameter("path", "id")] } },
  "/refunds": { post: { operationId: "createRefund", requestBody: content(REFUND) } },
});

/** The files that the examples expect the reader to have. */
export const FILES = { "store.openapi.yaml": JSON.stringify(STORE) };

/** What the manual's examples talk to, on loopback: a scripted model and each example.com host. */
export async function startStandIns() {
  const model = await startScriptedModel(
    (request) => SCRIPT.find(([words]) => lastMessage(request).includes(words))[1],
  );
  const mcp = await startMcpServer({ tools: [{ name: "find_customer" }] });
  const app = await serveOnLoopback((_, response) => response.end());
  const store = await startApi(({ url }, response) =>
    json(response, url === "/openapi.json" ? STORE : { id: 1001 }),
  );
  for (const { close } of [model, mcp, app]) onTestFinished(close);
  const addresses = {
    "https://gpu.example.com/v1": model.url,
    "http://127.0.0.1:8000/v1": model.url,
    "https://api.anthropic.com/v1": model.url,
    "https://store.example.com": store.origin,
    "https://crm.example.com/mcp": mcp.url,
    "https://wiki.example.com/mcp": mcp.url,
    "https://app.example.com": app.origin,
    "https://otlp.example.com": app.origin,
  };
  return { model, addresses };
}

/** The variables that the examples expect in `.env`. */
export const SECRETS = {
  MODEL_KEY: "for-the-manual",
  VLLM_API_KEY: "for-the-manual",
  ANTHROPIC_API_KEY: "for-the-manual",
  STORE_KEY: "for-the-manual",
  CRM_TOKEN: "for-the-manual",
  SLACK_BOT_TOKEN: "for-the-manual",
  SLACK_SIGNING_SECRET: "for-the-manual",
  CALLBACK_SECRET: `whsec_${btoa("for the manual")}`,
  CLOUDFLARE_ACCOUNT_ID: "for-the-manual",
  WORKERS_AI_TOKEN: "for-the-manual",
};
