import { randomBytes } from "node:crypto";
import type { Json } from "../api/json.ts";
import { LIMITS } from "../api/limits.ts";
import { clipMiddle, textOf } from "../api/text.ts";
import { IN_DOUBT } from "../api/tool-source.ts";
import type { CellResult } from "../interpreter/cell.ts";
import { mergeBindings } from "../loader/names/bindings.ts";
import type { Message } from "../models/chat.ts";
import { rejection } from "../runs/effects/call.ts";
import { imageParts } from "../runs/files/images.ts";
import type { CellKey, Change } from "../runs/journal/keys.ts";
import { changeText } from "../runs/views/change-text.ts";
import { act } from "./actions.ts";
import { unprintedReplies } from "./built-ins/ask-user.ts";
import { extraBuiltIns, unlistedBuiltIns } from "./built-ins/registry.ts";
import { findersOf, noteOnEmptyResults } from "./checks/calls.ts";
import { notesOnResults } from "./checks/results.ts";
import { type AgentContext, withTurnsLeft } from "./context.ts";
import { pinFiles, saveFiles } from "./files/cell-files.ts";
import { cellFinishedKey, cellKey, turnKey } from "./keys.ts";
import { loadedTools } from "./loaded-tools.ts";

/** `answer` is what `final_answer` was given. */
export interface CellOutcome {
  answer: { value: Json } | null;
  output: string;
  failed: boolean;
}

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
  const step = () => runAndObserve(context, turn, code, tellsModel);
  const { event, detail } = await context.effects.compositeStep(cellFinishedKey(turn), step);
  return { answer: detail.answer, output: event.output, failed: event.failed };
}

export const newSeed = () => randomBytes(32).toString("hex");

export function runStartedCell(context: AgentContext, cell: CellKey) {
  const { effects, prompts } = context;
  return effects.cell(cell, {
    words: prompts,
    act: (key, request, callNumber) =>
      callNumber > LIMITS.callsPerCell
        ? effects.call(key, async () => rejection("too_many_calls", prompts.tooManyCalls))
        : act(context, key, request),
  });
}

async function runAndObserve(
  context: AgentContext,
  turn: number,
  code: string,
  tellsModel: boolean,
) {
  const { effects, prompts } = context;
  const { variables } = effects;
  const { detail: setup } = await effects.step(cellKey(turn), async () => {
    const seen = { offered: effects.conversation.offered, loaded: await loadedTools(context) };
    const mentioned = await (await context.loader()).bindings(code, seen);
    const { index } = variables;
    const bindings = mergeBindings(index.bindings, mentioned);
    const found = await context.library.namedIn([code, ...(index.skills ?? [])].join(" "));
    const skills = found.length > 0 ? found : undefined;
    const taken = [...Object.keys(bindings), ...found, ...index.summaries.map(({ name }) => name)];
    const unlisted = unlistedBuiltIns(context).filter(
      ({ name }) => !taken.includes(name) && !code.includes(`def ${name}(`),
    );
    const names = [...extraBuiltIns(context), ...unlisted].map(({ name }) => name);
    const builtIns = names.length > 0 ? names : undefined;
    return {
      event: { type: "cell.started", turn, code },
      detail: {
        seed: newSeed(),
        bindings,
        builtIns,
        skills,
        files: tellsModel ? pinFiles(context) : undefined,
      },
    };
  });
  const { result, shown, received, entries } = await runStartedCell(context, cellKey(turn));
  const written = await saveFiles(context, result);

  const failed = result.status === "stopped" || result.failed || written.failed === true;
  const loads = clipMiddle(unrepeated(context, shown).join("\n\n"), SHOWN_CHARACTERS);
  const changes = await effects.changes(effects.record, entries);
  const own = [
    result.output,
    written.note,
    await hintFor(context, result, code),
    failed && changeText(prompts.past, changes),
  ];
  const hidden =
    !failed &&
    changeText(
      prompts.past,
      changes.filter((change) => isHidden(context, change, result.output)),
    );
  // A small model attends to the start of a message, so that is where an error goes.
  const ordered = failed && prompts.checks ? [...own, loads] : [loads, ...own];
  // A caller that is its own model reads nothing but the output.
  const output = lines([...ordered, !tellsModel && hidden]);
  const warns = failed || context.mode.examples || prompts.checks;
  const notes = [
    hidden,
    unprintedReplies(context, entries, output),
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
  const {
    answer: given = null,
    saved = null,
    notices = [],
  } = result.status === "finished" ? result : {};
  // An answer that was given with its files would be wrong without them.
  const answer = written.failed ? null : given;
  const add: Message[] = answer
    ? afterAnswer(lines([...notices, hidden, unprintedReplies(context, entries, "")]), answer.value)
    : [{ role: "user", content: observation, ...imageParts(received) }];
  return {
    event: { type: "cell.finished" as const, turn, output, failed, files: written.names },
    detail: { answer },
    conversation: tellsModel && add.length > 0 ? { add } : undefined,
    alongside() {
      written.commit?.();
      if (!saved) return;
      const { bindings, skills } = setup;
      variables.save(saved.variables, { summaries: saved.summaries, bindings, skills });
    },
  };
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
  const before = effects.record.find(turnKey(turn - 1))?.detail;
  return before?.kind === "cell" && before.code === code;
}

/** Whether a call was refused or got no result, and the cell caught the error in silence. */
function isHidden({ prompts }: AgentContext, change: Change, output: string): boolean {
  if (change.outcome === "made") return false;
  return !output.includes(change.outcome === "unknown" ? IN_DOUBT : prompts.calls.notMade(change));
}

/** The output of a cell that answers is not shown, but a later turn needs what Baton says of it. */
function afterAnswer(news: string, answer: Json): Message[] {
  if (!news) return [];
  return [
    { role: "user", content: clipMiddle(news, LIMITS.cellOutputCharacters) },
    { role: "assistant", content: clipMiddle(textOf(answer), ANSWER_CHARACTERS) },
  ];
}

/** A variable that the model used without setting it, in the hope that somebody had. */
const UNSET_VALUE = /^(\w+)_(?:id|(email|address))$/;

/** After a cell that failed for want of a tool: the signatures of those that may be meant. */
async function hintFor(
  context: AgentContext,
  result: CellResult,
  code: string,
): Promise<string | null> {
  if (result.status !== "finished") return null;
  const { unknownName, wanted, output } = result;
  const { effects } = context;
  if (wanted) return effects.work(async () => (await context.loader()).suggestions(wanted));
  return unknownName && effects.work(() => hintForName(context, unknownName, code, output));
}

async function hintForName(context: AgentContext, name: string, code: string, output: string) {
  const { loaded, offered } = context.effects.conversation;
  const servers = new Set([...loaded.keys(), ...offered.values().map(({ server }) => server)]);
  const loader = await context.loader();
  const meant = await loader.hintForName(name, [...servers]);
  if (meant || output.includes("Hint: Add ")) return meant;
  if ([`${name}(`, `import ${name}`, `from ${name} `].some((use) => code.includes(use))) {
    return loader.suggestions(name);
  }
  const [, thing, address] = UNSET_VALUE.exec(name) ?? [];
  const { checks } = context.prompts;
  if (!thing || !checks) return null;
  const finders = await findersOf(context, address ? "address" : "id", thing);
  return finders && checks.lookUp(finders);
}
