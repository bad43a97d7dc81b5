// @module-tag slow
import { expect, onTestFinished, test } from "vitest";
import { ok } from "../../support/agents.ts";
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
  const put = (route, body) => ok(call(origin, keyIn(cwd, "tenant"), "PUT", route, body));
  return { baton, get, put };
}

test("search is by meaning from the start, and by words when the model cannot be had or the user says so", async () => {
  const cwd = scratch();
  const first = await started(cwd);
  expect(first.baton.output).toContain("Search      by words and by meaning");
  const { data } = await first.get("tools?query=mkdir&limit=3");
  expect(data.map(({ tool }) => tool)).toContain("create_directory");
  const { base_url, model } = await first.get("endpoints/local-embeddings");
  const price = { input: 2, output: 0 };
  await first.put("endpoints/local-embeddings", { base_url, model, price });
  await first.baton.stop();

  const hub = await serveOnLoopback((_, response) => void response.writeHead(404).end());
  onTestFinished(hub.close);
  const second = await started(cwd, { BATON_MODELS: scratch(), HF_ENDPOINT: hub.origin });
  expect(second.baton.output).toContain("Search goes without the local embeddings model.");
  expect(await second.get("search")).toMatchObject({ embeddings: null, error: null });
  expect((await second.get("tools?query=mkdir")).data).toEqual([]);
  await second.put("search", { embeddings: null });
  await second.baton.stop();

  const third = await started(cwd);
  expect(await third.get("search")).toMatchObject({ embeddings: null, configured: true });
  expect(await third.get("endpoints/local-embeddings")).toMatchObject({ price, has_api_key: true });
}, 300_000);
