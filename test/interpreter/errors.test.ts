import { expect, test } from "vitest";
import { usePython } from "./python.ts";

const python = usePython();

test("an error names its line, and keeps the variables set before it", async () => {
  const session = python.session();
  await session.run("def share(n):\n    return 1 / n");
  expect(await session.run("x = 1\nprint('a')\nshare(0)\nx = 2")).toMatchObject({
    failed: true,
    output: `a
ZeroDivisionError: division by zero
  line 3: share(0)
  line 2 of an earlier cell, in share: return 1 / n
`,
  });
  expect(await session.output("x")).toBe("1\n");
});

test.each([
  ["x = 1\ny = (", "SyntaxError: '(' was never closed\n  line 2: y = (\n"],
  [
    "await weather.x(city='Atlantis')",
    "ToolError: unknown city: Atlantis\n  line 1: await weather.x(city='Atlantis')\n",
  ],
  ["exit()", ""],
])("%j shows no frame of the driver", async (code, output) => {
  expect(await python.output(code)).toBe(output);
});

test.each([
  ["get_forecast()", "get_forecast"],
  ["import pandas", "pandas"],
  ["1 / 0", null],
])("%s reports the unknown name %s", async (code, unknownName) => {
  expect(await python.run(code)).toMatchObject({ failed: true, unknownName });
});

test.each([
  ["total = 1; totl", "Did you mean 'total'?"],
  ["datetime.now()", "Add `import datetime`."],
  ["Counter('a')", "Add `from collections import Counter`."],
  ["x = true", "Did you mean 'True'?"],
  ["x = null", "Did you mean 'None'?"],
  ["math.squrt(2)", "Did you mean 'sqrt'?"],
  ["r = weather.x(city='a'); r['tmp']", "Did you mean 'temp'? The keys of `r` are 'city', 'temp'"],
  ["weather.x(city='a')['temperature']", "Did you mean 'temp'?"],
  ["(await weather.x(city='a'))['tmp']", "Did you mean 'temp'?"],
  ["[r['nme'] for r in weather.x(rows=2)]", "Did you mean 'name'? The keys of `r` are 'id'"],
  ["sorted(weather.x(rows=2), key=lambda r: r['Score'])", "Did you mean 'score'?"],
  ["d = {'a': [{'b': 1}]}; print(f\"{d['a'][0]['c']}\")", "The keys of `d['a'][0]` are 'b'."],
  ["r = weather.x(text='hi'); r['content']", "`r` is a str of 2 characters: 'hi'."],
  ["r = weather.x(rows=3); r['items']", "`r` is a list of 3, and its first item is a dict with"],
  ["r = weather.x(rows=3); r.get('items')", "`r` is a list of 3"],
  [
    "r = weather.x(text=' {\"a\": 1}'); r['a']",
    `\`r\` is a str of 9 characters: ' {"a": 1}'. It is JSON text: parse it first, with json.loads.`,
  ],
  ["r = weather.x(text='[{}]'); r['a']", "`r` is a str of 4 characters: '[{}]'. It is JSON text"],
  ["for r in weather.x(city='a'): r['temp']", "`r` is a str of 4 characters: 'city'."],
  ["r = weather.x(city='a'); r.temp", "`r` is a dict: write ['temp'], not .temp"],
  ["r = weather.x(city='a'); r[:2]", "The keys of `r` are"],
  ["r = []; r[0]", "`r` is an empty list."],
  ["json.loads(weather.x(city='a'))", "The value is already parsed"],
  ["json.loads(weather.x(text='Sunny'))", "The text is not JSON. It begins 'Sunny'"],
  ["import pandas", "Only the standard library is here"],
])("%s gets a hint", async (code, hint) => {
  expect(await python.output(code)).toContain(`\nHint: ${hint}`);
});

test.each([
  "open('notes.txt')",
  "open('notes.txt', 'w')",
  "import os; os.listdir('.')",
  "import os; os.path.exists('notes.txt')",
  "import os; os.system('true')",
  "import glob; glob.glob('*')",
  "from pathlib import Path; Path('notes.txt').read_text()",
  "from pathlib import Path; list(Path('.').iterdir())",
  "import requests",
  "import socket; socket.socket()",
  "import subprocess; subprocess.run(['true'])",
  "input('Which?')",
])("%s is told to use tools", async (code) => {
  expect(await python.output(code)).toContain("reached only through tools");
});
