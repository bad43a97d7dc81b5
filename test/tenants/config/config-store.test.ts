import { expect, test } from "vitest";
import { NEWEST_PROMPT_VERSION } from "../../../src/api/agents.ts";
import { MAX_ENTRIES, MAX_ENTRY_BYTES } from "../../../src/tenants/config/config-store.ts";
import { listViews } from "../../../src/tenants/config/config-views.ts";
import { MAX_KEYS } from "../../../src/tenants/security/keys.ts";
import { addAgent, endpoint, failsWith, tenantParts, tenantWithAgent, thrownBy } from "../parts.ts";

function sized(name, bytes) {
  const empty = JSON.stringify(endpoint(name, { parameters: { stop: "" } })).length;
  return endpoint(name, { parameters: { stop: "x".repeat(bytes - empty) } });
}

test.each(Object.entries(MAX_ENTRIES))(
  "a tenant holds up to its limit of the kind %s",
  (kind, limit) => {
    const { store } = tenantParts();
    for (let n = 0; n < limit; n++) store.put(kind, { name: `n${n}` });
    expect(thrownBy(() => store.put(kind, { name: "more" }))).toMatchObject(failsWith("too_large"));
    expect(thrownBy(() => store.put(kind, { name: "n0" }))).toBeNull();
    store.delete(kind, "n0");
    expect(thrownBy(() => store.put(kind, { name: "more" }))).toBeNull();
  },
);

test("a tenant holds up to its limit of keys", () => {
  const { keys } = tenantParts();
  const add = (hash) => keys.add(hash, { role: "run", description: "" });
  for (let n = 0; n < MAX_KEYS; n++) add(`hash${n}`);
  expect(thrownBy(() => add("more"))).toMatchObject(failsWith("too_large"));
});

test("an entry may be as large as its limit, and a page of such entries ends early", () => {
  const { store } = tenantParts();
  expect(thrownBy(() => store.put("endpoint", sized("a", MAX_ENTRY_BYTES + 1)))).toMatchObject(
    failsWith("too_large"),
  );
  for (const name of "abcdef") store.put("endpoint", sized(name, MAX_ENTRY_BYTES));
  expect(listViews(store, "endpoint", { after: "", limit: 100 }).next).toBe("d");
  expect(listViews(store, "endpoint", { after: "d", limit: 100 })).toMatchObject({
    data: [{ name: "e" }, { name: "f" }],
    next: null,
  });
});

test("an agent keeps its prompt version when a newer one is released", ({ onTestFinished }) => {
  const { store } = tenantWithAgent();
  const versionOf = (name) => store.get("agent", name).value.prompt_version;
  const old = NEWEST_PROMPT_VERSION.tools++;
  onTestFinished(() => {
    NEWEST_PROMPT_VERSION.tools = old;
  });
  addAgent(store, "agent", { instructions: "Changed" });
  addAgent(store, "new");
  expect([versionOf("agent"), versionOf("new")]).toEqual([old, old + 1]);
  addAgent(store, "agent", { prompt_version: old + 1 });
  expect(versionOf("agent")).toBe(old + 1);
});
