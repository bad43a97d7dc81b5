import { randomBytes } from "node:crypto";
import type { Json } from "../api/json.ts";
import { LIMITS } from "../api/limits.ts";
import { clipMiddle, textOf } from "../api/text.ts";
import type { Binding, CellResult } from "../interpreter/cell.ts";
import { runCell } from "../interpreter/run-cell.ts";
import { mergeBindings } from "../loader/bindings.ts";
import type { Message } from "../models/chat.ts";
import { changeText } from "../runs/change-text.ts";
import type { Change } from "../runs/changes.ts";
import type { Mark } from "../runs/journal.ts";
import { withdrawWaits } from "../runs/wait.ts";
import { CellActions, Diverged, JournalHost, TooManyActions } from "./cell-actions.ts";
import { noteOnEmptyResults } from "./checks/calls.ts";
import { notesOnResults } from "./checks/results.ts";
import { onRunClock } from "./clock.ts";
import { type AgentContext, withTurnsLeft } from "./context.ts";
import type { Decision } from "./decide.ts";
import { loadedTools } from "./functions.ts";
import { hintFor } from "./hints.ts";

/** What a replay needs besides the code, the variables and the results. */
interface CellSetup {
  seed: string;
  bindings: Record<string, Binding>;
}

/** `answer` is what `final_answer` was given. */
export interface CellOutcome {
  answer: { value: Json } | null;
  output: string;
  failed: boolean;
}

type Ended = Exclude<CellResult, { status: "evicted" }>;

/** Searches and loads have room of their own, so that they push out nothing that was printed. */
const SHOWN_CHARACTERS = 12_000;
const ANSWER_CHARACTERS = 600;

/** Runs a turn's cell and tells the model what came of it, unless no model wrote it. */
export async function runCellTurn(
  context: AgentContext,
  turn: number,
  code: string,
  { tellsModel = true } = {},
): Promise<CellOutcome> {
  const { effects, prompts } = context;
  const { attempt, variables } = effects;
  const key = `turn ${turn} cell`;
  const finished = attempt.record.find(`${key} finished`);
  if (finished) {
    const { journal } = attempt.record;
    const { output, failed } = journal.body<"cell.finished">(finished.seq);
    return { ...journal.detail<Pick<CellOutcome, "answer">>(finished.seq), output, failed };
  }

  const setup = await effects.once<CellSetup>(key, async () => {
    const seen = { offered: effects.conversation.offered, loaded: await loadedTools(context) };
    const mentioned = await (await context.loader()).bindings(code, seen);
    const bindings = mergeBindings(variables.index.bindings, mentioned);
    const seed = randomBytes(32).toString("hex");
    return { event: { type: "cell.started", turn, code }, detail: { seed, bindings } };
  });
  await effects.stored();
  const started = attempt.record.find(key) as Mark;
  const actions = new CellActions(context, key, started);
  const { result, shown } = await execute(actions, code, setup, started.at);
  await actions.finish();
  withdrawWaits(attempt, key);

  const failed = result.status === "stopped" || result.failed;
  const loads = clipMiddle(unrepeated(context, shown).join("\n\n"), SHOWN_CHARACTERS);
  const changes = await effects.changes(
    attempt.record,
    attempt.record.marks.slice(actions.firstMark),
  );
  const own = [result.output, await hintFor(context, result, code), failed && changeText(changes)];
  const hidden = !failed && changeText(changes.filter((change) => isHidden(change, result.output)));
  // A small model attends to the start of a message, so that is where an error goes.
  const ordered = failed && prompts.checks ? [...own, loads] : [loads, ...own];
  // A caller that is its own model reads nothing but the output.
  const output = lines([...ordered, !tellsModel && hidden]);
  const warns = failed || context.agent.examples || prompts.checks;
  const notes = [
    hidden,
    ...notesOnResults(context, turn, failed || isUninformative(result.output)),
    !output &&
      /^(def|class) /m.test(code) &&
      context.calls.of(turn).length === 0 &&
      prompts.checks?.onlyDefined,
    await noteOnEmptyResults(context, turn),
    warns && isRepeat(context, turn, code) && prompts.repeated(failed),
    failed && prompts.checks?.tryAgain(effects.input),
  ];
  const observation = withTurnsLeft(
    context,
    turn,
    prompts.observation(context.agent, lines([output, ...notes]), effects.input),
  );
  const { answer = null, saved = null, notices = [] } = result.status === "finished" ? result : {};
  const add: Message[] = answer
    ? afterAnswer(lines([...notices, hidden]), answer.value)
    : [{ role: "user", content: observation }];
  attempt.record.journal.atomically(() => {
    if (saved)
      variables.save(saved.variables, { summaries: saved.summaries, bindings: setup.bindings });
    attempt.append(`${key} finished`, {
      event: { type: "cell.finished", turn, output, failed },
      detail: { answer },
      conversation: tellsModel && add.length > 0 ? { add } : undefined,
    });
  });
  return { answer, output, failed };
}

/** A cell that lost its memory to another is replayed. Each replay gets further. */
async function execute(actions: CellActions, code: string, setup: CellSetup, now: number) {
  const { effects, prompts } = actions.context;
  const { attempt, shelf, variables } = effects;
  for (;;) {
    const host = new JournalHost(actions);
    const ended = (result: Ended) => ({ result, shown: host.shown });
    try {
      // Python pauses as it computes, which must not be taken for a run with nothing to do.
      const result = await attempt.work(() =>
        runCell({
          code,
          ...setup,
          ...onRunClock(effects, now, host),
          shelf,
          signal: attempt.signal,
          variables: variables.bytes,
        }),
      );
      if (result.status === "evicted") continue;
      if (result.status === "finished") host.launchRest();
      return ended(result);
    } catch (error) {
      if (error instanceof Diverged) return ended({ status: "stopped", output: prompts.diverged });
      if (error instanceof TooManyActions)
        return ended({ status: "stopped", output: prompts.tooManyActions });
      throw error;
    }
  }
}

const lines = (parts: (string | false | null | undefined)[]) => parts.filter(Boolean).join("\n");

/** Nothing, or so much that it was clipped. */
function isUninformative(output: string): boolean {
  return output === "" || output.length >= LIMITS.cellOutputCharacters;
}

/** A list that is in the conversation already would only bury what is new. */
function unrepeated({ effects, prompts }: AgentContext, shown: string[]): string[] {
  const isOld = (text: string) =>
    effects.conversation.messages.some(({ content }) => content.includes(text));
  const texts = [...new Set(shown)];
  return [
    ...new Set(
      texts.map((text) => (prompts.checks && isOld(text) ? prompts.checks.shownBefore : text)),
    ),
  ];
}

/** A small model that is stuck writes the same cell again and again. */
function isRepeat({ effects }: AgentContext, turn: number, code: string): boolean {
  const before = effects.attempt.recorded<Decision>(`turn ${turn - 1}`);
  return before?.kind === "cell" && before.code === code;
}

/** Whether a call was refused or got no result, and the cell caught the error in silence. */
function isHidden({ server, tool, outcome }: Change, output: string): boolean {
  if (outcome === "made") return false;
  const sign = outcome === "unknown" ? "may have taken effect" : `${server}/${tool} was not made`;
  return !output.includes(sign);
}

/** The output of a cell that answers is not shown, but a later turn needs what Baton says of it. */
function afterAnswer(news: string, answer: Json): Message[] {
  if (!news) return [];
  return [
    { role: "user", content: clipMiddle(news, LIMITS.cellOutputCharacters) },
    { role: "assistant", content: clipMiddle(textOf(answer), ANSWER_CHARACTERS) },
  ];
}
