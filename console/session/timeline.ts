import type { Event, ModelDelta } from "../../src/api/events.ts";
import type { Reward } from "../../src/api/grades.ts";
import type { Usage } from "../../src/api/usage.ts";
import { addToRound, roundOf } from "./rounds.ts";
import { type Action, type Call, GRADER, type Reply, type RunView, type Turn } from "./views.ts";

type Of<Type> = Extract<Event, { type: Type }>;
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

/** A session's events, folded into what the page shows. It changes in place, event by event. */
export class Timeline {
  readonly runs: RunView[] = [];
  readonly turns: Turn[] = [];
  /** The tools that were loaded, by server. */
  readonly loaded = new Map<string, Set<string>>();
  /** Grows whenever the variables may have changed. */
  cellsFinished = 0;
  readonly #runs = new Map<string, RunView>();
  readonly #calls = new Map<string, Call>();
  readonly #inContext = new Set<string>();

  add(event: Event | ModelDelta): void {
    if (event.type === "run.queued") this.#queue(event);
    const run = this.#runs.get(event.run);
    if (!run) return;
    run.version++;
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
        if (run.agent === GRADER) this.#regrade(run);
        break;
      case "model.delta":
        say(run, event);
        break;
      case "model.replied":
        say(run, event);
        spend(run, event.usage);
        this.#countTurn(run, event);
        break;
      case "cell.started":
        run.items.push({ type: "cell", started: event, actions: [] });
        break;
      case "cell.finished": {
        const cell = run.items.findLast((item) => item.type === "cell");
        if (cell) cell.finished = event;
        this.cellsFinished++;
        break;
      }
      case "server.loaded":
      case "tools.loaded":
        this.#load(event);
        act(run, event);
        break;
      case "context.compacted":
        this.#inContext.clear();
        act(run, event);
        break;
      case "tools.searched":
      case "tool.rejected":
        act(run, event);
        break;
      case "tool.called": {
        const call: Call = { type: "call", called: event };
        this.#calls.set(event.call_id, call);
        spend(run, { tool_calls: 1 });
        act(run, call);
        break;
      }
      case "tool.returned": {
        const call = this.#calls.get(event.call_id);
        if (call) call.returned = event;
        break;
      }
      case "wait.started":
        run.waits.set(event.wait.id, event.wait);
        break;
      case "wait.ended": {
        const wait = run.waits.get(event.id);
        run.waits.delete(event.id);
        if (wait && wait.kind !== "reply") act(run, { ...event, type: "answered", wait });
        break;
      }
      case "round.started":
      case "workflow.rejected":
      case "workflow.planned":
      case "step.started":
      case "step.failed":
      case "step.finished":
        addToRound(run, event);
        break;
    }
  }

  #queue({ run: id, agent, input, at }: Of<"run.queued">): void {
    const run: RunView = {
      id,
      agent,
      input,
      status: "queued",
      startedAt: at,
      items: [],
      waits: new Map(),
      usage: NOTHING,
      version: 0,
    };
    this.#runs.set(id, run);
    this.runs.push(run);
  }

  #regrade({ input, output }: RunView): void {
    const graded = this.#runs.get(input);
    if (!graded || !output) return;
    graded.reward = output as Reward;
    graded.version++;
  }

  #load(event: Of<"server.loaded" | "tools.loaded">): void {
    const tools = this.loaded.get(event.server) ?? new Set();
    this.loaded.set(event.server, tools);
    for (const tool of event.type === "tools.loaded" ? event.tools : []) {
      tools.add(tool);
      this.#inContext.add(`${event.server}/${tool}`);
    }
  }

  #countTurn({ agent }: RunView, { turn, usage }: Of<"model.replied">): void {
    if (turn === undefined || usage.input_tokens === 0) return;
    this.turns.push({ agent, tokens: usage.input_tokens, loaded: this.#inContext.size });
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
    const { output } = event;
    if (last?.type === "reply" && typeof output === "string" && last.text.trim() === output.trim())
      last.text = "";
  }
}
