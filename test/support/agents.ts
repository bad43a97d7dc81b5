import { EventSourceParserStream } from "eventsource-parser/stream";
import { afterAll, beforeAll, expect, onTestFinished, vi } from "vitest";
import { CLOSING } from "../../src/agent/examples-2.ts";
import { startBaton } from "./baton.ts";
import { startMcpServer } from "./mcp-server.ts";
import { startScriptedModel } from "./scripted-model.ts";

export const python = (code) => `\`\`\`python\n${code}\n\`\`\``;

/** One Baton for all the tests of a file. It is filled in before the first. */
export function batonForFile(options?) {
  const baton = {};
  beforeAll(async () => void Object.assign(baton, await startBaton(options)));
  afterAll(() => baton.close());
  return baton;
}

export const lastMessage = (request) => request.messages.at(-1).content;

/** What was said after the prompt's opening, which is a system message and any worked examples. */
export const conversationOf = ({ messages }) =>
  messages.slice(
    Math.max(
      0,
      messages.findLastIndex(({ content }) => content === CLOSING.at(-1).content),
    ) + 1,
  );

/** A scripted model that runs its task as one cell, and then answers with what that printed. */
export const runsItsInput = ({ messages }) =>
  messages.at(-2)?.content.startsWith("```python")
    ? messages.at(-1).content.trim().replace("\n", " ")
    : python(messages.at(-1).content);

/** A tool's input schema, in which every parameter is required. */
export const takes = (types) => ({
  type: "object",
  properties: Object.fromEntries(Object.entries(types).map(([name, type]) => [name, { type }])),
  required: Object.keys(types),
});

/** A promise that a test resolves, to hold a model or a tool at a chosen moment. */
export function gate() {
  const { promise, resolve } = Promise.withResolvers();
  onTestFinished(resolve);
  return { opened: promise, open: resolve };
}

export const eventually = (check) => vi.waitFor(check, { timeout: 30_000, interval: 50 });

export async function ok(reply) {
  const { status, body } = await reply;
  expect(status, JSON.stringify(body)).toBeLessThan(300);
  return body;
}

/** The events of an SSE response, as they come. */
export async function* eventsOf(response) {
  const frames = response.body
    .pipeThrough(new TextDecoderStream())
    .pipeThrough(new EventSourceParserStream());
  for await (const frame of frames) {
    const event = JSON.parse(frame.data);
    expect([frame.event, frame.id]).toEqual([event.type, event.seq?.toString()]);
    yield event;
  }
}

/** One session of a tenant, whose runs go to the agent named "agent" unless they say otherwise. */
export function sessionOf(baton, tenant, name = "main") {
  const path = `/v1/sessions/${name}`;
  const session = {
    path,
    post: (input, fields?, headers?) =>
      tenant.post(`${path}/runs`, { agent: "agent", input, ...fields }, headers),
    run: (input = "Do the task.", fields?) => ok(session.post(input, fields)),
    start: (input = "Do the task.", fields?) => session.run(input, { background: true, ...fields }),
    get: (run) => ok(tenant.get(`${path}/runs/${run.id}`)),
    resume: (run, answer) => tenant.post(`${path}/runs/${run.id}/resume`, answer),
    cancel: (run) => ok(tenant.post(`${path}/runs/${run.id}/cancel`)),
    variables: async () => (await ok(tenant.get(`${path}/variables`))).data,
    reaches: (run, status) =>
      eventually(async () => {
        const now = await session.get(run);
        expect(now.status, JSON.stringify(now.error)).toBe(status);
        return now;
      }),
    async events(type?) {
      const events = [];
      for (let after = 0; after !== null; ) {
        const page = await ok(tenant.get(`${path}/events?after=${after}`));
        events.push(...page.data);
        after = page.next;
      }
      return events.filter((event) => !type || event.type === type);
    },
    outputs: async () => (await session.events("cell.finished")).map((event) => event.output),
    /** A GET, or with a body a POST, that asks for server-sent events. */
    stream: (route, { body, headers, signal } = {}) =>
      fetch(baton.url + path + route, {
        method: body ? "POST" : "GET",
        headers: { authorization: `Bearer ${tenant.key}`, accept: "text/event-stream", ...headers },
        body: body && JSON.stringify(body),
        signal,
      }),
  };
  return session;
}

/**
 * For one test: a new tenant with a scripted model named "model", MCP servers (each a list of
 * tools, or options) and a tool agent named "agent".
 */
export async function setUpAgent(baton, { script, servers = {}, agent, endpoint, settings }) {
  const tenant = await baton.createTenant(settings);
  const model = await startScriptedModel(script);
  onTestFinished(model.close);
  await ok(
    tenant.put("/v1/endpoints/model", { base_url: model.url, model: "scripted", ...endpoint }),
  );
  const mcp = {};
  for (const [name, tools] of Object.entries(servers)) {
    const { config, ...options } = Array.isArray(tools) ? { tools } : tools;
    mcp[name] = await startMcpServer(options);
    onTestFinished(mcp[name].close);
    await ok(
      tenant.put(`/v1/servers/${encodeURIComponent(name)}`, { url: mcp[name].url, ...config }),
    );
  }
  await ok(tenant.put("/v1/agents/agent", { kind: "tools", model: "model", ...agent }));
  return { tenant, model, mcp, session: sessionOf(baton, tenant) };
}
