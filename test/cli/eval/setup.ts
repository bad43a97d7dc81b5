import { readFileSync } from "node:fs";
import path from "node:path";
import { expect, onTestFinished } from "vitest";
import { ok, setUpAgent } from "../../support/agents.ts";
import { CLI } from "../../support/before-all-files.ts";
import { startScriptedModel } from "../../support/scripted-model.ts";
import { launch } from "../local/baton.ts";
import { scratch } from "../scratch.ts";

/** A folder of `files` to run the command in, an agent, and an endpoint for each scripted model. */
export async function setUpCommand(baton, files, options, models = {}) {
  const made = await setUpAgent(baton, options);
  const folder = scratch(files);
  const requests = {};
  for (const [name, script] of Object.entries(models)) {
    const model = await startScriptedModel(script);
    onTestFinished(model.close);
    requests[name] = model.requests;
    await ok(made.tenant.put(`/v1/endpoints/${name}`, { base_url: model.url, model: "scripted" }));
  }
  const env = { BATON_URL: baton.url, BATON_KEY: made.tenant.key };
  const start = (line) =>
    launch(process.execPath, ["--no-warnings", CLI, ...line.split(" ")], folder, env);
  const cli = async (line, status = 0) => {
    const command = start(line);
    expect(await command.ended, command.output).toBe(status);
    return command.output;
  };
  const read = (name) => readFileSync(path.join(folder, name), "utf8");
  return {
    ...made,
    folder,
    requests,
    start,
    cli,
    read,
    report: () => JSON.parse(read("evals/tasks/report.json")),
  };
}
