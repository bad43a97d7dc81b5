import type { ToolAgent } from "../../api/agents.ts";
import { namesATool, type Tools } from "./callees.ts";
import { EXAMPLE, PYTHON, TOOL_CODE } from "./fences.ts";
import { plainCalls, type WrittenCall } from "./markup.ts";
import { type Part, partsOf } from "./parts.ts";
import { calledNames, isCode } from "./python.ts";
import type { ReplyWords } from "./wording.ts";

/** The agent whose reply is read. */
export interface ReplyContext {
  calling: ToolAgent["calling"];
  tools: Tools;
  words: ReplyWords;
  /** No earlier reply of this run shows how the model writes its reasoning. */
  firstTurn: boolean;
}

type Action =
  | { kind: "code"; code: string }
  | { kind: "calls"; calls: WrittenCall[] }
  | { kind: "unreadable"; reason: string }
  /** A call that may be meant, or only shown. */
  | { kind: "unclear" };

/** Something that a reply asks to have done, and where in its text. */
export type Step = Action & Pick<Part, "start" | "end" | "closed">;

/** The most prose between two steps that Baton waits through. */
const CONNECTING_CHARACTERS = 60;

/** The ways in which a model begins to make up what its step returned. */
const INVENTED_OUTPUT = new RegExp(
  [
    /^[ \t*#>_(-]{0,12}(?:(?:the|expected|example|sample|tool|code|execution|function) ){0,2}(?:outputs?|results?|observation|response|returns|stdout|out\[\d+\])(?: is| was| will be| would be)?[*_]{0,2}(?::|[ \t]*\r?\n)/,
    /\b(?:it|this|that|which) (?:returned|returns|printed|prints|outputs|gave|gives)\b/,
    /^[ \t]{0,12}(?:\{|\[[[{"'\d]|>>>)/,
    /<[|｜]?(?:start_)?(?:(?:tool|function)[_▁])?(?:response|result|output|observation)/,
    /\[TOOL_RESULTS?\]|<\|start\|>functions/,
  ]
    .map(({ source }) => source)
    .join("|"),
  "im",
);

/**
 * The steps that a text sets apart from its prose, up to any output that it makes up.
 * `runsOn` says that nothing which might yet follow them is worth waiting for.
 */
export async function markedSteps(
  text: string,
  replyContext: ReplyContext,
): Promise<{ steps: Step[]; runsOn: boolean }> {
  const steps: Step[] = [];
  for (const part of partsOf(text)) {
    const last = steps.at(-1);
    if (last && INVENTED_OUTPUT.test(text.slice(last.end, part.start))) {
      return { steps, runsOn: true };
    }
    const action = await actionOf(part, replyContext);
    if (action) steps.push({ ...action, start: part.start, end: part.end, closed: part.closed });
    else if (last && part.kind === "block") {
      // Any other block after a step is taken for its output, once it is known not to be a step.
      const known = part.closed || (part.language !== "" && part.code !== "");
      return { steps, runsOn: known };
    }
  }
  const last = steps.at(-1);
  const after = last?.closed ? text.slice(last.end) : "";
  const runsOn =
    after.trim().length > CONNECTING_CHARACTERS ||
    after.length > 4 * CONNECTING_CHARACTERS ||
    INVENTED_OUTPUT.test(after);
  return { steps, runsOn };
}

async function actionOf(part: Part, replyContext: ReplyContext): Promise<Action | null> {
  if (part.kind !== "block") return part;
  const { language, code } = part;
  const runsPython = replyContext.calling === "code";
  if (PYTHON.test(language)) return runsPython ? { kind: "code", code } : null;
  if (TOOL_CODE.test(language)) {
    const calls = plainCalls(code);
    if (!runsPython) return calls ? { kind: "calls", calls } : { kind: "unclear" };
    const areTools = calls && (/^\s*[{[]/.test(code) || (await callTools(calls, replyContext)));
    return areTools ? { kind: "calls", calls } : { kind: "code", code };
  }
  // JSON and markup in a fence are being shown, unless the fence is the whole reply.
  if (language !== "" || !runsPython || /^\s*(?:[{<]|\[\s*[{A-Z])/.test(code)) return null;
  return unmarkedAction(code, replyContext, () => true);
}

/** For a finished reply with no marked step: the step that it is, if it is no answer. */
export async function unmarkedStep(text: string, replyContext: ReplyContext): Promise<Step | null> {
  const span = { start: 0, end: text.length, closed: true };
  const last = partsOf(text).at(-1);
  const block = last?.kind === "block" && last.end === text.length ? last : null;
  if (block) {
    if (EXAMPLE.test(block.language) || !/^(|json|xml|py.*)$/.test(block.language)) return null;
    const [inner, ...others] = partsOf(block.code);
    const marked = inner?.kind === "calls" && inner.start === 0 && others.length === 0;
    const action = marked ? inner : await unmarkedAction(block.code, replyContext);
    if (block.start === 0) return action && { ...action, ...span };
    return action && !marked ? { kind: "unclear", ...span } : null;
  }
  const whole = await unmarkedAction(/^`([^`]+)`$/.exec(text)?.[1] ?? text, replyContext);
  if (whole) return { ...whole, ...span };

  const lineStart = text.lastIndexOf("\n") + 1;
  if (lineStart === 0) return null;
  const ending = await unmarkedAction(text.slice(lineStart), replyContext);
  if (ending && text.startsWith("final_answer(", lineStart)) {
    return { ...ending, ...span, start: lineStart };
  }
  const stray = ending ?? (await unmarkedAction(text.slice(0, text.indexOf("\n")), replyContext));
  return stray && { kind: "unclear", ...span };
}

/** Text that nothing marks as a call is one only if it names a tool. */
async function unmarkedAction(
  text: string,
  replyContext: ReplyContext,
  readsAsCode = isCode,
): Promise<Action | null> {
  const calls = plainCalls(text);
  // {"name": "stock"} is as likely an answer as a call.
  const onlyNames = /^[\s[]*\{/.test(text) && !/arguments|parameters|args|input/.test(text);
  const [first] = onlyNames ? [] : (calls ?? []);
  if (calls && first) {
    // `sqrt(2)` may well be an answer, so a tool that is not loaded counts only with named arguments.
    const meant =
      (await callTools(calls, replyContext)) ||
      (first.keywords.size > 0 && (await replyContext.tools.inCatalog(first.name)));
    if (meant) return { kind: "calls", calls };
  }
  if (!readsAsCode(text) || !(await namesATool(replyContext.tools, calledNames(text)))) return null;
  return replyContext.calling === "code" ? { kind: "code", code: text } : { kind: "unclear" };
}

function callTools(calls: WrittenCall[], { tools }: ReplyContext): Promise<boolean> {
  const names = calls.map(({ name }) => name);
  return namesATool(tools, names);
}
