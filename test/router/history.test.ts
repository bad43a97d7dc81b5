import { expect, test } from "vitest";
import { Baton } from "../../client/index.ts";
import { batonForFile, ok, python, setUpAgent } from "../support/agents.ts";

const baton = batonForFile();

test("what a worker's worker did is read whole, by event and in the export", async () => {
  const text = "x".repeat(5000);
  const { tenant } = await setUpAgent(baton, {
    servers: { shop: [{ name: "echo" }] },
    script: [python('kept = shop.echo(text="x" * 5000)'), "Done."],
  });
  for (const [name, agent] of Object.entries({ inner: "agent", outer: "inner" })) {
    const team = { kind: "conductor", model: "model", workflow: "single", workers: [{ agent }] };
    await ok(tenant.put(`/v1/agents/${name}`, team));
  }
  const session = new Baton({ url: baton.url, key: tenant.key }).session("main");
  const run = await session.run({ agent: "outer", input: "Echo." });
  const first = async (history, type) =>
    (await history.listEvents()).data.find((event) => event.type === type);
  const { child } = await first(session, "child.started");
  const path = `${child}.${(await first(session.child(run.id, child), "child.started")).child}`;
  const worker = session.child(run.id, path);
  const called = await worker.getEvent((await first(worker, "tool.called")).seq);
  const returned = await worker.getEvent((await first(worker, "tool.returned")).seq);
  expect([called.arguments, returned.value]).toEqual([{ text }, { text }]);

  const lines = (await (await session.export()).text())
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(lines.flatMap((line) => line.event ?? [])).toEqual((await session.listEvents()).data);
  const own = lines.flatMap((line) => (line.child?.name === path ? line.child : []));
  expect(own).toContainEqual({ of: run.id, name: path, event: called });
  expect(own).toContainEqual({ of: run.id, name: path, event: returned });
  expect(own.at(-1).variables.data).toMatchObject([{ name: "kept" }]);

  for (const seq of [0, 999]) await expect(session.getEvent(seq)).rejects.toThrow("no event");
  await expect(session.child(run.id, "child_999").listEvents()).rejects.toThrow("no child");
  await expect(session.child(run.id, "inner").listEvents()).rejects.toThrow("child.started");
  await session.delete();
  await expect(worker.listEvents()).rejects.toMatchObject({ status: 404 });
});
