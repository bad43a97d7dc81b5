// @module-tag slow
// Builds the Worker with each recipe of CONTRIBUTING.md: its one file, and its entry in a registry.
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { build, type Plugin } from "esbuild";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { differences } from "../../cli/config/differences.ts";
import { ROOT } from "../../cli/root.ts";
import { batonForFile, ok, python, sessionOf, setUpAgent } from "../support/agents.ts";
import { serveOnLoopback } from "../support/loopback.ts";
import { examplesOf } from "./pages.ts";

const recipes = new Map(
  examplesOf("CONTRIBUTING.md")
    .filter(({ title }) => title)
    .map(({ title, code }) => [path.dirname(path.join(ROOT, title)), code]),
);

const following: Plugin = {
  name: "recipes",
  setup(on) {
    on.onLoad({ filter: /registry\.ts$/ }, ({ path: file }) => {
      const folder = path.dirname(file);
      if (!recipes.has(folder)) return undefined;
      const [, name] = /export const (\w+)/.exec(recipes.get(folder));
      const listed = readFileSync(file, "utf8").replace(
        /((?:SOURCES|BUILT_INS).* = \[)/,
        "$1added,",
      );
      return { contents: `import { ${name} as added } from "recipe";\n${listed}`, loader: "ts" };
    });
    on.onResolve({ filter: /^recipe$/ }, (from) => ({
      path: from.resolveDir,
      namespace: "recipe",
    }));
    on.onLoad({ filter: /./, namespace: "recipe" }, ({ path: resolveDir }) => ({
      contents: recipes.get(resolveDir),
      loader: "ts",
      resolveDir,
    }));
  },
};

const bundle = mkdtempSync(path.join(tmpdir(), "baton-recipes-"));
afterAll(() => rmSync(bundle, { recursive: true }));
await build({
  entryPoints: [path.join(ROOT, "src/index.ts")],
  outdir: bundle,
  bundle: true,
  format: "esm",
  target: "es2024",
  conditions: ["workerd", "worker"],
  external: ["node:*", "cloudflare:*"],
  loader: { ".wasm": "copy", ".bin": "copy" },
  plugins: [following],
});
const baton = batonForFile({ bundle });

async function travelAgent(script, fields = {}, servers = {}) {
  const made = await setUpAgent(baton, { script, servers });
  await ok(made.tenant.put("/v1/agents/travel", { kind: "tools", model: "model", ...fields }));
  return { ...made, run: () => made.session.run("Do it.", { agent: "travel" }) };
}

const TIME = /^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d$/;

test("a new built-in works in Python, is journalled, and outlasts a cell as a variable", async () => {
  const mistakes = ['"Atlantis"', "1", '"UTC", 2', '"UTC", zone="UTC"', '"UTC", zoen=1'].map(
    (values) => `try: time_in(${values})\nexcept ToolError as e: print(e)`,
  );
  const { run, session, model } = await travelAgent(
    [
      python(`clock = time_in\n${mistakes.join("\n")}`),
      python('first = clock("UTC")\nshop.buy()\nfinal_answer([first, await time_in(zone="UTC")])'),
    ],
    { approve: ["shop/buy"] },
    { shop: [{ name: "buy", handler: () => "bought" }] },
  );
  const waiting = await run();
  const done = await ok(session.resume(waiting, { id: waiting.waiting_for[0].id, approve: true }));
  expect(done.output).toEqual([expect.stringMatching(TIME), expect.stringMatching(TIME)]);
  expect(model.requests[0].messages[0].content).toContain("time_in(zone: str)\n  # Gives the time");
  expect((await session.outputs())[0]).toMatch(/no such zone.+string.+once.+once.+zoen/s);
  // The cell was replayed after the approval.
  expect(await session.events("built_in.called")).toHaveLength(2);
});

test("a new built-in works as a native call", async () => {
  const call = { tool_calls: [{ name: "time_in", arguments: { zone: "UTC" } }] };
  const { run, model } = await travelAgent([call, "Done."], { calling: "json" });
  await run();
  expect(model.requests[0].tools.map((tool) => tool.function.name)).toContain("time_in");
  expect(model.requests[1].messages.at(-1).content).toMatch(TIME);
});

test("an agent that is not offered a built-in neither hears of it nor reaches it", async () => {
  const forged = 'import sys; sys.modules["_baton.tools"].define("time_in"); time_in("UTC")';
  const script = [python('time_in("UTC")'), python(forged), "Done."];
  const { session, model } = await setUpAgent(baton, { script });
  await session.run();
  expect(JSON.stringify(model.requests[0])).not.toContain("time_in");
  expect(await session.outputs()).toEqual([
    expect.stringContaining("NameError"),
    expect.stringContaining('There is no function "time_in"'),
  ]);
});

test("a new tool source is saved, listed and called, and keeps its secrets", async () => {
  const site = await serveOnLoopback((request, response) => response.end(request.headers["x-key"]));
  onTestFinished(site.close);
  const { tenant } = await setUpAgent(baton, {
    script: [python("final_answer(news.read_page())")],
  });
  const config = { page: `${site.origin}/?key=hidden`, headers: { "x-key": "opens" } };
  const saved = await ok(tenant.put("/v1/servers/news", config));
  expect(saved).toMatchObject({ tool_count: 1, url: `${site.origin}/?***` });
  expect(differences("servers", { ...config, timeout_seconds: 60 }, saved)).toEqual([]);
  expect((await sessionOf(baton, tenant).run()).output).toEqual({ text: "opens", whole: true });

  const refused = await tenant.put("/v1/servers/news", { page: "nowhere" });
  expect(refused.body.error.message).toBe("page: give a full http:// or https:// URL.");
  expect(JSON.stringify(await ok(tenant.get("/openapi.json")))).toContain('"required":["page"]');
});
