import { onTestFinished } from "vitest";
import { EndpointConfig } from "../../src/api/endpoints.ts";
import type { ChatRequest, Piece } from "../../src/models/chat.ts";
import { complete } from "../../src/models/complete.ts";
import { endpointModel } from "../../src/models/protocols.ts";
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
  const deltas: Piece[] = [];
  const ask = async (
    request: Partial<ChatRequest> = {},
    { fetch: send = fetch, signal = new AbortController().signal } = {},
  ) =>
    complete(
      await endpointModel(endpoint, send),
      { messages: [{ role: "user", content: "Go." }], ...request },
      { signal, onDelta: (one) => deltas.push(one) },
    );
  const shown = (kind: Piece["kind"]) =>
    deltas.flatMap((delta) => (delta.kind === kind ? delta.text : [])).join("");
  return { ...model, endpoint, ask, deltas, shown };
}
