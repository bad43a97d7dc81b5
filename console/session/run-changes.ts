import type { Event, Json, LiveEvent, ModelDelta, Usage } from "../../client/index.ts";
import { noteAsking } from "./delays.ts";
import { addToRound, isOfWorkflow, roundOf } from "./rounds.ts";
import type { Action, Call, Invocation, Reply, RunView } from "./views.ts";

export type Of<Type> = Extract<Event, { type: Type }>;
type Said = ModelDelta | Of<"model.replied">;

const NOTHING: Usage = {
  input_tokens: 0,
  output_tokens: 0,
  model_calls: 0,
  tool_calls: 0,
  cost: 0,
};
const ENDINGS = {
  "run.completed": "completed",
  "run.failed": "failed",
  "run.cancelled": "cancelled",
} as const;

const SHOWN_BY_OTHER_EVENTS = ["ask_user", "escalate"];

export function queuedRun({ run: id, agent, input, files = [], at }: Of<"run.queued">): RunView {
  const known = {
    calls: new Map(),
    approved: new Set<string>(),
    waits: new Map(),
    children: new Map(),
    asking: new Map(),
    endpoints: new Set<string>(),
    written: new Set<string>(),
  };
  const empty = { items: [], invocations: [], ...known, usage: NOTHING, version: 0 };
  return {
    id,
    agent,
    input,
    attached: files,
    status: "queued",
    queuedAt: at,
    startedAt: at,
    ...empty,
  };
}

/** Events that the page does not show, or that a newer Baton adds, change nothing. */
export function changeRun(run: RunView, event: LiveEvent): void {
  run.version++;
  changeState(run, event);
  changeItems(run, event);
  changeInvocations(run, event);
  noteAsking(run, event);
  if (event.type === "cell.finished" || event.type === "tool.returned") {
    for (const name of event.files ?? []) run.written.add(name);
  }
  if (isOfWorkflow(event)) addToRound(run, event);
}

function changeState(run: RunView, event: LiveEvent): void {
  switch (event.type) {
    case "run.started":
      run.startedAt = event.at;
      run.status = "running";
      break;
    case "run.resumed":
      run.status = "running";
      break;
    case "run.waiting":
      run.status = "waiting";
      run.usage = event.usage;
      break;
    case "run.completed":
    case "run.failed":
    case "run.cancelled":
      end(run, event);
      break;
    case "model.replied":
      if (event.endpoint) run.endpoints.add(event.endpoint);
      spend(run, event.usage);
      break;
    case "model.abandoned":
      spend(run, event.usage);
      break;
    case "tool.called":
      spend(run, { tool_calls: 1 });
      break;
    case "wait.started":
      run.waits.set(event.wait.id, event.wait);
      break;
    case "wait.ended": {
      const wait = run.waits.get(event.id);
      run.waits.delete(event.id);
      // A worker's question is shown among its own calls, beside what came of it.
      if (!wait || wait.kind === "reply" || wait.worker) break;
      if (wait.kind === "approval") run.approved.add(wait.call_id);
      act(run, { ...event, type: "answered", wait });
      break;
    }
  }
}

function changeItems(run: RunView, event: LiveEvent): void {
  switch (event.type) {
    case "model.delta":
    case "model.replied":
      say(run, event);
      break;
    case "cell.started":
      run.items.push({ type: "cell", started: event, actions: [] });
      break;
    case "cell.finished": {
      const cell = run.items.findLast((item) => item.type === "cell");
      if (cell) cell.finished = event;
      break;
    }
    case "server.loaded":
    case "tools.loaded":
    case "tools.searched":
    case "tool.rejected":
    case "run.escalated":
    case "model.fell_back":
    case "context.compacted":
    case "skills.offered":
      act(run, event);
      break;
    case "built_in.called":
      if (!SHOWN_BY_OTHER_EVENTS.includes(event.name)) act(run, event);
      break;
    case "prompt.extended":
      if (event.objection) act(run, { type: "objection", text: event.objection });
      break;
    case "tool.called": {
      const call: Call = { type: "call", called: event, approved: run.approved.has(event.call_id) };
      run.calls.set(event.call_id, call);
      act(run, call);
      break;
    }
    case "tool.returned": {
      const call = run.calls.get(event.call_id);
      if (call) call.returned = event;
      break;
    }
    case "child.started":
      run.children.set(event.child, { started: event, finished: false });
      break;
    case "child.finished": {
      const child = run.children.get(event.child);
      if (child) child.finished = true;
      break;
    }
  }
}

function changeInvocations(run: RunView, event: LiveEvent): void {
  const begin = (fields: Omit<Invocation, "type">) => {
    const invocation: Invocation = { type: "invocation", ...fields };
    if (!invocation.returned) run.invocations.push(invocation);
    act(run, invocation);
  };
  const finish = (name: string, returned: Invocation["returned"]) => {
    const at = run.invocations.findLastIndex((open) => open.name === name);
    if (at >= 0) Object.assign(run.invocations.splice(at, 1)[0] ?? {}, { returned });
  };
  switch (event.type) {
    case "skill.called": {
      const returned = event.repeated && { failed: false, preview: "Not run: it repeats a call." };
      begin({ kind: "skill", name: event.name, preview: event.preview, returned });
      break;
    }
    case "skill.returned":
      finish(event.name, event);
      break;
    case "setup.called":
    case "verify.called": {
      const kind = event.type === "setup.called" ? "setup" : "verify";
      begin({ kind, name: `${event.server}/${event.tool}` });
      break;
    }
    case "setup.returned":
    case "verify.returned": {
      const { server, tool, error } = event;
      finish(`${server}/${tool}`, { failed: error !== undefined, preview: error?.message });
      break;
    }
    // A cell that is stopped takes its skills with it.
    case "cell.finished":
      for (const open of run.invocations.splice(0)) open.returned = { failed: event.failed };
      break;
  }
}

/** A running count, without agent workers, until an event brings the run's own total. */
function spend(run: RunView, more: Partial<Usage>): void {
  const usage = { ...run.usage };
  for (const figure of Object.keys(NOTHING) as (keyof Usage)[]) usage[figure] += more[figure] ?? 0;
  run.usage = usage;
}

/** What happens while a cell runs belongs to that cell. */
function act(run: RunView, action: Action): void {
  const last = run.items.at(-1);
  (last?.type === "cell" && !last.finished ? last.actions : run.items).push(action);
}

function say(run: RunView, event: Said): void {
  if (run.endedAt) return;
  if (event.round !== undefined) {
    const round = roundOf(run, event.round);
    const place = event.step === undefined ? round : round.steps[event.step];
    if (place) place.reply = extended(place.reply, event);
    return;
  }
  const last = run.items.at(-1);
  const before = last?.type === "reply" && last.live ? last : undefined;
  if (before) run.items.pop();
  run.items.push(extended(before, event));
}

function extended(before: Reply | undefined, event: Said): Reply {
  const { text, reasoning = "", attempt } = event;
  const reply: Reply = { type: "reply", text, reasoning, attempt, live: !("seq" in event) };
  if (!reply.live || !before?.live || attempt > before.attempt) return reply;
  if (attempt < before.attempt) return before;
  return { ...reply, text: before.text + text, reasoning: before.reasoning + reasoning };
}

function end(run: RunView, event: Of<keyof typeof ENDINGS>): void {
  run.status = ENDINGS[event.type];
  run.endedAt = event.at;
  run.usage = event.usage;
  run.reward = event.reward;
  run.waits.clear();
  const last = run.items.at(-1);
  if (last?.type === "reply") last.live = false;
  if (event.type !== "run.completed") run.error = event.error;
  else {
    run.output = event.output;
    // The answer is shown once, as the run's output.
    const reply = run.items.findLast((item) => item.type === "reply");
    if (reply && isJust(reply.text, event.output)) reply.text = "";
  }
}

function isJust(text: string, output: Json): boolean {
  if (typeof output === "string") return text.trim() === output.trim();
  const bare = (json: string) => json.replace(/```(?:json)?|\s/g, "");
  return bare(text) === bare(JSON.stringify(output));
}
