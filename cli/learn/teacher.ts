import type { Baton, Run } from "../../client/index.ts";
import { TEMPORARY_PREFIX } from "../../src/api/names.ts";
import { textOf } from "../../src/api/text.ts";
import { addUsage, NO_USAGE, type Usage } from "../../src/api/usage.ts";
import { CliError } from "../errors.ts";
import { patiently } from "../eval/batch.ts";
import { finish } from "../eval/trial.ts";
import type { Notebook } from "./notebook.ts";

/** One request had no reply that can be used. Others may yet. */
export class TeacherFault extends CliError {}

/** What one request has come to, over all tries. */
interface Exchange {
  tries: number;
  usage: Usage;
  reply?: string;
}

/** The strong endpoint. It is asked through an agent, so that Baton holds its key and meters it. */
export class Teacher {
  /** Of every request that was asked for, also where an earlier command paid. */
  usage = NO_USAGE;
  readonly #baton: Baton;
  readonly #notebook: Notebook;
  readonly #agent: string;
  readonly #endpoint: string;

  constructor(baton: Baton, notebook: Notebook, agent: string, endpoint: string) {
    this.#baton = baton;
    this.#notebook = notebook;
    this.#agent = agent;
    this.#endpoint = endpoint;
  }

  /** A reply in which `faultIn` finds one is not kept, so the next command asks again. */
  async ask(request: string, faultIn?: (reply: string) => string | undefined): Promise<string> {
    const subject = ["teacher", this.#endpoint, request];
    let exchange = this.#notebook.read<Exchange>(subject) ?? { tries: 0, usage: NO_USAGE };
    let fault: string | undefined;
    if (exchange.reply === undefined) {
      const { output, error, usage } = await this.#run(request, [subject, exchange.tries]);
      // The agent is a conductor of one step, which is nothing to the user.
      fault =
        error?.message.replace(/^Step 0 of round 1 failed\. /, "") ?? faultIn?.(textOf(output));
      exchange = {
        tries: exchange.tries + 1,
        usage: addUsage(exchange.usage, usage),
        reply: fault ? undefined : textOf(output),
      };
      this.#notebook.write(subject, exchange);
    }
    this.usage = addUsage(this.usage, exchange.usage);
    if (exchange.reply !== undefined) return exchange.reply;
    throw new TeacherFault(`The teacher "${this.#endpoint}" gave no usable reply. ${fault}`);
  }

  /** A run that was under way at a kill is found again by its key. */
  async #run(input: string, subject: unknown): Promise<Run> {
    const idempotencyKey = `${TEMPORARY_PREFIX}teacher:${this.#notebook.keyOf(subject)}`;
    const session = this.#baton.session(idempotencyKey);
    const run = await patiently(() =>
      session.run({ agent: this.#agent, input }, { idempotencyKey }),
    );
    return finish(session, run, false);
  }
}
