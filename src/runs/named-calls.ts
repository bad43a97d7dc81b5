import { BatonError } from "../api/errors.ts";
import type { Grade } from "../api/grades.ts";
import type { ToolCall } from "../api/servers.ts";
import { Servers } from "./servers.ts";
import type { World } from "./world.ts";

/** Refuses, before the agent changes anything, a setup or a grade that no run could satisfy. */
export async function checkNamedCalls(
  world: World,
  setup: ToolCall | undefined,
  { verify, calls = [] }: Grade = {},
): Promise<void> {
  const expected = calls.map((call, at) => ({ call, path: `grade.calls.${at}` }));
  const named = [
    ...(setup ? [{ call: setup, path: "setup" }] : []),
    ...(verify ? [{ call: verify, path: "grade.verify" }] : []),
    ...expected,
  ];
  if (named.length === 0) return;
  const refuse = (path: string, fault: string) =>
    new BatonError("invalid_request", `${path}: ${fault}`);

  const version = await world.tenant.catalogVersion();
  const known = await world.catalog(version).servers(named.map(({ call }) => call.server));
  for (const { call, path } of named) {
    if (known.some(({ name }) => name === call.server)) continue;
    throw refuse(path, `there is no server "${call.server}". GET /v1/servers lists them.`);
  }

  const servers = new Servers(world);
  servers.expectVersion(version);
  for (const { call, path } of expected) {
    const { server, tool } = call;
    if ((await servers.tools(server, [tool])).length === 0) {
      const fix = "Give its name as the server lists it";
      throw refuse(path, `the server "${server}" has no tool "${tool}". ${fix}.`);
    }
    if (await servers.isReadOnly(server, tool)) {
      const fix = "Name only the calls that change something";
      throw refuse(path, `${server}/${tool} is read-only, so its calls are not counted. ${fix}.`);
    }
  }
}
