import type { ToolAgent } from "../api/agents.ts";
import type { Variable } from "../api/runs.ts";
import type { Offer } from "../loader/text/offer.ts";
import type { LoaderWords } from "../loader/text/wording.ts";
import type { Message } from "../models/chat.ts";
import type { CallWords } from "../runs/effects/call-words.ts";
import type { FileWords } from "../runs/files/wording.ts";
import type { OutputWords } from "../runs/output/wording.ts";
import type { SituationWords } from "../runs/situation/wording.ts";
import type { PastWords } from "../runs/views/change-text.ts";
import type { UserWords } from "./built-ins/wording.ts";
import type { LibraryWords } from "./library/wording.ts";
import type { ReplyWords } from "./reading/wording.ts";

/** The words that a tool agent's model sees at one prompt version. A trained policy depends on them. */
export interface Prompts {
  loader: LoaderWords;
  replies: ReplyWords;
  past: PastWords;
  calls: CallWords;
  library: LibraryWords;
  files: FileWords;
  user: UserWords;
  situation: SituationWords;
  output: OutputWords;
  system(agent: ToolAgent, opening: Opening): Message[];
  /** A task after the first, with what the model has not been told yet. */
  laterTask(task: string, news: { today?: string; signatures?: string }): string;
  /** For an agent with `examples`. */
  taskWithMatch(task: string, server: string): string;
  /** A later task, when servers that bear on it are not in the index. */
  taskWithServers(task: string, index: string): string;
  observation(agent: ToolAgent, output: string, task: string): string;
  cutReply: string;
  emptyReply: string;
  repeated(failed: boolean): string;
  lastTurn: string;
  interruptedCall: string;
  stopped: string;
  stoppedCell: string;
  unsentCall: string;
  changedAgain: string;
  tooManyCalls: string;
  diverged: string;
  tooManyActions: string;
  compacted(
    earlier: { input: string; output: string }[],
    variables: Variable[],
    calls: string,
  ): string;
  escalation: {
    /** Put in the mouth of the model that is stuck, so that the roles alternate. */
    givingUp: string;
    takeOver(calls: string, variables: Variable[]): string;
    noneLarger: string;
  };
  /** Without these, the loop makes only those checks in `checks/` that stop a runaway. */
  checks?: CheckWords;
}

/** What a conversation opens with. */
export interface Opening {
  /** Of servers, or with `loading: "eager"` every signature. */
  index: string;
  today: string;
  /** With `loading: "search"`. */
  offer?: Offer;
}

export interface CheckWords {
  returned(tool: string, value: string): string;
  looksLikeError(tool: string, value: string): string;
  notSentAgain(tools: string[]): string;
  /** `finders` are the signatures of tools that could look the value up. */
  invented(invention: Invention, finders: string): string;
  /** After a call that only reads, which is sent whatever its arguments. */
  foundNothing(invention: Invention, finders: string): string;
  needsDate(parameter: string, today: string): string;
  lookUp(finders: string): string;
  /** After a failed cell, which a small model would otherwise report as its answer. */
  tryAgain(task: string): string;
  /** For an answer that announces a step and does not take it. */
  onlyIntended: string;
  unfoundedClaim(claim: string): string;
  answeredTooSoon(warnings: string[]): string;
  /** After a cell that only defined something, which the model may have meant to show. */
  onlyDefined: string;
  /** In place of a list of tools that the conversation has already. */
  shownBefore: string;
}

/** A value that the model made up. */
export interface Invention {
  parameter: string;
  value: string;
  kind: "address" | "id";
}
