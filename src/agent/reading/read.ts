import type { Reply, ReplySoFar, ToolCall } from "../../models/chat.ts";
import { literalOf, stringOf, tryReading, Unreadable, written } from "../../models/literals.ts";
import { answerOf, cellOf, knownCalls, nativeOf } from "./callees.ts";
import { EXAMPLE } from "./fences.ts";
import { loopIn } from "./loops.ts";
import { callOf, type WrittenCall } from "./markup.ts";
import { partsOf } from "./parts.ts";
import { markedSteps, type ReplyContext, type Step, unmarkedStep } from "./steps.ts";

/** What a reply means. `kept` is its text as the model is to see it from now on. */
export type Reading = { kept: string } & (
  | { kind: "answer"; text: string }
  | { kind: "cell"; code: string }
  /** A call that was written in the text has no id yet. */
  | { kind: "calls"; calls: (Omit<ToolCall, "id"> & { id?: string })[] }
  | { kind: "mistake"; why: string }
  | { kind: "looped" | "cut" | "empty" }
);

/** How reasoning begins, in the models whose templates open it for them. */
const MUSING = /^\s*(?:okay|ok|alright|hmm|so|wait|we need|we are|the user|thinking)\b/i;
const LONGEST_LEAD_IN = 600;

/** Whether a reply that is still being written has said all that will be used. */
export async function hasRunOn(reply: ReplySoFar, replyContext: ReplyContext): Promise<boolean> {
  const { text, reasoning, callArguments } = reply;
  if ([text, reasoning, callArguments].some((written) => loopIn(written, true))) return true;
  if (callArguments) return false;
  const { steps, runsOn } = await markedSteps(text, replyContext);
  return runsOn && !mayBeReasoning(reply, steps, replyContext.firstTurn);
}

/** A `</think>` may yet show that the text so far was reasoning, and its steps only drafts. */
function mayBeReasoning(
  { text, textIs }: Pick<ReplySoFar, "text" | "textIs">,
  [first]: Step[],
  firstTurn: boolean,
): boolean {
  if (textIs !== "unknown") return textIs === "reasoning";
  return firstTurn && (MUSING.test(text) || (first?.start ?? 0) > LONGEST_LEAD_IN);
}

export async function read(reply: Reply, replyContext: ReplyContext): Promise<Reading> {
  const { text, finish } = reply;
  const unfinished = finish === "length" || finish === "ended_early";
  const isValue = !(literalOf(text) instanceof Unreadable);
  const marked = isValue ? { steps: [], runsOn: false } : await markedSteps(text, replyContext);

  const loop = loopIn(text, unfinished);
  // Prose that loops after the last step takes nothing from the steps.
  const stepsEnd = marked.steps.at(-1)?.end ?? Number.POSITIVE_INFINITY;
  if (loop && stepsEnd > loop.start + loop.period) {
    const end = Math.min(loop.start, marked.steps[0]?.start ?? loop.start);
    return { kind: "looped", kept: text.slice(0, end).trimEnd() };
  }
  const steps = unfinished ? marked.steps.filter((step) => step.closed) : marked.steps;
  // A reply that reached its cap is read as if Baton had ended it, if Baton would have.
  const textIs = reply.reasoning ? "text" : "unknown";
  const ranOn = marked.runsOn && !mayBeReasoning({ text, textIs }, steps, true);
  if (unfinished && !(steps.length > 0 && (finish === "ended_early" || ranOn))) {
    const looped = finish === "ended_early" || loopIn(reply.reasoning, true);
    return looped ? { kind: "looped", kept: "" } : { kind: "cut", kept: text };
  }
  if (steps[0]?.kind !== "code") {
    const native = await readNativeCalls(reply, text.slice(0, steps[0]?.start), replyContext);
    if (native) return native;
  }
  // Calls that come with code are left for a later turn, and after an answer there is none.
  const answers = steps.some((step) => step.kind === "code" && /\bfinal_answer\(/.test(step.code));
  const calls = reply.message.tool_calls?.length || steps.some(({ kind }) => kind === "calls");
  if (answers && calls && steps[0]?.kind === "code") {
    return { kind: "mistake", why: replyContext.words.unclear(replyContext.calling), kept: text };
  }
  if (steps.length > 0) return readSteps(text, steps, replyContext);

  const trimmed = text.trim();
  // A small model may copy the words that stood for an earlier empty reply.
  if (!trimmed || trimmed === replyContext.words.nothing) return { kind: "empty", kept: text };
  const step = await unmarkedStep(trimmed, replyContext);
  if (step) return readSteps(trimmed, [step], replyContext);
  return { kind: "answer", text: withExamplesShown(trimmed), kept: text };
}

async function readNativeCalls(
  { message, unreadableCall }: Reply,
  lead: string,
  replyContext: ReplyContext,
): Promise<Reading | null> {
  if (unreadableCall) return unreadable(unreadableCall, lead, replyContext);
  const { tool_calls: native = [] } = message;
  if (native.length === 0) return null;
  const calls = native.map((call) =>
    tryReading(() => callOf(call.name, literalOf(call.arguments))),
  );
  if (replyContext.calling === "code") {
    const fault = calls.find((call) => call instanceof Unreadable);
    if (fault) return unreadable(fault.message, lead, replyContext);
    return readCalls(calls as WrittenCall[], lead, replyContext);
  }
  // Each native call gets its own result, so one that is wrong stays as it is and stops no other.
  const mended: ToolCall[] = [];
  for (const [at, original] of native.entries()) {
    const call = calls[at];
    const one =
      call && !(call instanceof Unreadable) && (await readCalls([call], lead, replyContext));
    if (one && one.kind === "answer" && native.length === 1) return one;
    mended.push({ ...original, ...(one && one.kind === "calls" && one.calls[0]) });
  }
  return { kind: "calls", calls: mended, kept: lead };
}

async function readSteps(
  text: string,
  steps: Step[],
  replyContext: ReplyContext,
): Promise<Reading> {
  const [first] = steps;
  const lead = text.slice(0, first?.start);
  const code: string[] = [];
  const calls: WrittenCall[] = [];
  let end = 0;
  for (const step of steps) {
    // A model that turns from code to markup, or back, is most often saying the same thing again.
    if (step.kind === "code" && calls.length === 0) code.push(step.code);
    else if (code.length > 0 || step.kind === "code") break;
    else if (step.kind === "calls") for (const call of step.calls) calls.push(call);
    else if (step.kind === "unreadable") return unreadable(step.reason, text, replyContext);
    else
      return { kind: "mistake", why: replyContext.words.unclear(replyContext.calling), kept: text };
    end = step.end;
  }
  const kept = text.slice(0, end);
  if (code.length > 0) return { kind: "cell", code: code.join("\n"), kept };
  const reading = await readCalls(calls, lead, replyContext);
  return reading.kind === "mistake" ? { ...reading, kept } : reading;
}

/** The calls are kept in the agent's own way of calling, which the model then tends to follow. */
async function readCalls(
  calls: WrittenCall[],
  lead: string,
  replyContext: ReplyContext,
): Promise<Reading> {
  const runsPython = replyContext.calling === "code";
  const refused = (error: string): Reading => ({
    kind: "mistake",
    why: replyContext.words.unknown(error),
    kept: lead,
  });
  const known = await knownCalls(replyContext.tools, calls, runsPython);
  if ("error" in known) return refused(known.error);
  if (runsPython) {
    const code = cellOf(known);
    const kept = `${lead.trimEnd()}\n\`\`\`python\n${code}\n\`\`\``.trimStart();
    return { kind: "cell", code, kept };
  }
  const native = [];
  // An answer that comes with other calls was given before their results.
  for (const call of known.filter((one) => answerOf(one) === undefined)) {
    const made = nativeOf(call, replyContext.words);
    if ("error" in made) return refused(made.error);
    native.push(made);
  }
  const answer = native.length === 0 ? known.map(answerOf)[0] : undefined;
  if (answer === undefined) return { kind: "calls", calls: native, kept: lead };
  const text = stringOf(answer) ?? written(answer);
  return { kind: "answer", text, kept: text };
}

function unreadable(reason: string, kept: string, { calling, words }: ReplyContext): Reading {
  return { kind: "mistake", why: words.unreadable(calling, reason), kept };
}

/** The user gets an example as an ordinary block of Python. */
function withExamplesShown(text: string): string {
  let shown = "";
  let from = 0;
  for (const part of partsOf(text)) {
    if (part.kind !== "block" || !EXAMPLE.test(part.language)) continue;
    shown += text.slice(from, part.start);
    shown += text.slice(part.start, part.end).replace(/py(thon)?[-_]example/i, "python");
    from = part.end;
  }
  return shown + text.slice(from);
}
