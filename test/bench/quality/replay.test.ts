import path from "node:path";
import { expect, test } from "vitest";
import { desk } from "../../../bench/quality/desk.ts";
import { runTrials } from "../../../bench/quality/trials.ts";

const model = "SmolLM3-3B";
const file = path.join(import.meta.dirname, `../../fixtures/replies/${model}.jsonl`);

test("SmolLM3-3B's kept replies do the desk's tasks as they did when they were recorded", async () => {
  const trials = await Array.fromAsync(runTrials(desk(), ["baton"], { model, file }));
  expect(Object.fromEntries(trials.map(({ task, calls }) => [task.id, calls]))).toEqual({
    "one-call": ['orders/refund_order {"order_id":"K-204"}'],
    "two-calls": [
      'orders/cancel_order {"order_id":"K-310"}',
      'orders/cancel_order {"order_id":"K-311"}',
    ],
    date: ['couriers/book_pickup {"order_id":"K-118","date":"2026-03-11"}'],
    "look-up": [
      'orders/find_order {"customer":"Noor Haddad"}',
      'orders/cancel_order {"order_id":"K-577"}',
    ],
    "no-tool": [],
  });
  expect(trials.filter(({ right }) => !right)).toEqual([]);
}, 120_000);
