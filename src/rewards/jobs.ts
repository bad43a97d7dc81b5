import type { Job } from "../api/grades.ts";
import type { Json } from "../api/json.ts";
import type { Effects } from "../runs/effects.ts";
import { rewardOf } from "./grade.ts";
import { draftTasks, writeRubric } from "./writers.ts";

/** A job is a run of its own, so it is journalled, recovered and metered as any run is. */
export async function runJob(effects: Effects, job: Job): Promise<Json> {
  switch (job.kind) {
    case "grader": {
      const { record, outcome } = effects.endedRun(job.run);
      return (await rewardOf(effects, record, outcome, job.grade)) as Json;
    }
    case "rubrics":
      return writeRubric(effects, job.request);
    case "tasks":
      return draftTasks(effects, job.request);
  }
}
