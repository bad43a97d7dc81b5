import * as z from "zod";
import { Loading } from "./agents.ts";

/** What a tool agent can reach, and what showing its model all of that would cost. */
export const CatalogSize = z.object({
  servers: z.int(),
  tools: z.int(),
  /** Of every tool's definition, in the form that this agent's model reads. */
  estimated_tokens: z.int(),
  loading: Loading,
});
export type CatalogSize = z.infer<typeof CatalogSize>;
