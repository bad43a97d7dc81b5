import * as z from "zod";
import { Name } from "../../api/names.ts";
import {
  ChatChunk,
  ChatCompletion,
  ChatError,
  ChatRequest,
  Model,
  ModelList,
  SESSION_HEADER,
} from "../../api/openai.ts";
import { type AgentEntry, allAgents } from "../agent-list.ts";
import { callersTenant } from "../context.ts";
import { route } from "../route.ts";
import { IDEMPOTENT } from "../sessions.ts";
import { TRACED } from "../trace-context.ts";
import { streamedReply, wholeReply } from "./replies.ts";
import { runFor } from "./runs.ts";

const chunk = z.union([ChatChunk, ChatError, z.literal("[DONE]")]);

/** OpenAI's protocol, in which a model is an agent. */
export const openAiRoutes = [
  route(
    "POST /chat/completions",
    {
      id: "createChatCompletion",
      summary: "Ask an agent, in OpenAI's protocol",
      body: ChatRequest,
      headers: { "X-Baton-Session": Name.optional(), ...IDEMPOTENT, ...TRACED },
      replies: { 200: { "application/json": ChatCompletion, "text/event-stream": chunk } },
      error: ChatError,
    },
    async (context, { body: request }) => {
      const { handle, start } = await runFor(context, request);
      context.header(SESSION_HEADER, handle.session);
      await start();
      return (request.stream ? streamedReply : wholeReply)(context, request, handle);
    },
  ),
  route(
    "GET /models",
    {
      id: "listModels",
      summary: "List the agents as models",
      replies: { 200: ModelList },
      error: ChatError,
    },
    async (context): Promise<ModelList> => ({
      object: "list",
      data: (await allAgents(context)).map(modelOf),
    }),
  ),
  route(
    "GET /models/{model}",
    {
      id: "getModel",
      summary: "Read an agent as a model",
      replies: { 200: Model },
      error: ChatError,
    },
    async (context, { model }) => modelOf(await callersTenant(context).getConfig("agent", model)),
  ),
];

function modelOf({ name, description }: AgentEntry): Model {
  return { id: name, object: "model", created: 0, owned_by: "baton", description };
}
