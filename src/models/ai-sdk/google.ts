import { createGoogle } from "@ai-sdk/google";
import { isObject, parseExact } from "../../api/exact-json.ts";
import { type Json, nestsDeeperThan } from "../../api/json.ts";
import { LIMITS } from "../../api/limits.ts";
import { Failure } from "../failures.ts";
import { sdkProtocol } from "./protocol.ts";

interface Chunk {
  candidates?: {
    content?: { parts?: { functionCall?: { args?: Json } }[] };
    continuationToken?: string;
  }[];
}

/** The Gemini API. It caches prompts without being asked. */
export const google = sdkProtocol({
  // The model's name becomes part of the URL's path.
  model: (settings, name) =>
    createGoogle(settings).chat(name.split("/").map(encodeURIComponent).join("/")),
  rewrite,
});

/**
 * A call's arguments come as an object, whose long numbers the SDK would round, so it is handed
 * them as text. It would also follow a continuation token with requests that no budget had allowed.
 */
function rewrite(data: string): string {
  if (!/"(functionCall|continuationToken)"/.test(data)) return data;
  if (nestsDeeperThan(data, 2 * LIMITS.jsonDepth)) {
    throw new Failure("endpoint_rejected", "a tool call in its reply is nested too deeply");
  }
  const chunk = parseExact<Chunk>(data);
  for (const candidate of chunk.candidates ?? []) {
    delete candidate.continuationToken;
    for (const { functionCall: call } of candidate.content?.parts ?? []) {
      if (call && isObject(call.args)) call.args = JSON.stringify(call.args);
    }
  }
  return JSON.stringify(chunk);
}
