// What users write for `createBaton({ models })`. The package's types include this file.
import * as z from "zod";
import { EndpointConfig } from "./endpoints.ts";

/** The parts of an AI SDK language model that Baton uses. They are the same in AI SDK 6 and 7. */
export interface LanguageModel {
  readonly specificationVersion: "v3" | "v4";
  doStream(options: never): PromiseLike<unknown>;
}

/** A function is called for each request, with the Worker's bindings. */
export type ModelSource<Env> =
  LanguageModel | ((env: Env) => LanguageModel | PromiseLike<LanguageModel>);

// An object with refinements cannot be picked from, but one made of its fields can.
const Settings = z.strictObject(EndpointConfig.shape).pick({
  description: true,
  context_tokens: true,
  max_output_tokens: true,
  price: true,
  parameters: true,
  timeout_seconds: true,
  fallback: true,
});

/** A model, alone or with an endpoint's settings. */
export type WorkerModel<Env> =
  ModelSource<Env> | ({ model: ModelSource<Env> } & z.input<typeof Settings>);

export const NOT_A_MODEL =
  'give a language model of AI SDK 6 or later, such as anthropic("claude-sonnet-4-5"), or a function of env that returns one';

export function isLanguageModel(value: unknown): value is LanguageModel {
  const { specificationVersion, doStream } = Object(value);
  return ["v3", "v4"].includes(specificationVersion) && typeof doStream === "function";
}

export const CheckedModel = Settings.extend({
  model: z.custom<ModelSource<object>>(
    (model) => typeof model === "function" || isLanguageModel(model),
    NOT_A_MODEL,
  ),
});
export type CheckedModel = z.output<typeof CheckedModel>;

/** The models that this deploy of the Worker was made with, and its bindings. */
export interface WorkerModels {
  models: Map<string, CheckedModel>;
  env: object;
}

/** The stored `base_url` of such a model's endpoint. No request can save it, since it is not HTTP. */
export const WORKER_URL = "worker://models";
