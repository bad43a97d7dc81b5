import { expect, test } from "vitest";
import { EventBody, ModelDelta } from "../../src/api/events.ts";
import { eventFor } from "../../src/router/audience.ts";

/**
 * The fields of each event that a customer's token reads whole, and after the bar those that it
 * does not. A new event or field fails here until somebody has decided which it is.
 */
const FIELDS = {
  "run.queued": "agent input files",
  "run.started": "",
  "run.waiting": "usage | waiting_for",
  "run.resumed": "",
  "run.escalated": "reason model turn",
  "run.stopping": "",
  "run.completed": "output kind usage | reward",
  "run.failed": "error usage | reward",
  "run.cancelled": "error usage | reward",
  "prompt.extended": "turn objection",
  "context.compacted": "tokens_before tokens_after",
  "model.delta": "turn round step run at text reasoning attempt offset",
  "model.replied": "turn round step text reasoning finish_reason attempt endpoint usage",
  "model.abandoned": "turn round step endpoint judge cause usage",
  "model.retrying": "turn round step endpoint judge request wait_ms | error",
  "model.fell_back": "turn round step endpoint next | error",
  "judge.replied": "endpoint usage ms",
  "tools.searched": "query matches",
  "server.loaded": "server on_use",
  "tools.loaded": "server tools on_use",
  "built_in.called": "name",
  "skills.offered": "skills | examples",
  "skill.called": "name preview repeated",
  "skill.returned": "name failed preview",
  "cell.started": "turn code",
  "cell.finished": "turn output failed files",
  "tool.called": "call_id server tool preview read_only",
  "tool.returned": "call_id server tool preview files error",
  "tool.paused": "call_id server tool",
  "tool.resumed": "call_id server tool",
  "tool.rejected": "server tool error call_id arguments",
  "setup.called": "server tool",
  "setup.returned": "server tool error",
  "verify.called": "server tool",
  "verify.returned": "server tool | error",
  "wait.started": "| wait",
  "wait.ended": "id answer | by",
  "child.started": "turn round step child agent",
  "child.progressed": "child usage",
  "child.finished": "child usage error",
  "round.started": "round | messages",
  "workflow.rejected": "round error | messages",
  "workflow.planned": "round | steps",
  "step.started": "round step worker model agent final | messages",
  "step.failed": "round step worker error next_worker",
  "step.finished": "round step worker output error agreed",
};

const messages = [{ role: "system", content: "private" }];
const SHOWN = { "run.completed": { kind: "agent" } };
const PRIVATE = {
  examples: ["private"],
  messages,
  wait: { kind: "reply", messages },
  waiting_for: [{ kind: "reply", messages }],
  reward: { value: 0, score: 0, reason: "private" },
  steps: [{ worker: 0, subtask: "private", access: [] }],
  error: { code: "tool_error", message: "private" },
  by: { key: "private", token: false },
};
const KEYS = [{ role: "configure" }, { role: "run" }];
const TOKENS = [{}, { agent: "a" }, { approve: true }].map((claims) => ({
  role: "session",
  ...claims,
}));

const SHAPES = [...EventBody.options, ModelDelta].map(({ shape: { type, ...fields } }) => [
  type.value,
  Object.keys(fields),
]);

test.each(SHAPES)("each credential reads its part of %s", async (type, fields) => {
  const [open, closed = []] = FIELDS[type].split("|").map((part) => part.match(/\w+/g) ?? []);
  expect([...open, ...closed].sort()).toEqual(fields.toSorted());
  const shown = Object.fromEntries(open.map((field) => [field, SHOWN[type]?.[field] ?? "shown"]));
  const hidden = Object.fromEntries(closed.map((field) => [field, PRIVATE[field]]));
  const event = { type, ...shown, ...hidden };
  for (const key of KEYS) expect(await eventFor(key, event)).toEqual(event);
  for (const token of TOKENS) {
    const view = await eventFor(token, event);
    expect(view).toMatchObject(shown);
    expect(JSON.stringify(view)).not.toContain("private");
  }
});

test.each([
  [{ kind: "grader" }, "support", null],
  [{ kind: "rubrics" }, "support", null],
  [{}, "(grader)", null],
  [{}, "support", "said"],
])("of a run's end with %j by %s, a token reads the output %s", async (fields, agent, output) => {
  const event = { type: "run.completed", output: "said", ...fields };
  expect(await eventFor(TOKENS[0], event, async () => ({ agent }))).toMatchObject({ output });
});
