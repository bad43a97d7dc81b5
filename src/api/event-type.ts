import * as z from "zod";

/** The schema of one type of event, without the fields that all events have. */
export function event<Type extends string, Shape extends z.ZodRawShape>(type: Type, shape: Shape) {
  return z.object({ type: z.literal(type), ...shape });
}

/** Where in its run something happened: a tool agent's turn, or a conductor's round and step. */
export const RunPosition = z.object({
  turn: z.int().optional(),
  round: z.int().optional(),
  step: z.int().optional(),
});
export type RunPosition = z.infer<typeof RunPosition>;
