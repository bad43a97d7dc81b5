import { expect, test } from "vitest";
import { batonForFile, ok, setUpAgent, takes } from "../support/agents.ts";

const baton = batonForFile();

const tools = (count) =>
  Array.from({ length: count }, (_, at) => ({
    name: `tool_${at}`,
    description: "Looks a thing up. ".repeat(1 + (at % 7)),
    inputSchema: takes({ id: "string", limit: "integer" }),
  }));

test.each(["code", "json"])(
  "the estimate from a sample is near what an eager %s agent is really sent",
  async (calling) => {
    const { tenant, session, model } = await setUpAgent(baton, {
      script: ["Done."],
      servers: {
        large: tools(calling === "code" ? 240 : 110),
        small: tools(3),
        empty: [],
        other: tools(9),
      },
      agent: { calling, loading: "eager", servers: ["large", "small", "empty"] },
      endpoint: { context_tokens: 200_000 },
    });
    await session.run();
    const [{ messages, tools: functions }] = model.requests;
    const sent =
      (functions ? JSON.stringify(functions.map((one) => one.function)) : messages[0].content)
        .length / 4;
    const size = await ok(tenant.get("/v1/tools/size?agent=agent"));
    expect(size).toMatchObject({
      servers: 3,
      tools: calling === "code" ? 243 : 113,
      loading: "eager",
    });
    expect(size.estimated_tokens / sent).toBeCloseTo(1, 1);
  },
);

test("an empty catalog has no size, and only a tool agent has a catalog", async () => {
  const { tenant } = await setUpAgent(baton, { script: ["Done."] });
  await ok(
    tenant.put("/v1/agents/team", {
      kind: "conductor",
      model: "model",
      workers: [{ agent: "agent" }],
    }),
  );
  const size = (agent) => tenant.get(`/v1/tools/size?agent=${agent}`);
  expect(await ok(size("agent"))).toMatchObject({ tools: 0, estimated_tokens: 0 });
  expect([(await size("team")).status, (await size("nobody")).status]).toEqual([400, 404]);
});
