import { setTimeout as sleep } from "node:timers/promises";
import {
  BatonError,
  type LiveEvent,
  type Run,
  type Session,
  type Wait,
} from "../../client/index.ts";
import { textOf } from "../../src/api/text.ts";
import { reasonOf } from "../errors.ts";
import { print, printJson, tell } from "../terminal.ts";
import { describeUsage, progress } from "./progress.ts";
import { type AnswerOptions, answerTo } from "./questions.ts";

export interface AttendOptions extends AnswerOptions {
  json?: boolean;
}

/** 1 is for a command that could not be carried out. */
const EXIT = { completed: 0, failed: 2, cancelled: 2, waiting: 3, running: 3, queued: 3 };
const INTERRUPTED = 130;
const CANCEL_PATIENCE_MS = 5000;

/** Follows a run, answering what it asks, until it ends or asks what nobody here can answer. */
export async function attend(
  session: Session,
  events: AsyncIterable<LiveEvent>,
  options: AttendOptions,
  known?: Run,
): Promise<void> {
  const started = Promise.withResolvers<string>();
  if (known) started.resolve(known.id);
  cancelOnInterrupt(session, started.promise);

  const answered = new Set<string>();
  const answerAll = async (run: string, waits: Wait[]) => {
    for (const wait of waits.filter(({ id }) => !answered.has(id))) {
      if (!(await answer(session, run, wait, options))) return false;
      answered.add(wait.id);
    }
    return true;
  };
  const show = options.json ? () => {} : progress();
  if (!known || (await answerAll(known.id, known.waiting_for))) {
    for await (const event of events) {
      started.resolve(event.run);
      show(event);
      if (event.type === "run.waiting" && !(await answerAll(event.run, event.waiting_for))) break;
    }
  }
  report(await session.getRun(await started.promise), options);
}

/** Whether the wait is over. */
async function answer(session: Session, run: string, wait: Wait, options: AnswerOptions) {
  for (;;) {
    const given = await answerTo(wait, options);
    if (!given) return false;
    try {
      await session.resume(run, { ...given, background: true });
      return true;
    } catch (error) {
      const code = error instanceof BatonError && error.code;
      if (code !== "conflict" && !(code === "invalid_request" && given.content)) throw error;
      tell(reasonOf(error), "red");
      // Someone else has answered it, or it has expired.
      if (code === "conflict") return true;
    }
  }
}

function report(run: Run, options: AttendOptions): void {
  process.exitCode = EXIT[run.status];
  if (options.json) printJson(run);
  else showOutcome(run);
}

function showOutcome(run: Run): void {
  tell(`  session ${run.session}: ${describeUsage(run.usage)}`, "dim");
  for (const name of run.files) tell(`  wrote ${name}`, "dim");
  if (run.files.length > 0) tell(`  Fetch one with: baton files get ${run.session} NAME`, "dim");
  if (run.status === "completed") print(textOf(run.output));
  else if (!run.error) tell(`The run waits. Go on with: baton sessions resume ${run.session}`);
}

function cancelOnInterrupt(session: Session, run: Promise<string>): void {
  const cancel = async () => {
    await session.cancel(await run);
    return "Cancelled the run.";
  };
  let cancelling: Promise<string> | undefined;
  // One Ctrl-C may come twice: from the terminal, and passed on by the launcher.
  process.on("SIGINT", async () => {
    if (cancelling) return;
    const unsure = `The run may go on. Stop it with: baton sessions cancel ${session.name}`;
    cancelling = Promise.race([cancel().catch(() => unsure), sleep(CANCEL_PATIENCE_MS, unsure)]);
    tell(`\n${await cancelling}`);
    process.exit(INTERRUPTED);
  });
  process.on("exit", () => {
    if (cancelling) process.exitCode = INTERRUPTED;
  });
}
