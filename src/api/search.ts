import * as z from "zod";
import { Name } from "./names.ts";

/** How the catalog is searched. */
export const SearchConfig = z.strictObject({
  embeddings: Name.nullable().describe(
    "The endpoint that gives vectors for search by meaning. Null searches by words alone.",
  ),
});
export type SearchConfig = z.infer<typeof SearchConfig>;

export const SearchStatus = z.object({
  ...SearchConfig.shape,
  /** There is a setting, even if it is for words alone. */
  configured: z.boolean(),
  /** The setting is the operator's. */
  shared: z.boolean(),
  tools: z.int(),
  /** The tools that can be found by meaning. */
  embedded: z.int(),
  /** Why the last request for vectors failed, until one succeeds. */
  error: z.string().nullable(),
});
export type SearchStatus = z.infer<typeof SearchStatus>;
