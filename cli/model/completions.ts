import { randomUUID } from "node:crypto";
import type { Context, Hono } from "hono";
import { streamSSE } from "hono/streaming";
import { errorBody, modelApp, readBody } from "./app.ts";
import type { Engine, Job, Outcome } from "./engine.ts";
import { ChatRequest } from "./request.ts";

const KEEP_ALIVE_MS = 5000;

/** `POST /v1/chat/completions`, in the dialect of llama.cpp's server. */
export function completionsApp(engine: Engine, model: string, key: string): Hono {
  return modelApp(model, key).post("/v1/chat/completions", async (c) => {
    const job = await engine.prepare(await readBody(c, ChatRequest));
    const head = {
      id: `chatcmpl-${randomUUID()}`,
      created: Math.floor(Date.now() / 1000),
      model,
    };
    return job.request.stream ? streamed(c, engine, job, head) : whole(c, engine, job, head);
  });
}

async function whole(c: Context, engine: Engine, job: Job, head: object): Promise<Response> {
  let content = "";
  const outcome = await engine.run(job, c.req.raw.signal, (text) => {
    content += text;
  });
  const message = { role: "assistant", content, tool_calls: toolCallsOf(outcome) };
  return c.json({
    ...head,
    object: "chat.completion",
    choices: [{ index: 0, message, logprobs: outcome.logprobs, finish_reason: outcome.finish }],
    usage: usageOf(outcome),
  });
}

function streamed(c: Context, engine: Engine, job: Job, head: object): Response {
  return streamSSE(c, async (stream) => {
    const send = (data: object) => stream.write(`data: ${JSON.stringify(data)}\n\n`);
    const chunk = (fields: object) => send({ ...head, object: "chat.completion.chunk", ...fields });
    const delta = (delta: object, ending: object = { finish_reason: null }) =>
      chunk({ choices: [{ index: 0, delta, ...ending }] });
    const progress = (cache: number) => {
      const total = job.prompt.length;
      const prompt_progress = { total, cache, processed: total };
      if (job.request.return_progress) chunk({ choices: [], prompt_progress });
    };
    // On a CPU the queue and the prompt can take longer than a client puts up with silence.
    const keepAlive = setInterval(() => stream.write(":\n\n"), KEEP_ALIVE_MS);
    try {
      await delta({ role: "assistant" });
      const outcome = await engine.run(
        job,
        c.req.raw.signal,
        (content) => delta({ content }),
        progress,
      );
      for (const [index, call] of (toolCallsOf(outcome) ?? []).entries()) {
        await delta({ tool_calls: [{ index, ...call }] });
      }
      await delta({}, { logprobs: outcome.logprobs, finish_reason: outcome.finish });
      await chunk({ choices: [], usage: usageOf(outcome) });
      await stream.write("data: [DONE]\n\n");
    } catch (error) {
      await send(errorBody(error));
    } finally {
      clearInterval(keepAlive);
    }
  });
}

function toolCallsOf({ calls }: Outcome): object[] | undefined {
  if (calls.length === 0) return undefined;
  return calls.map((call) => ({
    id: `call_${randomUUID().slice(0, 8)}`,
    type: "function",
    function: { name: call.name, arguments: JSON.stringify(call.arguments) },
  }));
}

function usageOf({ promptTokens, cachedTokens, replyTokens }: Outcome): object {
  return {
    prompt_tokens: promptTokens,
    completion_tokens: replyTokens,
    total_tokens: promptTokens + replyTokens,
    prompt_tokens_details: { cached_tokens: cachedTokens },
  };
}
