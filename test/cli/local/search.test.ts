import { expect, onTestFinished, test } from "vitest";
import { serveOnLoopback } from "../../support/loopback.ts";
import { startScriptedModel } from "../../support/scripted-model.ts";
import { scratch } from "../scratch.ts";
import { call, keyIn, startWithDefaults } from "./baton.ts";

async function started(cwd: string, env = {}) {
  const model = await startScriptedModel(["Hello."]);
  onTestFinished(model.close);
  const baton = startWithDefaults(cwd, ["--endpoint", model.url, "--model", "scripted"], env);
  const origin = await baton.ready();
  const get = async (route) => (await call(origin, keyIn(cwd, "tenant"), "GET", route)).body;
  return { baton, get };
}

test("search is by meaning from the start, and by words when the model cannot be had", async () => {
  const cwd = scratch();
  const first = await started(cwd);
  expect(first.baton.output).toContain("Search      by words and by meaning");
  const { data } = await first.get("tools?query=mkdir&limit=3");
  expect(data.map(({ tool }) => tool)).toContain("create_directory");
  await first.baton.stop();

  const hub = await serveOnLoopback((_, response) => void response.writeHead(404).end());
  onTestFinished(hub.close);
  const second = await started(cwd, { BATON_MODELS: scratch(), HF_ENDPOINT: hub.origin });
  expect(second.baton.output).toContain("Search goes without the local embeddings model.");
  expect(await second.get("search")).toMatchObject({ embeddings: null, error: null });
  expect((await second.get("tools?query=mkdir")).data).toEqual([]);
}, 300_000);
