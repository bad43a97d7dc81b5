import { describe, expect, test } from "vitest";
import { loaderOf, tool } from "../setup.ts";

const STRING = { type: "string" };
const INTEGER = { type: "integer" };
const FORECAST = tool(
  "get-forecast",
  {
    days: { ...INTEGER, minimum: 1, default: null },
    city: STRING,
    from: STRING,
    "X-Version": STRING,
    unit: { enum: ["celsius", "fahrenheit"] },
    note: { anyOf: [STRING, { type: "null" }] },
    hourly: { type: "boolean" },
    code: { ...STRING, pattern: "^[A-Z]{3}$" },
    stops: {
      type: "array",
      items: {
        type: "object",
        properties: { name: STRING, nights: INTEGER },
        required: ["name"],
        additionalProperties: false,
      },
    },
  },
  ["city"],
);
FORECAST.inputSchema.additionalProperties = false;

async function prepare(definition, keywords, positional = []) {
  const loader = loaderOf([{ name: "weather", tools: [definition] }]);
  const result = await loader.prepareCall({
    server: "weather",
    tool: definition.name,
    positional,
    keywords,
  });
  return result.error ?? result.arguments;
}

const withSchema = (inputSchema) => ({ ...tool("t"), inputSchema });

describe("the server receives", () => {
  test.each([
    ["its own names", { from_: "a", X_Version: "b" }, { from: "a", "X-Version": "b" }],
    ["names with their case mended", { Days: 2 }, { days: 2 }],
    ["no None that it would refuse", { days: null, note: null }, { note: null }],
    ["numbers and booleans for text", { days: "5", hourly: "False" }, { days: 5, hourly: false }],
    ["text for a whole number", { from: 12 }, { from: "12" }],
    ["a choice in its own case", { unit: "Celsius" }, { unit: "celsius" }],
    ["a list for its JSON", { stops: '[{"name": "A"}]' }, { stops: [{ name: "A" }] }],
    [
      "the same mending within lists and dicts",
      {
        stops: [
          { name: "A", nights: "2" },
          { name: "B", nights: null },
        ],
      },
      { stops: [{ name: "A", nights: 2 }, { name: "B" }] },
    ],
  ])("%s", async (_, written, sent) => {
    expect(await prepare(FORECAST, { city: "Oslo", ...written })).toEqual({
      city: "Oslo",
      ...sent,
    });
  });

  test("positional arguments in the signature's order, required ones first", async () => {
    expect(await prepare(FORECAST, {}, ["Oslo", 3])).toEqual({ city: "Oslo", days: 3 });
  });

  test("a single dict as the arguments, unless it is the first argument", async () => {
    expect(await prepare(FORECAST, {}, [{ city: "Oslo" }])).toEqual({ city: "Oslo" });
    const find = tool("find", { filter: { type: "object" }, limit: INTEGER }, ["filter"]);
    expect(await prepare(find, {}, [{ age: 3 }])).toEqual({ filter: { age: 3 } });
    expect(await prepare(find, {}, [{ limit: 3 }])).toEqual({ filter: { limit: 3 } });
    expect(await prepare(find, {}, [{ filter: {}, limit: 3 }])).toEqual({ filter: {}, limit: 3 });
  });

  test.each(["19.9", "19.90", "0.50", "-3.00"])(
    "the amount %s as text, with its digits",
    async (n) => {
      const pay = tool("pay", { n: { type: "number" } });
      expect(JSON.stringify(await prepare(pay, { n }))).toBe(`{"n":${n}}`);
    },
  );

  test("a record's id for the record, and no other field in a record's place", async () => {
    const pay = tool("pay", { order_id: STRING, amount: INTEGER, user_id: { type: "object" } });
    const record = { order_id: "K-5", amount: 5, user_id: "u" };
    expect(await prepare(pay, { order_id: record, user_id: record })).toEqual({
      order_id: "K-5",
      user_id: record,
    });
    expect(await prepare(pay, { amount: record })).toContain("amount must be int");
    expect(await prepare(pay, { order_id: { id: "K-5" } })).toContain("order_id must be str");
  });

  test("unlisted names, if its schema allows them or lists none", async () => {
    expect(await prepare(withSchema({ type: "object" }), { a: 1 })).toEqual({ a: 1 });
    const open = withSchema({ properties: { a: INTEGER }, additionalProperties: STRING });
    expect(await prepare(open, { a: 1, b: "x" })).toEqual({ a: 1, b: "x" });
    expect(await prepare(open, { b: [] })).toContain("b must be str");
  });

  test("names that JavaScript's objects have, as plain data", async () => {
    const properties = JSON.parse(
      '{"__proto__": {"type": "object"}, "constructor": {"type": "string"}}',
    );
    const written = '{"__proto__":{"polluted":1}}';
    expect(JSON.stringify(await prepare(tool("t", properties), JSON.parse(written)))).toBe(written);
    expect(await prepare(tool("t", properties), {})).toEqual({});
    expect(await prepare(tool("t", properties, ["constructor"]), {})).toContain("Missing");
  });
});

describe("an error names the cause and gives the signature for", () => {
  test.each([
    [{ dayz: 1 }, 'There is no argument "dayz". Did you mean "days"?'],
    [{ days: "soon" }, 'days must be int, not "soon".'],
    [{ days: "007" }, 'days must be int, not "007".'],
    [{ days: 1.5 }, "days must be int, not 1.5."],
    [{ days: 0 }, "0 is less than 1"],
    [{ city: null }, "city must be str, not None."],
    [{ from_: true }, "from_ must be str, not True."],
    [{ from_: "a", from: "b" }, "given twice"],
    [{ unit: "celcius" }, 'Did you mean "celsius"?'],
    [{ note: [] }, "note must be str | None, not []."],
    [{ code: "oslo" }, "code must match the pattern ^[A-Z]{3}$"],
    [{ stops: [{ nights: "1" }] }, 'required property "name"'],
    [{ stops: [{ name: "A", nights: "x" }] }, 'stops[0]["nights"] must be int'],
    [{ stops: [{ name: "A", nite: 1 }] }, 'stops[0]["nite"] is not allowed'],
  ])("%j", async (written, cause) => {
    const error = await prepare(FORECAST, { city: "Oslo", ...written });
    expect(error).toContain(cause);
    expect(error).toContain("weather.get_forecast(city: str, days: int = None");
  });

  test("missing and surplus arguments", async () => {
    expect(await prepare(FORECAST, {})).toContain("Missing 1 required argument: city.");
    expect(await prepare(tool("t"), {}, [1])).toContain("it takes 0 and was given 1");
  });

  test("a value with two readings", async () => {
    const either = tool("t", { a: { anyOf: [{ enum: ["TRUE"] }, { type: "boolean" }] } });
    expect(await prepare(either, { a: "true" })).toContain("a must be");
  });

  test("a huge value, briefly", async () => {
    const huge = "x".repeat(1_000_000);
    expect((await prepare(FORECAST, { city: "Oslo", days: huge })).length).toBeLessThan(700);
    expect((await prepare(FORECAST, { [huge]: 1 })).length).toBeLessThan(700);
  });
});

describe("a schema", () => {
  test.each([
    "(",
    "(?i)a",
    "^(a+)+$",
    "^(a|aa)*$",
    `^${"a*".repeat(30)}$`,
    `^${"a?".repeat(60)}${"a".repeat(60)}$`,
  ])(
    "with the broken or catastrophic pattern %s leaves that check to the server",
    async (pattern) => {
      const text = `${"a".repeat(60)}!`;
      const schema = {
        properties: { a: { ...STRING, pattern } },
        patternProperties: { [pattern]: STRING },
      };
      expect(await prepare(withSchema(schema), { a: text, [text]: "" })).toEqual({
        a: text,
        [text]: "",
      });
      expect(await prepare(withSchema(schema), { a: [] })).toContain("a must be str");
    },
  );

  test("whose references never end, or double forty times, does not hang", async () => {
    const twice = (at) => ({
      allOf: [{ $ref: `#/$defs/${at + 1}` }, { $ref: `#/$defs/${at + 1}` }],
    });
    const $defs = {
      ...Array.from({ length: 40 }, (_, at) => twice(at)),
      40: { maxLength: 2_000_000 },
      loop: { $ref: "#/$defs/loop" },
    };
    const costly = withSchema({
      $defs,
      properties: { a: { $ref: "#/$defs/0" }, b: { $ref: "#/$defs/loop" } },
    });
    expect(await prepare(costly, { a: 1 })).toEqual({ a: 1 });
    expect(await prepare(costly, { b: 1 })).toEqual({ b: 1 });
    expect((await prepare(costly, { a: "x".repeat(1_000_000) })).a).toHaveLength(1_000_000);
  });

  test("that refers to itself is checked at every depth", async () => {
    const $defs = {
      T: { type: "object", properties: { kids: { type: "array", items: { $ref: "#/$defs/T" } } } },
    };
    const tree = withSchema({ $defs, properties: { t: { $ref: "#/$defs/T" } } });
    expect(await prepare(tree, { t: { kids: [{ kids: [] }] } })).toEqual({
      t: { kids: [{ kids: [] }] },
    });
    expect(await prepare(tree, { t: { kids: [{ kids: 1.5 }] } })).toContain(
      't["kids"][0]["kids"] must be list',
    );
  });

  test("in an older or looser dialect still works", async () => {
    const loose = tool("t", {
      a: { ...STRING, nullable: true, required: true },
      b: { type: "int", enum: "no list" },
      c: { type: "number", minimum: 0, exclusiveMinimum: true },
      d: { type: "array", items: [INTEGER, STRING] },
    });
    const values = { a: null, b: 1, c: 0.5, d: [1, "x"] };
    expect(await prepare(loose, values)).toEqual(values);
  });

  test("that is a union or a reference at the top still has parameters", async () => {
    const shape = (name) => ({ properties: { [name]: STRING }, required: [name] });
    const union = withSchema({ oneOf: [shape("id"), shape("email")] });
    expect(await prepare(union, { email: "a" })).toEqual({ email: "a" });
    expect(await prepare(union, {})).toContain('required property "id"');
    const referred = withSchema({
      $ref: "#/definitions/a~1b",
      definitions: { "a/b": shape("id") },
    });
    expect(await prepare(referred, {}, ["x"])).toEqual({ id: "x" });
  });
});
