import { onTestFinished } from "vitest";
import { EndpointConfig } from "../../src/api/endpoints.ts";
import type { ChatOptions, ChatRequest, Delta } from "../../src/models/chat.ts";
import { complete } from "../../src/models/complete.ts";
import { startScriptedModel } from "../support/scripted-model.ts";

/** A scripted model for the length of one test, and a way to ask it. */
export async function scriptedEndpoint(
  script: Parameters<typeof startScriptedModel>[0],
  fields = {},
) {
  const model = await startScriptedModel(script);
  onTestFinished(model.close);
  const config = EndpointConfig.parse({ base_url: model.url, model: "small", ...fields });
  const endpoint = { name: "policy", ...config };
  const deltas: Delta[] = [];
  const ask = (request: Partial<ChatRequest> = {}, options: Partial<ChatOptions> = {}) =>
    complete(
      endpoint,
      { messages: [{ role: "user", content: "Go." }], ...request },
      {
        fetch,
        signal: new AbortController().signal,
        onDelta: (one) => deltas.push(one),
        ...options,
      },
    );
  const shown = (kind: Delta["kind"]) =>
    deltas.flatMap((delta) => (delta.kind === kind ? delta.text : [])).join("");
  return { ...model, endpoint, ask, deltas, shown };
}
