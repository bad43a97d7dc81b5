import * as fc from "fast-check";
import { expect, test } from "vitest";
import { parameterAliases, serverAliases, toolAliases } from "../../../src/loader/names/aliases.ts";
import { awkwardNames, loaderOf, python, SEEDED, tool } from "../setup.ts";

const KINDS = [serverAliases, toolAliases, parameterAliases];

test.each([
  ["get-item", "get_item"],
  ["2fa.check", "_2fa_check"],
  ["class", "class_"],
  ["match", "match"],
  ["X-Version", "X_Version"],
  ["天气 查询", "天气_查询"],
  ["ﬁle", "file"],
  ["ｃｌａｓｓ", "class_"],
  ["a🙂b", "a_b"],
  ["__class__", "__class___tool"],
])("the tool %s is %s in Python", (name, alias) => {
  expect(toolAliases([name]).get(name)).toBe(alias);
});

test.each(["time", "json", "print", "filter", "load_tools", "ToolError", "__builtins__"])(
  "a server does not hide %s",
  (name) => expect(serverAliases([name]).get(name)).toBe(`${name}_server`),
);

test("where names collide, the one that needed no change keeps it and the others get a hash", () => {
  const aliases = toolAliases(["get-item", "get_item", "get.item"]);
  expect(aliases.get("get_item")).toBe("get_item");
  expect(aliases.get("get-item")).toMatch(/^get_item_[0-9a-f]{4}$/);
  expect(aliases.get("get.item")).toMatch(/^get_item_[0-9a-f]{4}$/);
  expect(serverAliases(["time", "time_server"]).get("time")).toMatch(/^time_server_[0-9a-f]{4}$/);
});

test("a hash steps aside for a tool that already has that name", () => {
  const hashed = toolAliases(["a-b", "a_b"]).get("a-b");
  const aliases = toolAliases(["a-b", "a_b", hashed]);
  expect(aliases.get(hashed)).toBe(hashed);
  expect(new Set(aliases.values()).size).toBe(3);
});

test("aliases are distinct, never another's name, and the same in any order", async () => {
  await fc.assert(
    fc.property(awkwardNames, fc.constantFrom(...KINDS), (names, aliasesOf) => {
      const aliases = aliasesOf(names);
      expect(new Set(aliases.values()).size).toBe(names.length);
      expect(aliasesOf(names.toReversed())).toEqual(aliases);
      for (const [name, alias] of aliases)
        expect(alias === name || !names.includes(alias)).toBe(true);
    }),
    SEEDED,
  );
});

test("Python reads every alias as itself, and no server's hides one of its own names", async () => {
  const own = python(
    "import builtins, sys; result = dir(builtins) + [m for m in sys.stdlib_module_names if m[0] != '_']",
  );
  expect(own.filter((name) => own.includes(serverAliases([name]).get(name)))).toEqual([]);
  const aliases = (await fc.sample(awkwardNames, SEEDED)).flatMap((names) =>
    KINDS.flatMap((kind) => [...kind(names).values()]),
  );
  const read = python(
    "import ast; result = [ast.parse(f'f({a}=1)').body[0].value.keywords[0].arg for a in given]",
    aliases,
  );
  expect(read).toEqual(aliases);
});

test("native functions have distinct legal names that resolve to their tools", async () => {
  await fc.assert(
    fc.asyncProperty(awkwardNames, awkwardNames, async (serverNames, toolNames) => {
      const servers = serverNames.map((name) => ({
        name,
        tools: toolNames.map((name) => tool(name)),
      }));
      const all = serverNames.flatMap((server) => toolNames.map((tool) => ({ server, tool })));
      const functions = await loaderOf(servers, null, "json").functions(all);
      expect(new Set(functions.map(({ definition }) => definition.name)).size).toBe(all.length);
      const fresh = loaderOf(servers.toReversed(), null, "json");
      for (const { definition, server, tool } of functions) {
        expect(definition.name).toMatch(/^[A-Za-z_][\w-]{0,63}$/);
        expect(await fresh.resolveFunction(definition.name)).toEqual({ server, tool });
      }
    }),
    { ...SEEDED, numRuns: 60 },
  );
});
