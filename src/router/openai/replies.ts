import { type ErrorBody, isBatonError } from "../../api/errors.ts";
import { logFault } from "../../api/log.ts";
import type { ChatChunk, ChatCompletion, ChatRequest, ChatUsage } from "../../api/openai.ts";
import type { Run } from "../../api/runs.ts";
import { clipMiddle, textOf } from "../../api/text.ts";
import { totalTokens } from "../../api/usage.ts";
import type { AppContext } from "../context.ts";
import type { RunHandle } from "../run-handle.ts";
import { holdUpOf, progressOf } from "../run-wording.ts";
import { chatError, RUN_FAILED } from "./errors.ts";
import { howToCollect, howToReply } from "./input.ts";

// Content is sent only once the run has ended. Until then a turn may prove to be a cell, and a
// retry or a later round may replace a step's text, and this protocol can take nothing back.

const KEEP_ALIVE_MS = 10_000;
const REASONING_CHARACTERS = 100_000;

export async function wholeReply(context: AppContext, request: ChatRequest, handle: RunHandle) {
  const progress: string[] = [];
  const run = await handle.follow((event) => progress.push(progressOf(event) ?? ""));
  const error = await errorOf(context, request, handle, run);
  if (error) return context.json({ error }, RUN_FAILED);
  const reasoning = clipMiddle(progress.filter(Boolean).join("\n\n"), REASONING_CHARACTERS);
  const message = {
    role: "assistant" as const,
    content: contentOf(context, request, run),
    reasoning_content: reasoning || undefined,
  };
  return context.json({
    ...headingOf(request, handle),
    object: "chat.completion",
    choices: [{ index: 0, message, finish_reason: "stop" }],
    usage: usageOf(run),
  } satisfies ChatCompletion);
}

export function streamedReply(context: AppContext, request: ChatRequest, handle: RunHandle) {
  const { readable, writable } = new TextEncoderStream();
  const writer = writable.getWriter();
  const left = new AbortController();
  const write = (frame: string) => writer.write(`${frame}\n\n`).catch(() => left.abort());
  const keepAlive = setInterval(() => write(": keep-alive"), KEEP_ALIVE_MS);
  const send = (data: object | string) => write(`data: ${textOf(data)}`);
  const sent = sendChunks(context, request, handle, send, left.signal)
    .catch((error) => send(chatError(faultOf(context, error))))
    .finally(() => {
      clearInterval(keepAlive);
      return writer.close().catch(() => {});
    });
  context.executionCtx.waitUntil(sent);
  return context.body(readable, 200, {
    "content-type": "text/event-stream; charset=utf-8",
    "cache-control": "no-cache, no-transform",
    // Compression would hold chunks back until it had a block's worth.
    "content-encoding": "identity",
  });
}

async function sendChunks(
  context: AppContext,
  request: ChatRequest,
  handle: RunHandle,
  send: (data: object | string) => Promise<void>,
  left: AbortSignal,
): Promise<void> {
  const heading = { ...headingOf(request, handle), object: "chat.completion.chunk" as const };
  const say = (delta: ChatChunk["choices"][0]["delta"], finish_reason: "stop" | null = null) =>
    send({ ...heading, choices: [{ index: 0, delta, finish_reason }] } satisfies ChatChunk);

  await say({ role: "assistant" });
  const run = await handle.follow((event) => {
    const progress = progressOf(event);
    return progress && say({ reasoning_content: `${progress}\n\n` });
  }, left);
  if (left.aborted) return;
  const error = await errorOf(context, request, handle, run);
  if (error) return send(chatError(error));
  await say({ content: contentOf(context, request, run) });
  await say({}, "stop");
  if (request.stream_options?.include_usage) {
    await send({ ...heading, choices: [], usage: usageOf(run) } satisfies ChatChunk);
  }
  await send("[DONE]");
}

function headingOf({ model }: ChatRequest, { id }: RunHandle) {
  return { id: `chatcmpl-${id}`, created: Math.floor(Date.now() / 1000), model };
}

const wantsJson = ({ response_format }: ChatRequest) =>
  (response_format?.type ?? "text") !== "text";

/** A caller that asked for JSON will parse any content, so a notice has to be an error. */
async function errorOf(context: AppContext, request: ChatRequest, handle: RunHandle, run: Run) {
  if (run.error) return handle.explain(run.error);
  if (run.status === "completed" || !wantsJson(request)) return undefined;
  return { code: "conflict", message: contentOf(context, request, run) };
}

function contentOf(context: AppContext, request: ChatRequest, run: Run): string {
  if (run.status === "completed") {
    return wantsJson(request) ? JSON.stringify(run.output) : textOf(run.output);
  }
  const asked = run.waiting_for.find((wait) => wait.kind === "question");
  if (asked) return `${asked.question}\n\n${howToReply(run.id, asked.id)}`;
  return `${holdUpOf(run, new URL(context.req.url).origin)}\n\n${howToCollect(run.id)}`;
}

function usageOf({ usage }: Run): ChatUsage {
  return {
    prompt_tokens: usage.input_tokens,
    completion_tokens: usage.output_tokens,
    total_tokens: totalTokens(usage),
  };
}

function faultOf(context: AppContext, error: unknown): ErrorBody {
  if (isBatonError(error)) return error;
  const { requestId } = context.var;
  logFault("stream", error, { request_id: requestId });
  const message = `Baton lost track of the run, which may be going on. This request's id in the logs is ${requestId}.`;
  return { code: "internal", message };
}
