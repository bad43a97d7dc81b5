import path from "node:path";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { addressOf } from "../../cli/connection.ts";
import { scratch } from "./scratch.ts";

const LOCAL = { url: "http://127.0.0.1:9000", key: "local-key" };
const project = () =>
  scratch({ ".baton/url": `${LOCAL.url}\n`, ".baton/tenant.key": `${LOCAL.key}\n`, "src/a": "" });

beforeEach(() => {
  vi.stubEnv("BATON_URL", undefined);
  vi.stubEnv("BATON_KEY", undefined);
});
afterEach(() => void vi.unstubAllEnvs().restoreAllMocks());

test("options come first, then the environment, then the nearest local Baton", () => {
  const folder = project();
  vi.spyOn(process, "cwd").mockReturnValue(path.join(folder, "src"));
  expect(addressOf({})).toEqual(LOCAL);
  vi.stubEnv("BATON_URL", "https://baton.example");
  vi.stubEnv("BATON_KEY", "theirs");
  expect(addressOf({ key: "given" })).toEqual({ url: "https://baton.example", key: "given" });
  expect(addressOf({ state: path.join(folder, ".baton") })).toEqual(LOCAL);
});

test("the local key goes to no other address", () => {
  const state = path.join(project(), ".baton");
  expect(addressOf({ state, url: "http://localhost:9000/" })).toEqual(LOCAL);
  expect(() => addressOf({ state, url: "https://baton.example" })).toThrow("needs a key");
  expect(() => addressOf({ state: scratch() })).toThrow('Run "baton dev"');
});
