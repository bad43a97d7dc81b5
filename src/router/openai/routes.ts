import { Hono } from "hono";
import { ChatRequest, type Model, type ModelList, SESSION_HEADER } from "../../api/openai.ts";
import { readBody } from "../body.ts";
import { type AppEnv, callersTenant } from "../context.ts";
import { type AgentEntry, allAgents } from "../gateway/agents.ts";
import { readParam } from "../validation.ts";
import { streamedReply, wholeReply } from "./replies.ts";
import { runFor } from "./runs.ts";

/** OpenAI's protocol, in which a model is an agent. */
export const openAiRoutes = new Hono<AppEnv>()
  .post("/chat/completions", async (context) => {
    const request = await readBody(context, ChatRequest);
    const { handle, start } = await runFor(context, request);
    context.header(SESSION_HEADER, handle.session);
    await start();
    return (request.stream ? streamedReply : wholeReply)(context, request, handle);
  })
  .get("/models", async (context) => {
    const data = (await allAgents(context)).map(modelOf);
    return context.json({ object: "list", data } satisfies ModelList);
  })
  .get("/models/:model", async (context) => {
    const agent = await callersTenant(context).getConfig("agent", readParam(context, "model"));
    return context.json(modelOf(agent));
  });

function modelOf({ name, description }: AgentEntry): Model {
  return { id: name, object: "model", created: 0, owned_by: "baton", description };
}
