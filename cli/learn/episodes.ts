import { randomUUID } from "node:crypto";
import type { Baton, Event, Run, RunRequest, Session } from "../../client/index.ts";
import { TEMPORARY_PREFIX } from "../../src/api/names.ts";
import { CliError } from "../errors.ts";
import { patiently } from "../eval/batch.ts";
import { type Assurances, readOnlyFor, refusalOf } from "../eval/isolation.ts";
import type { Task } from "../eval/tasks.ts";
import { finish } from "../eval/trial.ts";
import { type Call, callsIn, eventsOf } from "./calls.ts";

/** How a cell did a task. */
export interface Outcome {
  score: number;
  output: string;
  reason?: string;
  /** Only of one that did not score 1. */
  calls: Call[];
}

export interface Rules extends Assurances {
  approve?: boolean;
}

type Played<Result> = (run: Run, events: Event[], session: Session) => Promise<Result> | Result;

/** Runs given cells as an agent's own, on its real tools, with no model. */
export class Episodes {
  readonly #baton: Baton;
  readonly #agent: string;
  readonly #rules: Rules;
  /** The last in line, where episodes share a world and so go one at a time. */
  #last: Promise<unknown> | undefined;

  constructor(baton: Baton, agent: string, rules: Rules, oneAtATime: boolean) {
    this.#baton = baton;
    this.#agent = agent;
    this.#rules = rules;
    this.#last = oneAtATime ? Promise.resolve() : undefined;
  }

  /** What each cell prints, in the task's world if one is given. Nothing is changed. */
  look(cells: string[], task?: Task): Promise<string[]> {
    const { input = "Look at the tools.", setup, now } = task ?? {};
    const request = { input, setup, now, read_only: !this.#rules.assumeReadOnly };
    return this.#play(request, cells, ({ error }, events) =>
      cells.map((_, at) => finishedIn(events, at)?.output ?? error?.message ?? NOT_RUN),
    );
  }

  /** Has `cell` do the task, with what it prints as the answer. */
  attempt(task: Task, cell: string): Promise<Outcome> {
    const { input, setup, now, grade } = task;
    const request = { input, setup, now, grade, read_only: readOnlyFor(task, this.#rules) };
    return this.#play(request, [cell], async (run, events, session) => {
      const refusal = refusalOf(task, run);
      if (refusal) throw refusal;
      const { score, reason, error } = run.reward ?? {};
      if (typeof score !== "number") {
        throw new CliError(`Task ${task.id} got no score. ${(run.error ?? error)?.message}`);
      }
      const { output = NOT_RUN, failed = true } = finishedIn(events, 0) ?? {};
      // A cell that fails changes nothing, which would pass wherever nothing is to be changed.
      if (score === 1 && !failed) return { score, output, calls: [] };
      const calls = await callsIn(session, events);
      return { score: failed ? 0 : score, output, calls, reason: failed ? undefined : reason };
    });
  }

  #play<Result>(
    request: Omit<RunRequest, "agent">,
    cells: string[],
    read: Played<Result>,
  ): Promise<Result> {
    const play = async () => {
      const session = this.#baton.session(`${TEMPORARY_PREFIX}episode:${randomUUID()}`);
      const start = { ...request, agent: this.#agent, policy: "external" as const };
      const started = await patiently(() => session.run(start));
      const replies = cells.map(fenced);
      const run = await finish(session, started, this.#rules.approve ?? false, async () => {
        const cell = replies.shift();
        return cell ?? answerWith(finishedIn(await eventsOf(session, started.id), 0)?.output);
      });
      const result = await read(run, await eventsOf(session, run.id), session);
      await session.delete();
      return result;
    };
    if (!this.#last) return play();
    const turn = this.#last.then(play);
    this.#last = turn.catch(() => {});
    return turn;
  }
}

const NOT_RUN = "The block was not run.";

function finishedIn(events: Event[], cell: number) {
  return events
    .filter((event) => event.type === "cell.finished")
    .find(({ turn }) => turn === cell + 1);
}

const fenced = (code: string) => `\`\`\`python\n${code}\n\`\`\``;

function answerWith(output = ""): string {
  return fenced(`final_answer(${JSON.stringify(output.trim()).replaceAll("`", "\\x60")})`);
}
