import { expect, onTestFinished, test } from "vitest";
import { Outages, RETRY_AFTER_MS } from "../../src/tenants/admission/outages.ts";
import { batonForFile, ok, python, sessionOf, setUpAgent, takes } from "../support/agents.ts";
import { startScriptedModel } from "../support/scripted-model.ts";

const baton = batonForFile();
const DOWN = { status: 503, headers: { "retry-after": "30" } };

async function setUp(main, backup) {
  const charges = [];
  const charge = {
    name: "charge",
    inputSchema: takes({ cents: "integer" }),
    handler: ({ cents }) => charges.push(cents),
  };
  const made = await setUpAgent(baton, { script: main, servers: { pay: [charge] } });
  const spare = await startScriptedModel(backup);
  onTestFinished(spare.close);
  await ok(made.tenant.put("/v1/endpoints/spare", { base_url: spare.url, model: "scripted" }));
  const config = { base_url: made.model.url, model: "scripted", fallback: ["spare"] };
  await ok(made.tenant.put("/v1/endpoints/model", config));
  return { ...made, spare, charges, config };
}

async function downIn(tenant) {
  const { data } = await ok(tenant.get("/v1/endpoints"));
  return data.filter(({ outage }) => outage).map(({ name }) => name);
}

test("a run goes on with the fallback, repeats no call, and spares later runs the wait", async () => {
  const { session, tenant, model, spare, charges } = await setUp(
    [python("pay.charge(cents=500)"), DOWN],
    [python("print('again')"), "Done."],
  );
  expect((await session.run()).output).toBe("Done.");
  expect(charges).toEqual([500]);
  expect(spare.requests[0].messages).toEqual(model.requests[1].messages);
  expect(await session.events("model.fell_back")).toMatchObject([
    { endpoint: "model", next: "spare", error: { code: "endpoint_unavailable" } },
  ]);
  const replies = await session.events("model.replied");
  expect(replies.map(({ endpoint }) => endpoint)).toEqual(["model", "spare", "spare"]);
  expect(replies[1].attempt).toBeGreaterThan(4);

  expect((await sessionOf(baton, tenant, "other").run()).output).toBe("Done.");
  expect(model.requests).toHaveLength(2);

  expect(await downIn(tenant)).toEqual(["model"]);
  const { outage } = await ok(tenant.get("/v1/endpoints/model"));
  expect(outage).toEqual({ since: expect.stringMatching(/Z$/), last_failed_at: outage.since });
  await ok(tenant.request("PATCH", "/v1/endpoints/model", { model: "mended" }));
  expect(await downIn(tenant)).toEqual([]);
});

test("an endpoint that was down is still asked when its fallback is down too", async () => {
  const gone = { status: 503, headers: { "retry-after": "600" } };
  const { session, tenant } = await setUp([DOWN, "Back."], ["Spare.", gone]);
  expect((await session.run()).output).toBe("Spare.");
  expect((await session.run()).output).toBe("Back.");
  expect((await session.run()).output).toBe("Back.");
  expect(await session.events("model.fell_back")).toHaveLength(2);
  expect(await downIn(tenant)).toEqual(["spare"]);
});

test("an endpoint with no fallback shows as down too, until it answers", async () => {
  const script = [{ status: 503, headers: { "retry-after": "600" } }, "Back."];
  const { session, tenant } = await setUpAgent(baton, { script });
  expect((await session.run()).error.code).toBe("endpoint_unavailable");
  expect(await downIn(tenant)).toEqual(["model"]);
  expect((await session.run()).output).toBe("Back.");
  expect(await downIn(tenant)).toEqual([]);
});

test("a refusal is not an outage, and a fallback must exist", async () => {
  const { session, tenant, spare, config } = await setUp([{ status: 401 }], ["Spare."]);
  expect((await session.run()).error.code).toBe("endpoint_rejected");
  expect(spare.requests).toEqual([]);
  expect((await tenant.delete("/v1/endpoints/spare")).status).toBe(409);
  for (const name of ["model", "spar"]) {
    const { body } = await tenant.put("/v1/endpoints/model", { ...config, fallback: [name] });
    expect(body.error.message).toMatch(/^fallback: /);
    const message = body.error.message.replace("fallback: ", "");
    expect(body.error.fields).toEqual([{ path: ["fallback"], message }]);
  }
});

test("one run at a time tries an endpoint that was down", () => {
  const outages = new Outages();
  outages.note("a", false, 0);
  expect(outages.admit(["a", "b"], 1)).toEqual({ down: ["a"], recovering: [] });
  expect(outages.admit(["a"], RETRY_AFTER_MS)).toEqual({ down: [], recovering: ["a"] });
  expect(outages.admit(["a"], RETRY_AFTER_MS + 1)).toEqual({ down: ["a"], recovering: [] });
  outages.note("a", false, RETRY_AFTER_MS + 1);
  const times = Object.values(outages.of("a")).map(Date.parse);
  expect(times).toEqual([0, RETRY_AFTER_MS + 1]);
  outages.note("a", true, RETRY_AFTER_MS + 2);
  expect(outages.admit(["a"], RETRY_AFTER_MS + 3)).toBeUndefined();
});
