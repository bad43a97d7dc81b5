import { runLoneCell, runToolAgent } from "../agent/loop.ts";
import type { Json } from "../api/json.ts";
import { runConductor } from "../conductor/loop.ts";
import { judgmentOf, playAndGrade, rewardOf } from "../rewards/grade.ts";
import { answerPrompt } from "../rewards/prompt.ts";
import { draftTasks, writeRubric } from "../rewards/writers.ts";
import type { Effects, Policy } from "../runs/effects/effects.ts";

export const runPolicy: Policy = (effects) => playAndGrade(effects, () => play(effects));

/** The one place that knows every kind of run. All are journalled, recovered and metered alike. */
async function play(effects: Effects): Promise<Json> {
  const { job } = effects.settings;
  switch (job.kind) {
    case "agent":
      return job.agent.kind === "tools"
        ? runToolAgent(effects, job.agent)
        : runConductor(effects, job.agent);
    case "cell":
      return runLoneCell(effects, job.agent);
    case "grader": {
      const { record, outcome } = effects.endedRun(job.run);
      return (await rewardOf(effects, record, outcome, job.grade)) as Json;
    }
    case "judge":
      return (await judgmentOf(effects, job.request)) as Json;
    case "rubrics":
      return writeRubric(effects, job.request);
    case "prompt":
      return answerPrompt(effects, job.request.model);
    case "tasks":
      return draftTasks(effects, job.request);
  }
}
