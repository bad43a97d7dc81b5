import { describe, expect, test } from "vitest";
import { syntheticCatalog } from "../../bench/catalogs.ts";
import { Loader } from "../../src/loader/loader.ts";
import { catalogOf, loaderOf, storeOf, tool } from "./setup.ts";

const CITY = { city: { type: "string" } };
const SERVERS = [
  {
    name: "weather-api",
    description: "Forecasts",
    tools: [tool("get-forecast", CITY, ["city"], "Rain and wind"), tool("list_alerts")],
  },
  { name: "time", tools: [tool("now")] },
  {
    name: "crm",
    description: "Customers",
    tools: [tool("get-item"), tool("get_item"), tool("find_customer")],
  },
];
const CALL = { server: "weather_api", tool: "get_forecast", positional: ["Oslo"], keywords: {} };
const bytes = (text) => Buffer.byteLength(text);

const UNSEEN = { offered: new Map(), loaded: [] };

describe("the index", () => {
  const large = loaderOf([...syntheticCatalog(4_000), ...SERVERS]);

  test("shows every server, whatever the task, if all fit", async () => {
    expect(await loaderOf(SERVERS).index("rain", { bytes: 3_500 })).toEqual({
      text: "- crm (3 tools): Customers\n- time (1 tool)\n- weather-api (2 tools): Forecasts",
      shown: ["crm", "time", "weather-api"],
      complete: true,
    });
  });

  test("otherwise starts with the most relevant and counts the rest", async () => {
    const { text, shown, complete } = await large.index("Will it rain?", { bytes: 3_500 });
    expect([shown[0], complete]).toEqual(["weather-api", false]);
    expect(bytes(text)).toBeLessThanOrEqual(3_500);
    expect(text).toContain(`${203 - shown.length} more servers not shown. search_tools`);
  });

  test("for a follow-up adds only relevant servers not yet shown", async () => {
    const options = { bytes: 3_500, except: ["weather-api"] };
    expect((await large.index("rain for a customer", options)).shown).toEqual(["crm"]);
    expect(await large.index("more rain", options)).toMatchObject({ text: "", shown: [] });
  });
});

describe("loading", () => {
  const loader = loaderOf(SERVERS);

  test("a server shows names only, and the next call", async () => {
    expect(await loader.openServer("Weather API", { page: 1, signatures: false })).toEqual({
      server: "weather-api",
      alias: "weather_api",
      tools: ["get-forecast", "list_alerts"],
      text: [
        'The server "weather-api" (weather_api in Python) has 2 tools:',
        "get_forecast, list_alerts",
        'Next, load the tools you need, as in load_tools("weather-api", ["name"])',
      ].join("\n"),
    });
  });

  test.each([
    [false, 3_000],
    [true, 12_500],
  ])("pages through 1,000 tools, each once (signatures: %s)", async (signatures, limit) => {
    const [server] = syntheticCatalog(1_000, 1_000);
    const large = loaderOf([server]);
    const seen = [];
    let page = 1;
    for (; seen.length < 1_000; page++) {
      const { text, tools } = await large.openServer(server.name, { page, signatures });
      seen.push(...tools);
      expect(bytes(text)).toBeLessThan(limit);
      expect(text.includes(`page=${page + 1})`)).toBe(seen.length < 1_000);
    }
    expect(seen).toEqual(server.tools.map(({ name }) => name));
    const past = await large.openServer(server.name, { page: 2 ** 30, signatures });
    expect(past.error).toContain(`only ${page - 1} pages`);
  });

  test("all of a large server's tools gives the first ones and names the next", async () => {
    const { text, tools } = await loaderOf(syntheticCatalog(1_000, 1_000)).loadTools(
      "billing-0",
      [],
    );
    expect(bytes(text)).toBeLessThan(13_000);
    expect(text).toContain(`${1_000 - tools.length} more tools did not fit`);
  });

  test("a wrong name does not lose the right ones", async () => {
    const { text, tools } = await loader.loadTools("weather-api", [
      "weather_api.get_forecast",
      "list_alert",
    ]);
    expect(tools).toEqual(["get-forecast"]);
    expect(text).toContain(
      'no tool "list_alert".\nDid you mean this one?\nweather_api.list_alerts()',
    );
  });

  test("search names the call that loads its best match", async () => {
    const { text, matches } = await loader.search("rain");
    expect(matches[0]).toEqual({
      server: "weather-api",
      tool: "get-forecast",
      description: "Rain and wind",
    });
    expect(text).toContain('load_tools("weather-api", ["get_forecast"])');
    expect((await loader.search("zebra")).text).toContain('No tool matches "zebra"');
  });
});

describe("names", () => {
  const loader = loaderOf(SERVERS);
  const call = (server, tool) => loader.prepareCall({ ...CALL, server, tool, positional: [] });

  test("a slip of case or separator is forgiven only where one tool can be meant", async () => {
    expect((await call("CRM", "findCustomer")).tool.name).toBe("find_customer");
    expect((await call("crm", "get-item")).tool.name).toBe("get-item");
    expect((await call("crm", "get_item")).tool.name).toBe("get_item");
    expect((await call("crm", "getItem")).error).toContain("Did you mean");
    expect((await call("crm", "find_customers")).error).toContain("crm.find_customer()");
  });

  test("a tool of another server, or a misspelt server, is pointed to", async () => {
    expect((await call("crm", "get_forecast")).error).toContain('is on the server "weather-api"');
    expect((await call("wether", "x")).error).toContain('load_server("weather-api")');
  });

  test("code is given the servers whose aliases it mentions", async () => {
    const bindings = await loader.bindings(
      "time.sleep(1); ｃrm.x(); time_server.now(); my_weather_api",
      UNSEEN,
    );
    expect(bindings).toEqual({ crm: { server: "crm" }, time_server: { server: "time" } });
  });

  test.each([
    ["get_forecast", [], 'weather_api.get_forecast(city="...")'],
    ["get_forcast", ["weather-api"], "weather_api.get_forecast(city: str)"],
    ["weather_api_list_alerts", ["weather-api"], "weather_api.list_alerts()"],
    ["weather", ["weather-api"], "called weather_api in Python"],
    ["WeatherAPI", [], 'load_server("weather-api")'],
  ])("the unknown name %s gets the call that was meant", async (name, loaded, hint) => {
    expect(await loader.hintForName(name, loaded)).toContain(hint);
  });

  test("an ordinary variable or module gets no hint", async () => {
    for (const name of ["result", "pandas", "_"])
      expect(await loader.hintForName(name, ["crm"])).toBeNull();
  });
});

test("nothing outside the scope is shown, hinted at or called", async () => {
  const loader = loaderOf(SERVERS, ["crm"]);
  const outside = [{ server: "weather-api", tool: "get-forecast" }];
  expect((await loader.prepareCall(CALL)).error).toContain("There is no server");
  expect((await loader.resolveFunction("weather_api__get_forecast")).error).toContain(
    "no function",
  );
  const replies = await Promise.all([
    loader.index("rain", { bytes: 3_500 }),
    loader.search("rain"),
    loader.everything(),
    loader.loadTools("crm", ["get_forecast"]),
    loader.bindings("weather_api", UNSEEN),
    loader.hintForName("get_forecast", ["weather-api"]),
    loader.functions(outside),
  ]);
  expect(JSON.stringify(replies)).not.toContain("weather");
});

describe("reads", () => {
  test("are shared by concurrent calls, and a warm run makes none", async () => {
    const reads = [];
    const loader = new Loader(catalogOf(storeOf(SERVERS), reads), null);
    const run = () =>
      Promise.all([
        loader.index("rain", { bytes: 3_500 }),
        loader.bindings("weather_api", UNSEEN),
        loader.openServer("weather-api"),
        loader.loadTools("weather-api", ["get-forecast"]),
        loader.prepareCall(CALL),
        loader.prepareCall(CALL),
      ]);
    await run();
    await run();
    expect(reads).toEqual(["servers", "toolNames", "tools"]);
  });

  test.each(["servers", "toolNames", "tools"])(
    "of %s are tried again after a failure",
    async (method) => {
      const catalog = catalogOf(storeOf(SERVERS));
      const working = catalog[method];
      catalog[method] = () => Promise.reject(new Error("The object was reset."));
      const loader = new Loader(catalog, null);
      await expect(loader.prepareCall(CALL)).rejects.toThrow("reset");
      catalog[method] = working;
      expect((await loader.prepareCall(CALL)).arguments).toEqual({ city: "Oslo" });
    },
  );
});

describe("with native calls", () => {
  const loader = loaderOf(SERVERS, null, "json");

  test("texts name functions, not Python", async () => {
    expect((await loader.loadTools("weather-api", ["get-forecast"])).text).toBe(
      "You can now call: weather_api__get_forecast",
    );
    expect((await loader.openServer("time")).text).toContain(
      'load_tools with {"server": "time", "tools": ["name"]}',
    );
    expect((await loader.resolveFunction("get_forecast")).error).toContain(
      "weather_api__get_forecast(city: str)",
    );
    expect(await loader.resolveFunction("time.now")).toEqual({ server: "time", tool: "now" });
  });

  test("a parameter whose name Anthropic refuses goes by its Python name", async () => {
    const properties = { $filter: {}, "page[size]": {}, "x-id.v2": {} };
    const inputSchema = { properties, required: ["$filter"] };
    const odd = loaderOf([{ name: "s", tools: [{ ...tool("t"), inputSchema }] }], null, "json");
    const [{ definition }] = await odd.functions([{ server: "s", tool: "t" }]);
    expect(definition.parameters).toEqual({
      type: "object",
      properties: { _filter: {}, page_size_: {}, "x-id.v2": {} },
      required: ["_filter"],
    });
  });

  test("a definition is a plain object schema whose arrays have items", async () => {
    const inputSchema = {
      anyOf: [{ properties: { ids: { type: "array" } } }, { properties: CITY }],
    };
    const union = loaderOf([{ name: "s", tools: [{ ...tool("t"), inputSchema }] }], null, "json");
    const [{ definition }] = await union.functions([
      { server: "s", tool: "t" },
      { server: "s", tool: "gone" },
    ]);
    expect(definition.parameters).toEqual({
      type: "object",
      properties: { ids: { type: "array", items: {} }, ...CITY },
      required: [],
    });
  });
});
