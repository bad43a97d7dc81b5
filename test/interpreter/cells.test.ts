import { readFileSync } from "node:fs";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { LIMITS } from "../../src/api/limits.ts";
import { usePython } from "./python.ts";

const python = usePython();
const CELLS = readFileSync(new URL("../fixtures/python-cells.jsonl", import.meta.url), "utf8")
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line));
const requests = (result) => result.log.flatMap((entry) => entry.started ?? []);

test.each(CELLS)("$name prints what CPython prints", async ({ code, stdout }) => {
  expect(await python.run(code)).toMatchObject({ failed: false, output: stdout });
});

describe("the standard library", () => {
  test.each([
    ["json.dumps(math.floor(2.5)), re.escape('.'), asyncio.__name__", "('2', '\\\\.', 'asyncio')"],
    ["import xml.etree.ElementTree as t; t.fromstring('<a b=\"1\"/>').get('b')", "'1'"],
    ["import sqlite3; sqlite3.connect(':memory:').execute('select 2').fetchone()", "(2,)"],
    ["from datetime import *; str(datetime.now())", "'2026-03-01 12:00:00'"],
    ["import time; time.mktime((2026, 13, 1, 0, 0, 0, 0, 0, 0))", "1798761600.0"],
    ["import uuid; uuid.uuid4().version", "4"],
    ["'é'.encode('cp1252'), '中'.encode('gbk')", "(b'\\xe9', b'\\xd6\\xd0')"],
    ["import logging; logging.warning('w')", "WARNING:root:w"],
    [
      "from concurrent.futures import *\nwith ThreadPoolExecutor(4) as p: print(*p.map(abs, [-1]))",
      "1",
    ],
  ])("%s", async (code, output) => {
    expect(await python.output(code)).toBe(`${output}\n`);
  });

  test("zoneinfo knows each zone's offset and summer time", async () => {
    const output = await python.output(`
from datetime import datetime
from zoneinfo import ZoneInfo, available_timezones
for zone, month in [("America/New_York", 1), ("America/New_York", 7), ("Asia/Kolkata", 7), ("UTC", 7)]:
    time = datetime(2040, month, 1, tzinfo=ZoneInfo(zone))
    print(time.strftime("%z %Z"), time.dst())
print(len(available_timezones()) > 500)`);
    expect(output).toBe(
      "-0500 EST 0:00:00\n-0400 EDT 1:00:00\n+0530 IST 0:00:00\n+0000 UTC 0:00:00\nTrue\n",
    );
  });
});

describe("output", () => {
  test("the last value is echoed unless it is None or the host shows it", async () => {
    expect(await python.output("print('a', end=''); 'b'")).toBe("a'b'\n");
    for (const code of ["None", "search_tools('x')", "await load_server('a')", "load_tools('a')"]) {
      expect(await python.run(code)).toMatchObject({ failed: false, output: "" });
    }
  });

  test.each([
    ["print(len('a'))", "1\n"],
    ["print(1) or int('2')", "1\n2\n"],
    ["print('('); str(')')", "(\n')'\n"],
    ["5 or \\\nprint(1)", "5\n"],
    ["print(1)\r\nint('2')\r\n", "1\n2\n"],
    ["max(1, 2, key=lambda n: n or\nprint(n))", "2\n"],
  ])("a last line that prints hides no value: %j", async (code, output) => {
    expect(await python.output(code)).toBe(output);
  });

  test("text at the limit is whole, and past it is clipped with its true size", async () => {
    const limit = LIMITS.cellOutputCharacters;
    expect(await python.output(`print("é" * ${limit - 1})`)).toBe(`${"é".repeat(limit - 1)}\n`);
    const output = await python.output('print("first", "é" * 999_988, "last")');
    expect(output).toHaveLength(limit);
    expect(output).toMatch(/^first é+\n\[... clipped: 1000000 characters in all ...\]\né+ last\n$/);
  });

  test("the error and notices survive clipping", async () => {
    const output = await python.output('g = (n for n in "a"); print("x" * 50_000); 1 / 0');
    expect(output.length).toBeLessThanOrEqual(LIMITS.cellOutputCharacters);
    expect(output).toMatch(/ZeroDivisionError: division by zero\n.*\nNot kept for later cells: g/);
  });
});

describe("servers", () => {
  test("loading binds the alias, and takes names in any form", async () => {
    const result = await python.run(`
weather_api = "in the way"
server = load_server("weather-api", page=2)
load_tools(server, ["a", "b"]); load_tools("weather-api", "a", "b")
load_tools(weather_api, names="a"); await load_tools("weather-api")
server["get-forecast"]("Oslo", self=1)`);
    const server = "weather-api";
    expect(requests(result)).toEqual([
      { action: "load_server", server, page: 2 },
      ...[["a", "b"], ["a", "b"], ["a"], []].map((tools) => ({
        action: "load_tools",
        server,
        tools,
      })),
      { action: "call", server, tool: "get-forecast", positional: ["Oslo"], keywords: { self: 1 } },
    ]);
    expect(result.saved.summaries.map(({ name }) => name)).toEqual(["weather_api_value", "server"]);
    expect(result.output).toContain(
      "weather_api hid that server, and is now called weather_api_value",
    );
  });

  test("a binding can be imported or shadowed, and is not a variable", async () => {
    const bindings = { weather: { server: "weather" }, ask: { server: "w", tool: "a-sk" } };
    expect((await python.run("weather.x(); ask()", { bindings })).saved).toBeNull();
    const code = `
import weather as w
from weather import get_forecast
weather = 1
print(w.a(city="a")["temp"], get_forecast(city="ab")["temp"], weather, ask)`;
    expect((await python.run(code, { bindings })).output).toBe("11 12 1 <tool a-sk of w>\n");
  });

  test("help on a tool asks for its signature", async () => {
    const result = await python.run("help(weather.get_forecast)");
    const request = { action: "load_tools", server: "weather", tools: ["get_forecast"] };
    expect([result.output, requests(result)]).toEqual(["", [request]]);
  });

  test("results are plain data, and failures are ToolErrors", async () => {
    const output = await python.output(`
print(type(weather.x()), type(weather.x(rows=1)), type(weather.x(text="a")))
try: load_server("missing")
except ToolError as error: print(error)`);
    expect(output).toBe("<class 'dict'> <class 'list'> <class 'str'>\nno such server\n");
  });

  test.each([
    ["refuse", "refused by the host"],
    ["reject", "rejected by the host"],
  ])("a host that throws stops the cell with its error: %s", async (tool, rejected) => {
    const result = await python.run(`try: weather.${tool}()\nfinally: weather.later()`);
    expect(result.rejected).toBe(rejected);
    expect(requests(result)).toHaveLength(1);
  });
});

describe("final_answer", () => {
  test("ends the cell at once, past any except, and variables are saved", async () => {
    const session = python.session();
    const result = await session.run(`
async def main():
    try: await final_answer(None)
    except: print("swallowed")
x = 1
await asyncio.gather(main())
x = 2`);
    expect(result).toMatchObject({ output: "", failed: false, answer: { value: null } });
    expect(await session.output("x")).toBe("1\n");
  });

  test.each([
    ["{3, 1, 2}, (1,), range(2), {'a': 1}.keys()", [[1, 2, 3], [1], [0, 1], ["a"]]],
    ["date(2026, 1, 2), datetime(2026, 1, 2, 3)", ["2026-01-02", "2026-01-02T03:00:00"]],
    ["Decimal('21.49'), Decimal('1E+2'), Fraction(1, 10), Fraction(4, 2)", [21.49, 100, 0.1, 2]],
    ["timedelta(hours=1), b'abcd', memoryview(b'\\xff')", ["1:00:00", "YWJjZA==", "/w=="]],
    ["make_dataclass('P', ['x'])({1}), Enum('E', 'a').a", [{ x: [1] }, 1]],
    ["{1: 'a', None: [], (1, 2): {}},", [{ 1: "a", null: [], "(1, 2)": {} }]],
  ])("converts %s, as tool arguments do", async (values, value) => {
    const result = await python.run(`
from dataclasses import *; from datetime import *; from decimal import Decimal; from enum import Enum
from fractions import Fraction
weather.x(value=(${values})); final_answer((${values}))`);
    expect(result.answer).toEqual({ value });
    expect(requests(result)[0].keywords).toEqual({ value });
  });

  test("any value arrives with its meaning, or raises", async () => {
    // Each is Python, and the JSON that it must become or null if it must raise.
    const leaf = fc.oneof(
      fc.integer().map((number) => [`${number}`, `${number}`]),
      fc.constantFrom(
        ["-(2**70)", `-${2n ** 70n}`],
        ["2.0", "2.0"],
        ["Decimal('0.12345678901234567891')", "0.12345678901234567891"],
        ["Decimal('20.00')", "20.00"],
        ["b'abcd'", '"YWJjZA=="'],
        ["chr(0xd800)", '"\\ud800"'],
        ["None", "null"],
      ),
      fc
        .constantFrom(
          "math.nan",
          "-math.inf",
          "Decimal('sNaN')",
          "Fraction(1, 3)",
          "object()",
          "1j",
          "len",
          "json",
          "re.match('a', 'a')",
        )
        .map((code) => [code, null]),
    );
    const key = fc.constantFrom(
      ["7", "7"],
      ["'7'", "7"],
      ["3", "3"],
      ["None", "null"],
      ["'null'", "null"],
      ["'__proto__'", "__proto__"],
    );
    const { value } = fc.letrec((tie) => ({
      value: fc.oneof({ maxDepth: 2 }, leaf, tie("list"), tie("dict")),
      list: fc.array(tie("value"), { maxLength: 2 }).map((items) => {
        const texts = items.map(([, text]) => text);
        return [
          `iter([${items.map(([code]) => code)}])`,
          texts.includes(null) ? null : `[${texts}]`,
        ];
      }),
      dict: fc
        .uniqueArray(fc.tuple(key, tie("value")), { maxLength: 3, selector: ([[code]]) => code })
        .map((fields) => {
          const names = new Set(fields.map(([[, name]]) => name));
          const raises = names.size < fields.length || fields.some(([, [, text]]) => text === null);
          const texts = fields.map(([[, name], [, text]]) => `"${name}":${text}`);
          return [
            `{${fields.map(([[name], [code]]) => `${name}:${code}`)}}`,
            raises ? null : `{${texts}}`,
          ];
        }),
    }));
    const arrives = async ([code, text]) => {
      const { answerText, output } = await python.run(
        `from decimal import Decimal; from fractions import Fraction\nfinal_answer(${code})`,
      );
      if (text === null) expect(output).toMatch(/^(Value|Type)Error/);
      expect(answerText ?? null).toBe(text);
    };
    await fc.assert(fc.asyncProperty(value, arrives), { seed: 1, numRuns: 80 });
  });
});
