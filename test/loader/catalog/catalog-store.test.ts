import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { syntheticCatalog } from "../../../bench/catalogs.ts";
import { LIMITS } from "../../../src/api/limits.ts";
import { memoryDatabase } from "../../support/database.ts";
import { SEEDED, storeOf, tool } from "../setup.ts";

const SERVERS = [
  {
    name: "weather-api",
    description: "Meteorology for any city",
    tools: [tool("getForecast", { postcode: {} }, [], "Predicts rain"), tool("list-alerts")],
  },
  { name: "files", tools: [tool("delete_directory"), tool("search"), tool("do_it")] },
  { name: "12306", tools: [tool("tickets", {}, [], "查询火车票余票"), tool("search")] },
  { name: "GitHub", tools: [tool("open_issue", {}, [], "Opens an issue at the café")] },
];

const rowsWritten = (database) => database.query("SELECT total_changes() AS rows")[0].rows;
const found = (store, query, scope = null) =>
  store.search(scope, query, 10).map(({ tool }) => tool);

describe("storing", () => {
  test("an unchanged listing, in any order, writes nothing and keeps the version", () => {
    const database = memoryDatabase();
    const store = storeOf(SERVERS, database);
    const before = [store.version(), rowsWritten(database)];
    store.putServer("files", "", SERVERS[1].tools.toReversed());
    store.deleteServer("never-added");
    expect([store.version(), rowsWritten(database)]).toEqual(before);
  });

  test("a changed or deleted server leaves nothing of its old tools", () => {
    const store = storeOf(SERVERS);
    const version = store.version();
    store.putServer("weather-api", "Tides", [tool("get_tide")]);
    store.deleteServer("GitHub");
    expect(store.version()).toBe(version + 2);
    expect(found(store, "rain meteorology github issue")).toEqual([]);
    expect(store.toolNames("weather-api")).toEqual([{ name: "get_tide", alias: "get_tide" }]);
    expect(store.servers(null).map(({ alias }) => alias)).toEqual([
      "_12306",
      "files",
      "weather_api",
    ]);
  });

  test("tools that cannot be used are reported, and the others kept", () => {
    const deep = JSON.parse(`${'{"items":'.repeat(200)}{}${"}".repeat(200)}`);
    const unused = tool("sound");
    unused.inputSchema.$defs = { Unused: { $ref: "#/nowhere" } };
    const listing = [
      unused,
      tool("dangling", { t: { $ref: "#/$defs/Missing" } }),
      tool("remote", { t: { $ref: "https://example.com/schema.json" } }),
      tool("inherited", { t: { $ref: "#/constructor/prototype" } }),
      tool("huge", {}, [], "x".repeat(3_000_000)),
      tool("deep", { deep }),
      tool("two\nlines"),
      tool("sound"),
    ];
    const { toolCount, skipped } = storeOf([]).putServer("s", "", listing);
    expect(toolCount).toBe(1);
    expect(skipped.map(({ tool }) => tool)).toEqual(listing.slice(1).map(({ name }) => name));
    expect(skipped[0].reason).toContain("#/$defs/Missing");
  });

  test("past the limit on servers a new one is refused, and an old one can still change", () => {
    const store = storeOf(syntheticCatalog(LIMITS.serversPerTenant, 1));
    expect(() => store.putServer("extra", "", [])).toThrow(/at most 2000 servers/);
    expect(store.putServer("billing-0", "", [tool("a"), tool("b")]).toolCount).toBe(2);
    store.deleteServer("billing-0");
    expect(store.putServer("extra", "", [tool("a")]).toolCount).toBe(1);
  });

  test("past the limit on tools the old listing stays whole", () => {
    const store = storeOf(SERVERS);
    const before = [store.version(), store.servers(null), store.toolNames("files")];
    const tools = Array.from({ length: LIMITS.toolsPerTenant }, (_, at) => tool(`t${at}`));
    expect(() => store.putServer("files", "", tools)).toThrow(
      expect.objectContaining({ code: "too_large" }),
    );
    expect([store.version(), store.servers(null), store.toolNames("files")]).toEqual(before);
  });

  test("adding, changing and deleting a server scan none of the other servers' rows", () => {
    const database = memoryDatabase();
    const store = storeOf(SERVERS, database);
    const { query } = database;
    const plans = [];
    database.query = (sql, ...parameters) => {
      plans.push(...query(`EXPLAIN QUERY PLAN ${sql}`, ...parameters).map(({ detail }) => detail));
      return query(sql, ...parameters);
    };
    store.putServer("new", "", [tool("a")]);
    store.putServer("new", "", [tool("b")]);
    store.deleteServer("new");
    expect(plans).toContainEqual(expect.stringMatching(/^SEARCH catalog_tools/));
    expect(plans.filter((plan) => /^SCAN (?!catalog_totals|.*INDEX 0:=)/.test(plan))).toEqual([]);
  });
});

describe("search", () => {
  const store = storeOf(SERVERS);

  test.each([
    ["a word of a camelCase name", "forecast", "getForecast"],
    ["a word of a kebab-case name", "alert", "list-alerts"],
    ["another form of a word", "is it raining?", "getForecast"],
    ["a parameter", "postcode", "getForecast"],
    ["its server's description", "meteorology", "getForecast"],
    ["a name written without its hump", "github", "open_issue"],
    ["a word without its accent", "CAFE", "open_issue"],
    ["Chinese", "帮我买火车票", "tickets"],
    ["everyday synonyms", "remove a folder", "delete_directory"],
    ["a name made of stop words", "do-it", "do_it"],
  ])("finds a tool by %s", (_, query, name) => expect(found(store, query)[0]).toBe(name));

  test("a server's name decides between tools of one name", () => {
    expect(store.search(null, "search 12306", 1)).toMatchObject([
      { server: "12306", tool: "search" },
    ]);
  });

  test("stays within the scope", () => {
    expect(store.search(["files"], "search", 10).map(({ server }) => server)).not.toContain(
      "12306",
    );
    expect(found(store, "rain", ["files"])).toEqual([]);
    expect(found(store, "search", [])).toEqual([]);
    expect(store.rankServers(["GitHub"], "rain issue", 10)).toEqual(["GitHub"]);
  });

  test("one tool stands out among 10,000, and a large server hides no other", () => {
    const needle = {
      name: "garden",
      tools: [tool("water", {}, [], "Waters the orchids on a schedule")],
    };
    const large = storeOf([...syntheticCatalog(10_000, 1_000), needle]);
    expect(found(large, "update the schedule for watering my orchids")[0]).toBe("water");
    expect(large.rankServers(null, "schedule", 20)).toHaveLength(11);
  });

  test("no text is read as query syntax", async () => {
    const syntax = fc.constantFrom(
      ...'"*^():-+{}\0\ud800\u0301%',
      " ",
      "NEAR",
      "AND",
      "NOT",
      "OR",
      "name:",
    );
    const noise = fc.array(fc.oneof(syntax, fc.string({ unit: "binary", maxLength: 2 })), {
      maxLength: 12,
    });
    await fc.assert(
      fc.property(noise, noise, (before, after) => {
        expect(found(store, `${before.join("")} rain ${after.join("")}`)).toContain("getForecast");
      }),
      SEEDED,
    );
  });

  test("a query that is empty or a megabyte long is answered", () => {
    expect(found(store, "")).toEqual([]);
    const words = Array.from({ length: 150_000 }, (_, at) => `w${at}`);
    expect(found(store, `rain ${words.join(" ")}`)).toContain("getForecast");
    expect(found(store, `${words.join(" ")} rain`)).toContain("getForecast");
  });
});
