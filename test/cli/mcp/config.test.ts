// biome-ignore-all lint/suspicious/noTemplateCurlyInString: editors write variables this way
import { homedir } from "node:os";
import path from "node:path";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { readMcpConfig } from "../../../cli/mcp/config.ts";
import { expand } from "../../../cli/mcp/variables.ts";
import { scratch } from "../scratch.ts";

function read(content: string | Uint8Array, { name = "mcp.json", files = {}, env = {} } = {}) {
  const folder = scratch({ [name]: content, ...files });
  return { folder, ...readMcpConfig(path.join(folder, name), env) };
}
const listing = (servers: object) => JSON.stringify({ mcpServers: servers });
const GIT = '{"git": {"command": "uvx", "args": ["mcp-server-git"]}}';

test.each(
  Object.entries({
    "Claude Desktop": `{"globalShortcut": "", "mcpServers": ${GIT}}`,
    "VS Code": `{"inputs": [], "servers": ${GIT}}`,
    "VS Code's settings": `{"editor.fontSize": 12, "mcp": {"servers": ${GIT}}}`,
    Notepad: `\uFEFF{\r\n// mine\r\n"mcpServers": ${GIT}, /* end */\r\n}\r\n`,
    "Cursor, in one line": listing({ " git ": { command: "uvx  mcp-server-git" } }),
  }),
)("reads the file as %s saves it", (_, text) => {
  const { servers, faults, folder } = read(text);
  expect(faults).toEqual([]);
  expect(servers).toEqual([
    { kind: "stdio", name: "git", command: "uvx", args: ["mcp-server-git"], env: {}, cwd: folder },
  ]);
});

test("fills in variables, the env file and the folder, from the workspace", () => {
  const server = {
    command: "~/bin/serve",
    args: ["${workspaceFolder}${/}data", 8080, "echo ${OWN}", "${LEVEL:-info}"],
    env: { OWN: "${env:TOKEN}", FROM_FILE: "${env:A}", B: true, UNSET: null },
    envFile: "${workspaceFolder}/.env",
    cwd: "tools",
  };
  const { servers, folder } = read(listing({ server }), {
    name: ".vscode/mcp.json",
    files: { ".env": '\uFEFFA="one two"\r\n# note\r\nB=file\r\n', "tools/x": "" },
    env: { TOKEN: "$& ${env:A}" },
  });
  expect(servers[0]).toMatchObject({
    command: path.join(homedir(), "bin/serve"),
    args: [path.join(folder, "data"), "8080", "echo ${OWN}", "info"],
    cwd: path.join(folder, "tools"),
  });
  expect(servers[0].env).toEqual({
    A: "one two",
    B: "true",
    OWN: "$& ${env:A}",
    FROM_FILE: "one two",
  });
});

test("a command whose path has a space stays whole", () => {
  const { servers, folder } = read(listing({ a: { command: "${workspaceFolder}/my server" } }), {
    files: { "my server": "" },
  });
  expect(servers[0]).toMatchObject({ command: `${folder}/my server`, args: [] });
});

test("reads remote servers, and leaves out disabled ones", () => {
  const remote = { type: "http", url: "https://mcp.example/mcp", headers: { key: "${env:KEY}" } };
  const text = listing({ "acme/docs": remote, off: { command: "${input:x}", disabled: true } });
  expect(read(text, { env: { KEY: "k" } })).toMatchObject({
    servers: [{ kind: "remote", name: "acme-docs", url: remote.url, headers: { key: "k" } }],
    faults: [],
  });
});

test.each([
  [{ command: "a", env: { K: "${input:key}" } }, "only an editor can fill in ${input:key}"],
  [{ command: "a", env: { K: "${K}" } }, "it needs the environment variable K"],
  [{ command: "a", args: ["${env:toString}"] }, "it needs the environment variable toString"],
  [{ command: "a", args: "b c" }, '"args": Invalid input: expected array'],
  [{ command: "a", envFile: "gone.env" }, "There is no file"],
  [{ command: "a", cwd: "gone" }, "does not exist"],
  [{ comand: "a" }, 'it needs a "command" or a "url"'],
])("the entry %j is reported by name, and the rest go on", (bad, reason) => {
  const { servers, faults } = read(listing({ bad, good: { command: "b" } }));
  expect(servers.map(({ name }) => name)).toEqual(["good"]);
  expect(faults).toEqual([{ name: "bad", reason: expect.stringContaining(reason) }]);
});

test.each([
  ['{\n "mcpServers": {}\n "x": 1}', "line 3, column 2: comma expected"],
  ['{"mcpServers": {"a": {"command": "C:\\Users\\a"}}}', "write each \\ in a path as \\\\"],
  ["{“mcpServers”: {}}", "use straight double quotes"],
  [Buffer.from("\uFEFF{}", "utf16le"), "save it as UTF-8"],
  ["", "mcp.json is empty"],
  ["// nothing yet\n", "mcp.json is empty"],
  ['{"servers": {"a": {}, "a": {}}}', '"a" is given twice'],
  [GIT, 'put them under "mcpServers"'],
  ['{"servers": []}', '"servers": Invalid input'],
])("a file that cannot be understood names the cause (%#)", (content, message) => {
  expect(() => read(content)).toThrow(message);
});

test("{} lists no servers", () => {
  expect(read("{}")).toMatchObject({ servers: [], faults: [] });
});

test("a variable's value is never expanded in its turn", async () => {
  const value = fc.string({ unit: fc.constantFrom("$", "{", "}", "env:", "A", "&", "\\") });
  await fc.assert(
    fc.property(value, (A) => expand("<${env:A}>", { workspace: "/", env: { A } }) === `<${A}>`),
    { seed: 1 },
  );
});
