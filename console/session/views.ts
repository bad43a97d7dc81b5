import type { History, Session } from "../../client/index.ts";
import type { ErrorBody } from "../../src/api/errors.ts";
import type { BodyOf } from "../../src/api/events.ts";
import type { Reward } from "../../src/api/grades.ts";
import type { Json } from "../../src/api/json.ts";
import type { RunStatus } from "../../src/api/runs.ts";
import type { Usage } from "../../src/api/usage.ts";
import type { Answer, Wait } from "../../src/api/waits.ts";
import type { Step } from "../../src/api/workflow-events.ts";

/** What a model wrote at one place, or has written so far. */
export interface Reply {
  type: "reply";
  text: string;
  reasoning: string;
  attempt: number;
  live: boolean;
}

export interface Call {
  type: "call";
  called: BodyOf<"tool.called"> & { at: string; seq: number };
  returned?: BodyOf<"tool.returned"> & { at: string; seq: number };
  approved: boolean;
}

/** A skill, or the tool that Baton itself calls to set a run up or to verify it. */
export interface Invocation {
  type: "invocation";
  kind: "skill" | "setup" | "verify";
  name: string;
  preview?: string;
  returned?: { failed: boolean; preview?: string };
}

export type Action =
  | Call
  | Invocation
  | { type: "objection"; text: string }
  | BodyOf<"skills.offered" | "built_in.called">
  | { type: "answered"; wait: Wait; answer: Answer }
  | BodyOf<"tools.searched" | "server.loaded" | "tools.loaded" | "tool.rejected">
  | BodyOf<"context.compacted" | "run.escalated" | "model.fell_back">;

export interface Cell {
  type: "cell";
  started: BodyOf<"cell.started"> & { at: string };
  finished?: BodyOf<"cell.finished"> & { at: string };
  actions: Action[];
}

export interface StepView extends Step {
  /** The latest try. */
  started?: BodyOf<"step.started"> & { at: string };
  finished?: BodyOf<"step.finished"> & { at: string };
  failures: BodyOf<"step.failed">[];
  reply?: Reply;
}

export interface Round {
  type: "round";
  round: number;
  /** The policy's plan, or review. */
  reply?: Reply;
  rejections: ErrorBody[];
  steps: StepView[];
}

export type Item = Reply | Cell | Round | Action;

/** When a place in a run was last heard of, and the failure that this was, if it was one. */
export interface Asking {
  since: string;
  retry?: BodyOf<"model.retrying">;
}

export interface RunView {
  id: string;
  agent: string;
  input: string;
  status: RunStatus;
  queuedAt: string;
  startedAt: string;
  endedAt?: string;
  items: Item[];
  calls: Map<string, Call>;
  /** Those that have not returned. */
  invocations: Invocation[];
  asking: Map<string, Asking>;
  /** Those whose models replied. A run that skips one that is known to be down has no other sign. */
  endpoints: Set<string>;
  /** The names of files. */
  attached: string[];
  written: Set<string>;
  /** The ids of the calls that needed approval. */
  approved: Set<string | undefined>;
  waits: Map<string, Wait>;
  children: Map<string, Child>;
  usage: Usage;
  output?: Json;
  error?: ErrorBody;
  reward?: Reward;
  /** A later grading waits for its turn in the session. */
  awaitsGrading?: boolean;
  /** Grows with every change, so that an unchanged run is not drawn again. */
  version: number;
}

export interface RunProps {
  run: RunView;
  session: Session;
}

/** An agent worker's try at a step. Its events are in a session of its own. */
export interface Child {
  started: BodyOf<"child.started">;
  finished: boolean;
  /** What has been read of it, up to the event `after`. */
  read?: { run: RunView; history: History; after: number };
  /** It ended before its session was made. */
  neverBegan?: boolean;
}

/** One call of a tool agent's model. */
export interface Turn {
  agent: string;
  tokens: number;
  /** How many tools' definitions were in the context. */
  loaded: number;
}

/** A run that is graded after its end gets its reward from a run of this agent. */
export const GRADER = "(grader)";

/** Baton's own agents have their names in brackets. */
export const takesMessages = (agent: string): boolean => !agent.startsWith("(");
