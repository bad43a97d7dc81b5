import { expect, test } from "vitest";
import { batonForFile, python, setUpAgent } from "../support/agents.ts";

const baton = batonForFile();
const tokens = (request) => JSON.stringify(request.messages).length / 4 + request.max_tokens;
const overflow = {
  status: 400,
  body: { error: { code: 400, message: "maximum context length is 4096" } },
};

/** Prints 3,000 characters in each of twelve turns, then answers from a variable of the first. */
function chatty() {
  let turn = 0;
  return () => {
    turn++;
    if (turn === 13) return python("final_answer(kept)");
    return python(`${turn === 1 ? "kept = 41\n" : ""}print("turn ${turn}", "word " * 600)`);
  };
}

test("a full context is compacted, keeping the task, the last turn and the variables' names", async () => {
  const { session, model } = await setUpAgent(baton, {
    script: chatty(),
    endpoint: { context_tokens: 4096 },
  });
  expect((await session.run("Count the words.")).output).toBe(41);
  expect(Math.max(...model.requests.map(tokens))).toBeLessThanOrEqual(4096);
  const { messages } = model.requests.at(-1);
  expect(messages[0]).toEqual(model.requests[0].messages[0]);
  expect(messages[1].content).toMatch(/kept \(int\).*Count the words\.$/s);
  expect(messages.at(-1).content).toContain("turn 12");
  for (const event of await session.events("context.compacted")) {
    expect(event.tokens_after).toBeLessThan(event.tokens_before);
  }
});

test("an endpoint with less room than it was given gets smaller requests", async () => {
  const reply = chatty();
  const { session } = await setUpAgent(baton, {
    script: (request) => (tokens(request) > 4096 ? overflow : reply()),
  });
  expect((await session.run()).output).toBe(41);
  expect(await session.events("context.compacted")).not.toEqual([]);
});

test("a rate limit that speaks of tokens costs no history", async () => {
  const busy = { status: 429, content: "too many tokens", headers: { "retry-after-ms": "10" } };
  const { session, model } = await setUpAgent(baton, { script: [python("1"), busy, "Done."] });
  expect((await session.run()).output).toBe("Done.");
  expect(model.requests[2]).toEqual(model.requests[1]);
});

test("a task that can never fit fails after a few tries, and does not spoil the session", async () => {
  const { session, model } = await setUpAgent(baton, {
    script: (request) => (tokens(request) > 4096 ? overflow : "Done."),
    endpoint: { context_tokens: 4096 },
  });
  expect((await session.run("word ".repeat(10_000))).error.code).toBe("context_overflow");
  expect(model.requests.length).toBeLessThanOrEqual(6);
  expect((await session.run("A short one.")).output).toBe("Done.");
});

test("earlier runs remain as a digest, and a restart reads the same conversation back", async () => {
  const { session, model } = await setUpAgent(baton, {
    script: (_, index) => `Answer ${index}. ${"word ".repeat(400)}`,
    endpoint: { context_tokens: 4096 },
  });
  for (let index = 0; index < 7; index++) await session.run(`Question ${index}`);
  await baton.restart();
  await session.run("And then?");
  const [before, after] = model.requests.slice(-2).map((request) => request.messages);
  expect(after.slice(0, before.length)).toEqual(before);
  expect(after[1].content).toMatch(/Earlier task: Question \d\nYour answer: Answer \d/);
});

test("a task that only just fits, against the estimate, gets the room of earlier tasks", async () => {
  const { session } = await setUpAgent(baton, {
    script: ({ messages }) => (JSON.stringify(messages).length > 24_000 ? overflow : "Done."),
    endpoint: { context_tokens: 4096 },
  });
  await session.run("word ".repeat(1400));
  expect((await session.run("word ".repeat(4000))).output).toBe("Done.");
});
