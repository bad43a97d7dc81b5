import { expect, test } from "vitest";
import { differences } from "../../cli/config/differences.ts";
import { batonForFile, eventually, ok, python, sessionOf, setUpAgent } from "../support/agents.ts";
import { batonAs } from "./command.ts";
import { scratch } from "./scratch.ts";

const baton = batonForFile();

test("a change is saved, tried, compared and promoted, and an evaluation gets the version that it means", async () => {
  const { tenant } = await setUpAgent(baton, {
    script: () => python("final_answer(2)"),
    agent: { instructions: "Greet.\nBe brief." },
  });
  const agent = { kind: "tools", model: "model", instructions: "Greet.\nBe warm." };
  const cwd = scratch({
    "baton.jsonc": JSON.stringify({ agents: { agent } }),
    "other.jsonc": JSON.stringify({ agents: { agent: { ...agent, instructions: "Wave." } } }),
    "ended.jsonc": JSON.stringify({ agents: { agent: { ...agent, candidate: null } } }),
    "tasks.csv": "question,answer\n1+1,2\n",
  });
  const cli = async (line) => {
    const { status, stdout, stderr } = await batonAs(baton, tenant)(line.split(" "), { cwd });
    expect(status, stderr).toBe(0);
    return stdout;
  };
  expect(await cli("versions save agent")).toContain(
    "Version 2 of agent is saved, and is not live",
  );
  expect(await cli("versions diff agent 1 2")).toContain(
    "instructions:\n   Greet.\n  -Be brief.\n  +Be warm.\n",
  );
  expect(await cli("versions try agent --share 1")).toContain("100% of new sessions get version 2");
  expect(await cli("versions agent")).toMatch(/\n2 .* candidate, 100% +instructions\n1 .* live\n/);

  await cli("eval tasks.csv --agent agent");
  await sessionOf(baton, tenant).run();
  await eventually(async () => {
    const { data } = await ok(tenant.get("/v1/runs?status=completed"));
    expect(data.map((run) => run.agent_version)).toEqual([2, 1]);
  });
  expect(await cli("versions compare agent")).toMatch(/too few sessions to tell|too early to tell/);
  expect(await cli("summary --by version --agent agent")).toMatch(/\n1 +1 +1 +0 +0 +1\.00 +- /);

  expect(await cli("eval tasks.csv --agent agent agent@2")).toMatch(/\nagent@2 /);
  const { data } = await ok(tenant.get("/v1/runs?limit=1"));
  expect(data).toMatchObject([{ agent: "agent", agent_version: 2, input: "1+1" }]);

  await cli("versions promote agent");
  expect(await cli("apply")).toContain("0 changes");

  const sides = async () => {
    const { version, candidate } = await ok(tenant.get("/v1/agents/agent"));
    return [version, candidate?.version];
  };
  await cli("versions try agent 1 --share 0.1");
  expect(await cli("apply other.jsonc")).toContain("Version 1 stays the candidate.");
  expect(await sides()).toEqual([3, 1]);
  await cli("apply other.jsonc --prune");
  expect(await sides()).toEqual([3, undefined]);
  await ok(tenant.put("/v1/agents/agent/candidate", { version: 2, share: 0.1 }));
  expect(await cli("apply")).toContain("version 2 is promoted.");
  expect(await sides()).toEqual([2, undefined]);
  await ok(tenant.put("/v1/agents/agent/candidate", { version: 1, share: 0.1 }));
  await cli("apply ended.jsonc");
  expect(await sides()).toEqual([2, undefined]);
  expect(differences("agents", { candidate: null }, {})).toEqual([]);
});
