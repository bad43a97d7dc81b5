import type { LiveEvent } from "../../client/index.ts";
import type { Reward } from "../../src/api/grades.ts";
import { changeRun, type Of, queuedRun } from "./run-changes.ts";
import { GRADER, type RunView, type Turn } from "./views.ts";

/** A session's events, folded into what the page shows. It changes in place, event by event. */
export class Timeline {
  readonly runs: RunView[] = [];
  readonly turns: Turn[] = [];
  /** The tools that were loaded, by server. */
  readonly loaded = new Map<string, Set<string>>();
  /** Grows whenever the variables may have changed. */
  cellsFinished = 0;
  /** Grows whenever the files may have changed. */
  fileChanges = 0;
  readonly #runs = new Map<string, RunView>();
  readonly #inContext = new Set<string>();

  add(event: LiveEvent): void {
    if (event.type === "run.queued") this.#queue(queuedRun(event));
    const run = this.#runs.get(event.run);
    if (!run) return;
    changeRun(run, event);
    if (event.type === "server.loaded" || event.type === "tools.loaded") this.#load(event);
    if (event.type === "context.compacted") this.#inContext.clear();
    if (event.type === "model.replied") this.#countTurn(run, event);
    if (event.type === "cell.finished") this.cellsFinished++;
    if (("files" in event && event.files) || event.type === "child.finished") this.fileChanges++;
    if (run.agent === GRADER && event.type.startsWith("run.")) this.#regrade(run);
  }

  #queue(run: RunView): void {
    this.#runs.set(run.id, run);
    this.runs.push(run);
  }

  /** As on the server, a grading that came to no score leaves an earlier score in place. */
  #regrade({ input, output, status }: RunView): void {
    const graded = this.#runs.get(input);
    if (!graded) return;
    const reward = output as Reward | undefined;
    if (reward && (reward.score !== null || (graded.reward?.score ?? null) === null))
      graded.reward = reward;
    graded.awaitsGrading = status === "queued";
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
