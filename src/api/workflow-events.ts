import { z } from "zod";
import { event } from "./event-type.ts";
import { Json } from "./json.ts";

export const WORKFLOW_EVENTS = [
  event("workflow.planned", { round: z.int(), steps: z.array(Json) }),
  event("step.started", { round: z.int(), step: z.int() }),
  event("step.finished", { round: z.int(), step: z.int() }),
] as const;
