import type { ProtocolName } from "../api/endpoints.ts";
import { WORKER_URL, type WorkerModels } from "../api/worker-models.ts";
import { httpModel, type Protocol } from "./attempt.ts";
import type { Endpoint, Model } from "./chat.ts";
import { chatCompletions } from "./chat-completions.ts";

type Adapter = (endpoint: Endpoint) => Protocol;

/** The AI SDK's providers are large, so an isolate evaluates one only when it first needs it. */
const ADAPTERS: Record<ProtocolName, () => Promise<Adapter>> = {
  openai: async () => chatCompletions,
  anthropic: async () => (await import("./ai-sdk/anthropic.ts")).anthropic,
  google: async () => (await import("./ai-sdk/google.ts")).google,
  "openai-responses": async () => (await import("./ai-sdk/openai-responses.ts")).openAiResponses,
};

/** The model behind an endpoint, for one reply. Unless it is the Worker's `own`, it uses `send`. */
export async function endpointModel(
  endpoint: Endpoint,
  send: typeof fetch,
  own?: WorkerModels,
): Promise<Model> {
  if (endpoint.base_url === WORKER_URL) {
    const { workerModel } = await import("./ai-sdk/worker-model.ts");
    return httpModel(endpoint, workerModel(endpoint, own), send);
  }
  const adapter = await ADAPTERS[endpoint.protocol ?? "openai"]();
  return httpModel(endpoint, adapter(endpoint), send);
}
