import * as fc from "fast-check";
import { expect, test } from "vitest";
import * as z from "zod";
import { boundedMatcher } from "../../../src/loader/schemas/bounded-match.ts";
import { StrictValidator } from "../../../src/loader/schemas/strict-validator.ts";

const fits = (schema, value) => new StrictValidator(schema).misfit(value) === undefined;

test("the bounded matcher agrees with the native one", async () => {
  const { pattern } = fc.letrec((tie) => ({
    atom: fc.oneof(
      { maxDepth: 2 },
      fc.constantFrom("a", "b", ".", "[^a]", "\\d", "😀"),
      tie("pattern").map((inner) => `(?:${inner})`),
    ),
    piece: fc.oneof(
      { maxDepth: 2 },
      fc.constantFrom("^", "$", "\\b", "(?=a)", "(?!.*1)"),
      fc
        .tuple(tie("atom"), fc.constantFrom("", "*", "+?", "?", "{2}", "{1,2}"))
        .map((x) => x.join("")),
    ),
    pattern: fc
      .array(fc.array(tie("piece"), { maxLength: 3 }), { minLength: 1, maxLength: 2 })
      .map((branches) => branches.map((pieces) => pieces.join("")).join("|")),
  }));
  const text = fc.string({ unit: fc.constantFrom("a", "b", "1", " "), maxLength: 5 });
  await fc.assert(
    fc.property(pattern, text, (source, given) => {
      expect(boundedMatcher(source, () => {})?.(given)).toBe(new RegExp(source, "u").test(given));
    }),
    { seed: 1, numRuns: 400 },
  );
});

test.for([
  [z.email(), "ada@example.com", "ada..x@example.com"],
  [z.iso.datetime(), "2026-03-01T09:00:00Z", "2026-02-30T09:00:00Z"],
  [z.uuid(), "123e4567-e89b-42d3-a456-426614174000", "123"],
  [z.string().regex(/^(a+)+$/), "a".repeat(200), `${"a".repeat(200)}!`],
  [z.tuple([z.int(), z.string()]), [1, "a"], [1.5, "a"]],
  [z.record(z.string().max(2), z.int()), { ab: 1 }, { abc: 1 }],
])("holds a value to a schema that Zod writes: %#", ([type, good, bad]) => {
  const schema = z.toJSONSchema(type);
  expect(new StrictValidator(schema).schemaFault()).toBeUndefined();
  expect([fits(schema, good), fits(schema, bad)]).toEqual([true, false]);
});

test.for([
  [{ oneOf: [{ type: "integer" }, { minimum: 0 }] }, -1, 1],
  [{ not: { const: 1 } }, 2, 1],
  [{ uniqueItems: true }, [1, 2], [1, 1]],
  [{ format: "date" }, "2026-03-01", "March 1"],
  [{ dependentRequired: { a: ["b"] } }, { a: 1, b: 1 }, { a: 1 }],
  [{ patternProperties: { "^x-": {} }, additionalProperties: false }, { "x-a": 1 }, { a: 1 }],
  [{ items: { $ref: "#" }, type: "array" }, [[[]]], [[1]]],
])("checks what a tool's arguments are spared: %j", ([schema, good, bad]) => {
  expect([fits(schema, good), fits(schema, bad)]).toEqual([true, false]);
});

test("a long list is checked to its end, and what is too costly does not fit", () => {
  const rows = Array.from({ length: 10_000 }, (_, n) => ({ n }));
  const schema = { items: { properties: { n: { type: "integer" } } } };
  expect(new StrictValidator(schema).misfit([...rows, { n: "x" }])?.path).toBe("$[10000].n");
  expect(new StrictValidator({ uniqueItems: true }).misfit(rows)).toBeNull();
});

test.for([
  [{ properties: { a: { type: "str" } } }, "#/properties/a/type"],
  [{ required: "a" }, "#/required"],
  [{ total: "number" }, "#/total, this is no keyword"],
  [{ name: "ticket", schema: { type: "object" } }, "#/name, this is no keyword"],
  [{ type: "array", items: { total: "number" } }, "#/items/total"],
  [{ properties: { id: { enum: [1, 2 ** 60] } } }, "#/properties/id/enum"],
  [{ const: { id: -(2 ** 53) } }, "as a string"],
  [{ pattern: "(" }, "#/pattern"],
  [{ $ref: "https://example.com/a.json" }, "leads nowhere"],
  [{ $ref: "#/$defs/a", $defs: { a: { minimum: "1" } } }, "#/$defs/a/minimum"],
  [{ $ref: "#" }, "without end"],
  [{ properties: { a: { anyOf: [{ $ref: "#/properties/a" }] } } }, "without end"],
])("says what is wrong with %j", ([schema, said]) => {
  expect(new StrictValidator(schema).schemaFault()).toContain(said);
});
