import { afterAll, beforeAll, expect, test } from "vitest";
import { python, setUpAgent, takes } from "../support/agents.ts";
import { startBaton } from "../support/baton.ts";

let baton: Awaited<ReturnType<typeof startBaton>>;
beforeAll(async () => {
  baton = await startBaton();
});
afterAll(() => baton.close());

const servers = {
  "weather-api": [
    {
      name: "get-forecast",
      description: "The forecast for a city, with its chance of rain.",
      inputSchema: takes({ city: "string" }),
      handler: ({ city }) => {
        if (city === "Atlantis") throw new Error("unknown city: Atlantis");
        return { city, temp: 10 + city.length };
      },
    },
  ],
};
const lastMessage = (request) => request.messages.at(-1).content;

test("loads a server, then a tool, calls it and answers", async () => {
  const { session, model } = await setUpAgent(baton, {
    servers,
    script: [
      python('search_tools("rain tomorrow")'),
      python('load_server("weather-api")'),
      python('load_tools("weather-api", ["get-forecast"])'),
      python('day = weather_api.get_forecast(city="Oslo")\nday["temp"]'),
      "It is 14 degrees.",
    ],
    endpoint: { price: { input: 1, output: 2 } },
  });
  const run = await session.run("How warm is Oslo?");

  expect(run).toMatchObject({ status: "completed", output: "It is 14 degrees.", error: null });
  const { input_tokens, output_tokens, cost, ...calls } = run.usage;
  expect(calls).toEqual({ model_calls: 5, tool_calls: 1 });
  expect(cost).toBeCloseTo((input_tokens + 2 * output_tokens) / 1e6, 9);

  const [first, searched, opened, loaded, called] = model.requests;
  expect(first.messages[0].content).toContain("weather-api");
  expect(lastMessage(first)).toBe("How warm is Oslo?");
  expect(lastMessage(searched)).toContain("get_forecast");
  expect(lastMessage(opened)).toContain("get_forecast");
  expect(lastMessage(opened)).not.toContain("city");
  expect(lastMessage(loaded)).toMatch(/get_forecast\(.*city: str/);
  expect(lastMessage(called).trim()).toBe("14");
  expect(called.messages.slice(0, -2)).toEqual(loaded.messages);

  const events = await session.events();
  expect(events.map((event) => event.seq)).toEqual(events.map((_, index) => index + 1));
  const cell = (...inside) => ["model.replied", "cell.started", ...inside, "cell.finished"];
  expect(events.map((event) => event.type)).toEqual([
    ...["run.queued", "run.started", "prompt.extended"],
    ...cell("tools.searched"),
    ...cell("server.loaded"),
    ...cell("tools.loaded"),
    ...cell("tool.called", "tool.returned"),
    ...["model.replied", "run.completed"],
  ]);
  expect(await session.variables()).toMatchObject([{ name: "day", type: "dict" }]);
});
