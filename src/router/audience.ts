import { EventSourceParserStream } from "eventsource-parser/stream";
import { isBuiltIn } from "../api/agents.ts";
import { BatonError, type ErrorBody } from "../api/errors.ts";
import type { Event, ModelDelta } from "../api/events.ts";
import { parseExact } from "../api/exact-json.ts";
import type { Reward } from "../api/grades.ts";
import type { Run, RunRequest } from "../api/runs.ts";
import type { Wait } from "../api/waits.ts";
import { type Answerer, checkAgent } from "../runs/session/answers.ts";
import { frame } from "../runs/views/feed.ts";
import { type Caller, isToken } from "./context.ts";

// A key sees and answers everything in its tenant's sessions. A token is in the hands of a
// customer, and this file says what that customer sees and answers. A user's token also sees calls'
// whole arguments and results, in a chat.

type Live = Event | ModelDelta;
type View<Type> = (event: Extract<Live, { type: Type }>) => Live;

const whole = (event: Live) => event;
const noPrompt = <Shape extends { messages: unknown[] }>(value: Shape): Shape => ({
  ...value,
  messages: [],
});
/** An endpoint's own words are for the tenant. */
const noCause = <Shape extends { error: ErrorBody }>(event: Shape): Shape => ({
  ...event,
  error: { ...event.error, message: "" },
});
const waitView = (wait: Wait): Wait => (wait.kind === "reply" ? noPrompt(wait) : wait);
/** A reward's reasons tell what the grade expected. */
const rewardView = ({ value, score }: Reward): Reward => ({ value, score });
const ending = <Shape extends { reward?: Reward }>(event: Shape): Shape => ({
  ...event,
  reward: event.reward && rewardView(event.reward),
});

/** A new type of event does not compile until it is here. */
const EVENT_VIEWS: { [Type in Live["type"]]: View<Type> } = {
  "run.queued": whole,
  "run.started": whole,
  "run.waiting": (event) => ({ ...event, waiting_for: event.waiting_for.map(waitView) }),
  "run.resumed": whole,
  "run.escalated": whole,
  "run.stopping": whole,
  "run.completed": ending,
  "run.failed": ending,
  "run.cancelled": ending,
  "prompt.extended": whole,
  "context.compacted": whole,
  "model.delta": whole,
  "model.replied": whole,
  "judge.replied": whole,
  "model.abandoned": whole,
  "model.retrying": noCause,
  "model.fell_back": noCause,
  "tools.searched": whole,
  "server.loaded": whole,
  "tools.loaded": whole,
  "built_in.called": whole,
  // An example's name may say whose task it was.
  "skills.offered": (event) => ({ ...event, examples: [] }),
  "skill.called": whole,
  "skill.returned": whole,
  "cell.started": whole,
  "cell.finished": whole,
  "tool.called": whole,
  "tool.returned": whole,
  "tool.paused": whole,
  "tool.resumed": whole,
  "tool.rejected": whole,
  "setup.called": whole,
  "setup.returned": whole,
  "verify.called": whole,
  "verify.returned": ({ error: _, ...event }) => event,
  "wait.started": (event) => ({ ...event, wait: waitView(event.wait) }),
  "wait.ended": ({ by: _, ...event }) => event,
  "child.started": whole,
  "child.progressed": whole,
  "child.finished": whole,
  "round.started": noPrompt,
  "workflow.rejected": noPrompt,
  // A subtask is a worker's prompt, and those of a fixed workflow are the tenant's own words.
  "workflow.planned": (event) => ({
    ...event,
    steps: event.steps.map((step) => ({ ...step, subtask: "" })),
  }),
  "step.started": noPrompt,
  "step.failed": whole,
  "step.finished": whole,
};

/** Any other field is for keys. A setup or a grade can call any tool unasked, `now` sets clocks, and `context` and `output_schema` are the app's word. */
const TOKEN_FIELDS: string[] = [
  "agent",
  "input",
  "timezone",
  "files",
  "background",
  "if_busy",
  "workers",
  "limits",
  "read_only",
] satisfies (keyof RunRequest)[];

export function checkMayStart(caller: Caller, request: RunRequest): void {
  checkAgent(caller.agents, request.agent);
  checkUser(caller, request.user);
  const open = caller.role === "user" ? [...TOKEN_FIELDS, "user"] : TOKEN_FIELDS;
  const closed = Object.keys(request).filter((field) => !open.includes(field));
  if (isToken(caller) && closed.length > 0) {
    throw new BatonError(
      "forbidden",
      `A ${caller.role} token may not set ${closed.join(", ")}. Use a key.`,
    );
  }
}

export function checkUser({ user }: Caller, named: string | undefined): void {
  if (user === undefined || named === undefined || named === user) return;
  throw new BatonError("forbidden", "This token is for another user. Leave user out.");
}

/** Finds a run of the session that the events are from. */
type RunLookup = (id: string) => Promise<Run>;

export async function eventFor(caller: Caller, event: Live, runOf: RunLookup): Promise<Live> {
  if (!isToken(caller)) return event;
  const view = (EVENT_VIEWS[event.type] as typeof whole)(event);
  if (view.type !== "run.completed") return view;
  // An event that 0.1.0 stored does not say its run's kind.
  const isAgents = view.kind ? view.kind === "agent" : !isBuiltIn((await runOf(view.run)).agent);
  return isAgents ? view : { ...view, output: null };
}

/** The output of a later grading is a whole reward, and metadata is the app's own. */
export function runFor(caller: Caller, run: Run): Run {
  if (!isToken(caller)) return run;
  const reward = run.reward && rewardView(run.reward);
  const output = isBuiltIn(run.agent) ? null : run.output;
  return { ...run, output, metadata: {}, waiting_for: run.waiting_for.map(waitView), reward };
}

export function streamFor(
  caller: Caller,
  events: ReadableStream<Uint8Array>,
  runOf: RunLookup,
): ReadableStream {
  if (!isToken(caller)) return events;
  let send: (text: string) => void;
  const views = new TransformStream<{ data: string }, string>({
    start(controller) {
      send = (text) => controller.enqueue(text);
    },
    transform: async ({ data }) => send(frame(await eventFor(caller, parseExact(data), runOf))),
  });
  return events
    .pipeThrough(new TextDecoderStream())
    .pipeThrough(new EventSourceParserStream({ onComment: () => send(":\n\n") }))
    .pipeThrough(views)
    .pipeThrough(new TextEncoderStream());
}

/** Questions and a server's forms are for the customer. A `reply` would let them run their own code. */
export function answererOf(caller: Caller): Answerer {
  const { keyId: key, agents, approve } = caller;
  if (!isToken(caller)) return { by: { key, token: false } };
  const kinds: Wait["kind"][] = ["elicitation", "authorization", "question"];
  if (approve) kinds.push("approval");
  return { by: { key, token: true }, agents, kinds };
}
