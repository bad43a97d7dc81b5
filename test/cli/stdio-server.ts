// A stdio server on the older SDK, as most in the wild are. It outstays the end of its input.
import { setTimeout as sleep } from "node:timers/promises";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { z } from "zod";

const server = new McpServer({ name: "probe", version: "1" }, { instructions: "Probes things." });
const reply = (value: unknown) => ({
  content: [{ type: "text" as const, text: JSON.stringify(value) }],
});
const waits = { started: 0, cancelled: 0 };

server.registerTool("about", { annotations: { readOnlyHint: true } }, () =>
  reply({ pid: process.pid, env: process.env, waits }),
);
server.registerTool("echo", { inputSchema: { text: z.string(), ms: z.number() } }, async (call) =>
  reply(await sleep(call.ms, call.text)),
);
server.registerTool("wait", {}, ({ signal }) => {
  waits.started++;
  signal.addEventListener("abort", () => waits.cancelled++);
  return new Promise(() => {});
});
server.registerTool("crash", {}, () => process.exit(1));

console.log("A banner that is not JSON.");
await server.connect(new StdioServerTransport());
setTimeout(() => {}, 120_000);
