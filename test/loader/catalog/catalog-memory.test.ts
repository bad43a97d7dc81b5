import { expect, test } from "vitest";
import {
  CatalogMemory,
  REMEMBERED_CHARACTERS,
} from "../../../src/loader/catalog/catalog-memory.ts";
import { catalogOf, storeOf, tool } from "../setup.ts";

function tenantWith(toolName: string) {
  const reads = [];
  const store = storeOf([
    { name: "shop", tools: [tool(toolName)] },
    { name: "bank", tools: [] },
  ]);
  return { store, reads, catalog: catalogOf(store, reads) };
}

const namesIn = async (catalog) => (await catalog.toolNames("shop")).map(({ name }) => name);

test("a tenant's second session reads nothing that its first has read", async () => {
  const memory = new CatalogMemory();
  const { catalog, reads } = tenantWith("buy");
  const session = () => {
    const own = memory.of("a", 1, catalog);
    return Promise.all([own.servers(null), own.toolNames("shop"), own.tools("shop", ["buy"])]);
  };
  expect(await session()).toEqual(await session());
  expect(reads).toEqual(["servers", "toolNames", "tools"]);
});

test("nothing passes to another tenant, or to an agent with fewer servers", async () => {
  const memory = new CatalogMemory();
  const a = memory.of("a", 1, tenantWith("buy").catalog);
  const b = memory.of("b", 1, tenantWith("sell").catalog);
  expect([await namesIn(a), await namesIn(b)]).toEqual([["buy"], ["sell"]]);
  expect(await a.servers(null)).toHaveLength(2);
  expect(await a.servers(["bank"])).toMatchObject([{ name: "bank" }]);
});

test("a newer version is read afresh, even if a read of the older one ends after it", async () => {
  const memory = new CatalogMemory();
  const { store, catalog } = tenantWith("buy");
  const late = Promise.withResolvers();
  const before = store.toolNames("shop");
  const older = namesIn(memory.of("a", 1, { toolNames: () => late.promise }));
  store.putServer("shop", "", [tool("sell")]);
  expect(await namesIn(memory.of("a", 2, catalog))).toEqual(["sell"]);
  late.resolve(before);
  await older;
  expect(await namesIn(memory.of("a", 2, catalog))).toEqual(["sell"]);
  expect(await namesIn(memory.of("a", 1, catalog))).toEqual(["sell"]);
});

test.each([
  [REMEMBERED_CHARACTERS - 1000, 1],
  [REMEMBERED_CHARACTERS, 2],
])("after %i more characters, a list has been read %i times", async (characters, times) => {
  const memory = new CatalogMemory();
  const { catalog, reads } = tenantWith("buy");
  await namesIn(memory.of("a", 1, catalog));
  await namesIn(memory.of("b", 1, { toolNames: async () => [{ name: "x".repeat(characters) }] }));
  await namesIn(memory.of("a", 1, catalog));
  expect(reads).toHaveLength(times);
});
