// A real Baton with WorkBench's tools and a world for each episode, for `training/experiment
// workbench`. It takes the data's folder, a split to test on and a folder for the task files. It
// prints its address and key, and ends with its input, so that it cannot outlive its caller.
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import path from "node:path";
import { startScriptedModel } from "../../test/support/scripted-model.ts";
import { rowOf, startTestbed } from "../quality/baton.ts";
import type { SuiteTask } from "../quality/suite.ts";
import { workbench } from "../quality/workbench/suite.ts";

/** The agent's endpoint, which the caller replaces with each model that it scores. */
const ENDPOINT = "local";
/** A skill's call and the answer, with room to mend a mistake. */
const MAX_TURNS = 4;

const [data = "", split = "", folder = ""] = process.argv.slice(2);
const train = workbench(data, "train", "either");
const files = { "train.jsonl": train.tasks, [`${split}.jsonl`]: workbench(data, split).tasks };
const none = await startScriptedModel(() => ({ status: 400, content: "No model is served yet." }));
const placeholder = { base_url: none.url, model: "none", context_tokens: 8192 };
const testbed = await startTestbed(train, placeholder);
try {
  for (const [file, tasks] of Object.entries(files)) {
    await testbed.offer(tasks);
    const lines = tasks.map((task) => `${JSON.stringify(rowOf(task, train.now))}\n`);
    writeFileSync(path.join(folder, file), lines.join(""));
  }
  await testbed.baton.endpoints.put(ENDPOINT, placeholder);
  // Training denies approvals, and here every change is made to a copy.
  const settings = { model: ENDPOINT, allow: ["*"], max_turns: MAX_TURNS };
  await testbed.putAgent(train.tasks[0] as SuiteTask, settings);
  console.log(JSON.stringify({ url: testbed.env.BATON_URL, key: testbed.env.BATON_KEY }));
  await once(process.stdin.resume(), "end");
  await testbed.requireVectors();
} finally {
  await Promise.all([testbed.close(), none.close()]);
}
