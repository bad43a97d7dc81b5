import { afterAll, beforeAll, onTestFinished } from "vitest";
import { ok, sessionOf } from "../support/agents.ts";
import { startBaton } from "../support/baton.ts";
import { startMcpServer } from "../support/mcp-server.ts";
import { startScriptedModel } from "../support/scripted-model.ts";

/** A policy's reply, from steps of the form [worker, subtask, access]. */
export const plan = (...steps) =>
  ["model_id", "subtasks", "access_list"]
    .map((name, at) => `${name} = ${JSON.stringify(steps.map((step) => step[at] ?? []))}`)
    .join("\n");

export const ACCEPT = plan();
/** A refusal, which is not tried again. */
export const DOWN = { status: 401, content: "key revoked" };

export const lastMessage = (request) => request.messages.at(-1).content;
export const wholePrompt = (request) => request.messages.map(({ content }) => content).join("\n");
export const subtaskOf = (request) => lastMessage(request).split("Your subtask: ").at(-1);
/** A scripted worker that says who did what. */
export const signs = (name) => (request) => `${name} did ${subtaskOf(request)}`;

/** Starts a Baton for the test file. */
export function useConductors() {
  let baton: Awaited<ReturnType<typeof startBaton>>;
  beforeAll(async () => {
    baton = await startBaton();
  });
  afterAll(() => baton.close());

  /**
   * A new tenant with a scripted endpoint for `policy` and for each of `models`, and a conductor
   * named "agent" whose workers are those models unless it says otherwise.
   */
  async function setUp(options) {
    const { policy = ["unused"], models = { a: signs("a"), b: signs("b") } } = options;
    const { endpoints = {}, servers = {}, agents = {}, conductor, settings } = options;
    const tenant = await baton.createTenant(settings);
    const requests = {};
    for (const [name, script] of Object.entries({ policy, ...models })) {
      const model = await startScriptedModel(script);
      onTestFinished(model.close);
      requests[name] = model.requests;
      const endpoint = { base_url: model.url, model: "scripted", ...endpoints[name] };
      await ok(tenant.put(`/v1/endpoints/${name}`, endpoint));
    }
    for (const [name, tools] of Object.entries(servers)) {
      const server = await startMcpServer({ tools });
      onTestFinished(server.close);
      await ok(tenant.put(`/v1/servers/${name}`, { url: server.url }));
    }
    const workers = Object.keys(models).map((model) => ({ model }));
    const agent = { kind: "conductor", model: "policy", workers, ...conductor };
    for (const [name, config] of Object.entries({ ...agents, agent })) {
      await ok(tenant.put(`/v1/agents/${name}`, config));
    }
    return { tenant, requests, agent, session: sessionOf(baton, tenant) };
  }
  return { setUp, restart: () => baton.restart(), client: (key) => baton.client(key) };
}
