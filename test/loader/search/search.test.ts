import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { syntheticCatalog } from "../../../bench/catalogs.ts";
import { CATALOG_FORMAT } from "../../../src/loader/catalog/catalog-store.ts";
import { MAX_FILES, MAX_FRAGMENTS, partsOf } from "../../../src/loader/search/search-parts.ts";
import { cosine, distance, quantize, sketchOf } from "../../../src/loader/search/vectors.ts";
import { migrate } from "../../../src/storage/formats.ts";
import { memoryDatabase } from "../../support/database.ts";
import { scriptedVector } from "../../support/scripted-embeddings.ts";
import { SEEDED, storeOf, tool } from "../setup.ts";

const texts = (query) => partsOf(query).map(({ text }) => text);

describe("the parts of a query", () => {
  test.each([
    ["Book a table.", []],
    ["Book a table. Then call a taxi!", ["Book a table.", "Then call a taxi!"]],
    ["Book a table and then call a taxi", ["Book a table", "call a taxi"]],
    ["- book a table\n- call a taxi", ["- book a table", "- call a taxi"]],
    ["Ask Dr. J. Smith for 2.5 mg.", []],
    ["Add the numbers 1, 2, 3 and 4", []],
    ["查询火车票。预订酒店", ["查询火车票。", "预订酒店"]],
  ])("%j", (query, parts) => expect(texts(query)).toEqual([query, ...parts]));

  test("a path or an address stands for its kind, and a file is read or written", () => {
    expect(texts("Summarize https://www.example.com/a/b?c=d")).toEqual([
      "Summarize the example.com web page URL",
    ]);
    expect(texts("List /home/ada/music")).toEqual(["List a directory"]);
    expect(
      texts(String.raw`Plot C:\data\sales.csv and save it as ~/out/sales.png`).slice(-2),
    ).toEqual(["read a csv file", "write a png file"]);
  });

  test("any text has a bounded number of parts, none of them blank", () => {
    const piece = fc.constantFrom(
      "rain check",
      "/a/b.md",
      "/c.py",
      ". ",
      ", ",
      "\n",
      " and ",
      "Q",
      "。",
      "7",
    );
    fc.assert(
      fc.property(
        fc.array(fc.oneof(piece, fc.string()), { maxLength: 300, size: "max" }),
        (pieces) => {
          const parts = texts(pieces.join(" "));
          expect(parts.length).toBeLessThanOrEqual(1 + MAX_FRAGMENTS + MAX_FILES);
          expect(parts.filter((part) => !part.trim())).toEqual([]);
        },
      ),
      SEEDED,
    );
  });
});

describe("ranking", () => {
  const units = { unit: { description: "The scale", enum: ["celsius", "kelvin"] } };
  const garden = {
    name: "garden",
    tools: [
      tool("water", {}, [], "Waters the orchids"),
      tool("mow", {}, [], "Mows the lawn"),
      tool("thermometer", units),
      tool("forecast", {}, [], "Predicts rain"),
    ],
  };
  const store = storeOf([...syntheticCatalog(1_000, 200), garden]);
  for (let batch = store.vectors.nextBatch(); batch; batch = store.vectors.nextBatch()) {
    store.vectors.save(
      batch,
      batch.texts.map(({ text }) => quantize(scriptedVector(text))),
    );
  }
  const meaningsOf = (query) => texts(query).map((text) => quantize(scriptedVector(text)));
  const found = (...search) => store.search(...search).map(({ tool }) => tool);

  test("each request of a task has its tool near the top, however long the others are", () => {
    const task = `Could you help me with a few things? Approve the open payroll invoice of branch 2,
      whose status is still open. Water the orchids. Mow the lawn too. Thanks a lot!`;
    expect(found(null, task, 3).sort()).toEqual(["approve-invoice", "mow", "water"]);
  });

  test("a tool is found by a value that its parameter takes", () => {
    expect(found(null, "How many kelvin?", 1)).toEqual(["thermometer"]);
  });

  test("a tool whose name the task spells out comes before its look-alikes", () => {
    const twins = storeOf([{ name: "s", tools: [tool("time_get"), tool("get_time")] }]);
    expect(twins.search(null, "Use get_time for Oslo", 1)[0].tool).toBe("get_time");
  });

  test("meaning finds one tool among 1,000, and its server, within the scope only", () => {
    const meanings = meaningsOf("umbrella");
    expect(found(null, "umbrella", 1, meanings)).toEqual(["forecast"]);
    expect(store.rankServers(null, "umbrella", 1, meanings)).toEqual(["garden"]);
    expect(store.rankServers(["billing-0"], "umbrella", 9, meanings)).toEqual(["billing-0"]);
  });

  test("scores begin at 1 and never rise, and no tool comes twice", () => {
    const word = fc.constantFrom(
      "water",
      "invoice",
      "umbrella",
      "Export",
      "get-order",
      ". ",
      ",",
      "zebra",
    );
    fc.assert(
      fc.property(fc.array(word, { minLength: 1 }), fc.boolean(), (words, byMeaning) => {
        const query = words.join(" ");
        const matches = store.search(null, query, 20, byMeaning ? meaningsOf(query) : undefined);
        const scores = matches.map(({ score }) => score);
        expect(scores).toEqual(scores.toSorted((a, b) => b - a).filter((score) => score >= 0));
        expect(scores[0] ?? 1).toBe(1);
        expect(new Set(matches.map(({ server, tool }) => `${server}/${tool}`)).size).toBe(
          matches.length,
        );
      }),
      { ...SEEDED, numRuns: 30 },
    );
  });

  test("a catalog in the first format has its parameters indexed when it is opened", () => {
    const database = memoryDatabase();
    migrate(database, { ...CATALOG_FORMAT, migrations: CATALOG_FORMAT.migrations.slice(0, 1) });
    database.query("INSERT INTO catalog_servers VALUES (1, 'garden', '', 1, 'digest')");
    database.query(
      "INSERT INTO catalog_tools VALUES (1, 'garden', 't', 't', 't', ?)",
      JSON.stringify(tool("t", units)),
    );
    database.query("INSERT INTO catalog_tool_search VALUES ('t', '', 'unit')");
    const opened = storeOf([], database);
    expect(opened.search(null, "kelvin", 1)).toMatchObject([{ tool: "t" }]);
    expect(opened.vectors.progress()).toEqual({ tools: 1, embedded: 0 });
  });
});

test("a quantized vector keeps its cosines, and a sketch counts the signs that differ", () => {
  const vector = fc.array(fc.integer({ min: -1000, max: 1000 }), {
    minLength: 100,
    maxLength: 100,
  });
  fc.assert(
    fc.property(vector, vector, (a, b) => {
      const exact =
        a.reduce((sum, x, at) => sum + x * b[at], 0) / Math.hypot(...a) / Math.hypot(...b);
      const [p, q] = [quantize(a), quantize(b)];
      expect(cosine(p, q)).toBeCloseTo(exact || 0, 2);
      expect(distance(sketchOf(p), sketchOf(q), 0)).toBe(
        p.filter((x, at) => x > 0 !== q[at] > 0).length,
      );
    }),
    SEEDED,
  );
});
