import type { LanguageModelV4 } from "@ai-sdk/provider";
import { redact, secretsIn } from "../../api/redaction.ts";
import { isLanguageModel, NOT_A_MODEL, type WorkerModels } from "../../api/worker-models.ts";
import { unlessAborted } from "../../http/deadline.ts";
import type { Endpoint } from "../chat.ts";
import { brokeOff, Failure, httpFailure, streamFailure } from "../failures.ts";
import { sdkCalls } from "./protocol.ts";
import { PartReader } from "./stream.ts";

/** The SDK's errors for a request that it would not send, and would not send on a retry either. */
const NOT_SENT = /^AI_(?:Load|InvalidArgument|InvalidPrompt|NoSuchModel|Unsupported)/;

/**
 * A language model that the Worker's own code gave. It makes its own requests, so Baton times the
 * parts of its stream, and classes its errors as it would an endpoint's.
 */
export function workerModel(endpoint: Endpoint, own: WorkerModels | undefined) {
  return sdkCalls(endpoint, async (call, connection, draft) => {
    const abortSignal = connection.open();
    const read = async () => {
      const model = await modelNamed(endpoint.model, own);
      const { stream } = await model.doStream({ ...endpoint.parameters, ...call, abortSignal });
      const reader = new PartReader(draft);
      // The signal cancels the stream even of a provider that pays it no heed.
      for await (const part of stream.pipeThrough(new TransformStream(), { signal: abortSignal })) {
        reader.read(part);
        if (part.type === "finish") return;
        connection.heard();
        draft.check(() => connection.close());
      }
      throw brokeOff();
    };
    await unlessAborted(read(), abortSignal).catch((error) => {
      if (abortSignal.aborted) throw error;
      const failure = failureOf(error);
      failure.message = redact(failure.message, secretsIn(own?.env ?? {}));
      throw failure;
    });
  });
}

async function modelNamed(name: string, own: WorkerModels | undefined): Promise<LanguageModelV4> {
  const refusal = (cause: string) => new Failure("endpoint_rejected", cause);
  const source = own?.models.get(name)?.model;
  if (!source) throw refusal("a deploy has removed its model from createBaton");
  let model: unknown;
  try {
    model = typeof source === "function" ? await source(own.env) : source;
  } catch (error) {
    throw refusal(`its function in createBaton threw (${Object(error).message ?? error})`);
  }
  if (isLanguageModel(model)) return model as LanguageModelV4;
  throw refusal(`its function in createBaton returned no model; ${NOT_A_MODEL}`);
}

function failureOf(error: unknown): Failure {
  if (error instanceof Failure) return error;
  const { name, message, statusCode: status, responseBody, responseHeaders } = Object(error);
  if (NOT_SENT.test(name)) return new Failure("endpoint_rejected", message);
  // A stream's error part may hold a provider's plain JSON, or only text.
  const said = responseBody || (error instanceof Error ? message : JSON.stringify(error ?? ""));
  if (!(status >= 400)) return streamFailure(said);
  return httpFailure({ status, headers: new Headers(responseHeaders) }, said, "");
}
