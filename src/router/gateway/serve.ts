import {
  createMcpHandler,
  isInitializeRequest,
  isJSONRPCRequest,
} from "@modelcontextprotocol/server";
import { parseJson, readBytes } from "../body.ts";
import type { AppContext } from "../context.ts";
import { asksOf, newSessionId, readSessionId } from "./client.ts";
import { passResponse } from "./questions.ts";
import { gatewayServer } from "./tools.ts";

/** Serves one message of either era, with a server that lasts as long as the request. */
export async function serveMcp(context: AppContext): Promise<Response> {
  readSessionId(context);
  const parsedBody = parseJson(await readBytes(context.req.raw));
  const messages = [parsedBody].flat();
  const listing = messages.some((each) => isJSONRPCRequest(each) && each.method === "tools/list");
  const handler = createMcpHandler(({ era }) => gatewayServer(context, era === "legacy", listing), {
    // Only a stream can carry keep-alives.
    responseMode:
      isJSONRPCRequest(parsedBody) && parsedBody.method === "tools/call" ? "sse" : "auto",
  });
  const response = await handler.fetch(context.req.raw, { parsedBody });
  if (response.status === 202) await passResponse(context, parsedBody);
  if (response.ok && isInitializeRequest(parsedBody)) {
    response.headers.set("mcp-session-id", newSessionId(asksOf(parsedBody.params.capabilities)));
  }
  // Compression would hold a question back until it had a block's worth.
  response.headers.set("content-encoding", "identity");
  return response;
}
