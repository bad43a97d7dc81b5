import path from "node:path";
import { Validator } from "@cfworker/json-schema";
import { expect, test } from "vitest";
import { readConfig } from "../../../cli/config/read.ts";
import { jsonSchema } from "../../../cli/config/schema.ts";
import { scratch } from "../scratch.ts";

const variable = (name) => `$\{${name}}`;
const CONFIG = {
  endpoints: { m: { base_url: `${variable("HOST")}/v1`, model: "m", api_key: variable("KEY") } },
  servers: { "the crm": { url: "https://crm.example.com/mcp", description: variable("KEY") } },
  agents: { a: { kind: "tools", model: "m", instructions: `Say ${variable("KEY")}.` } },
};

function read(content, env = { HOST: "https://gpu.example.com", KEY: "sk-1" }) {
  const text = typeof content === "string" ? content : JSON.stringify(content, null, 2);
  return readConfig(path.join(scratch({ "baton.jsonc": text }), "baton.jsonc"), env);
}

test("variables are filled in, except in what a model reads", () => {
  expect(read(CONFIG)).toMatchObject({
    ...CONFIG,
    endpoints: { m: { base_url: "https://gpu.example.com/v1", api_key: "sk-1" } },
  });
});

test("a file reads the same with a byte order mark, CRLF, comments and trailing commas", () => {
  const saved = `\ufeff// Mine\n${JSON.stringify(CONFIG, null, "\t").replace(/\n}$/, ",\n}")}`;
  expect(read(saved.replaceAll("\n", "\r\n"))).toEqual(read(CONFIG));
});

test("spaces around a model's name or a URL are dropped", () => {
  const { endpoints } = read({
    endpoints: { m: { base_url: " https://a.example ", model: " m " } },
  });
  expect(endpoints.m).toMatchObject({ base_url: "https://a.example", model: "m" });
});

test.each([
  [CONFIG, "endpoints.m.api_key: it needs the environment variable KEY"],
  [{ agents: { a: { kind: "tools" } } }, "agents.a.model: this is missing"],
  [{ agent: {} }, 'there is no field "agent"'],
  [{ agents: { "a b": {} } }, "use 1 to 128 of the characters"],
  [{ servers: { git: { command: "uvx" } } }, "goes in mcp.json"],
  ["", "baton.jsonc is empty"],
  ["// Nothing yet.", "baton.jsonc is empty"],
  ["null", "expected object"],
  [
    '{"agents": {"a": {"approve": ["*"],\n"approve": []}}}',
    'line 2, column 1: "approve" is given twice',
  ],
  ['{"agents": {,}}', "line 1, column 13"],
  ["[".repeat(100_000), "nests more than 128 levels"],
])("a fault is named with its place (%#)", (content, message) => {
  expect(() => read(content, {})).toThrow(message);
});

test("the JSON Schema takes a file as it is written, and marks a misspelt field", () => {
  const isValid = (value) =>
    new Validator(JSON.parse(JSON.stringify(jsonSchema())), "7").validate(value).valid;
  expect(isValid(CONFIG)).toBe(true);
  expect(isValid({ agents: { a: { kind: "tools", model: "m", aprove: [] } } })).toBe(false);
});
