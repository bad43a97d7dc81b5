import { expect, test } from "vitest";
import { BUILT_INS } from "../../../src/agent/built-ins/registry.ts";

test("the loading functions are shown as prompt version 1 was released, byte for byte", () => {
  const shown = BUILT_INS.filter(({ loading }) => loading).map(({ definition }) => definition);
  expect(shown.map((definition) => JSON.stringify(definition))).toEqual([
    '{"name":"search_tools","description":"Finds tools on any server.","parameters":{"type":"object","properties":{"query":{"type":"string"}},"required":["query"]}}',
    '{"name":"load_server","description":"Opens a server, and shows its tools.","parameters":{"type":"object","properties":{"server":{"type":"string"},"page":{"type":"integer"}},"required":["server"]}}',
    `{"name":"load_tools","description":"Makes some of a server's tools callable.","parameters":{"type":"object","properties":{"server":{"type":"string"},"tools":{"type":"array","items":{"type":"string"}}},"required":["server","tools"]}}`,
  ]);
});
