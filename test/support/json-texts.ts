import * as fc from "fast-check";

const string = fc
  .oneof(
    fc.string({ unit: "binary", maxLength: 8 }),
    fc.constantFrom("\ud800", "a\udc00", "\0", "\\", '\\"', "1.0", '{"1":1e5}', "\u2028"),
  )
  .map((text) => JSON.stringify(text));

const key = fc.oneof(
  string,
  fc.nat(40).map((number) => `"${number}"`),
  fc.constantFrom('"__proto__"', '"constructor"', '"toJSON"', '"rawJSON"', '"then"', '"wide"'),
);

/** Spelled as Python spells them, so that a text can be compared after it has been through Python. */
const number = fc.oneof(
  fc.integer().map(String),
  fc.bigInt({ min: -(10n ** 30n), max: 10n ** 30n }).map(String),
  fc
    .tuple(fc.integer({ min: 1 }), fc.bigInt({ min: 0n, max: 10n ** 20n }))
    .map(([whole, fraction]) => `${whole}.${fraction}1`),
  fc.constantFrom("1.0", "-0.0", "9007199254740993", "1e+16", "1e-07", "1e999", "7".repeat(4400)),
);

const texts = fc.letrec<Record<"value" | "list" | "object", string>>((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    number,
    string,
    fc.constantFrom("null", "true", "false"),
    tie("list"),
    tie("object"),
  ),
  list: fc.array(tie("value"), { maxLength: 4 }).map((items) => `[${items}]`),
  object: fc
    .uniqueArray(fc.tuple(key, tie("value")), { maxLength: 6, selector: ([name]) => name })
    .map((fields) => `{${fields.map((field) => field.join(":"))}}`),
}));

/** JSON with no white space, rich in all that a parser may change. */
export const jsonText = texts.value;
export const jsonObjectText = texts.object;
