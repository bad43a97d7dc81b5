import type { Json } from "../../api/json.ts";
import { textOf } from "../../api/text.ts";
import type { LoggedCall } from "./call-log.ts";

/** English verbs of actions that only a tool can do, each as its stem and its past participle. */
const ACTIONS = {
  removing: "cancel:cancelled|canceled delet:deleted remov:removed",
  making:
    "send:sent email:emailed forward:forwarded repl:replied post:posted creat:created add:added " +
    "schedul:scheduled book:booked reserv:reserved order:ordered submit:submitted " +
    "stor:stored remember:remembered writ:written|wrote",
  changing:
    "updat:updated chang:changed mov:moved renam:renamed reschedul:rescheduled assign:assigned " +
    "reassign:reassigned sav:saved refund:refunded charg:charged pay:paid transfer:transferred",
};

/** Those that Python can do by itself, to a file. */
const OF_FILES = /^(?:delet|remov|creat|add|stor|writ|updat|chang|renam|sav)$/;
/** And to a note. */
const OF_NOTES = /^(?:delet|remov|add|stor|remember|updat|sav)$/;

const VERBS = Object.entries(ACTIONS).flatMap(([kind, verbs]) =>
  verbs.split(" ").map((verb) => {
    const [stem, done] = verb.split(":");
    return {
      kind,
      ofFiles: OF_FILES.test(String(stem)),
      ofNotes: OF_NOTES.test(String(stem)),
      asked: new RegExp(`\\b${stem}`, "i"),
      done: new RegExp(`\\b(?:${done})\\b`, "i"),
    };
  }),
);

const ADVERBS = "(?: (?:now|just|also|already|successfully))*";
const BY_ITSELF = new RegExp(`\\bI(?:['’]ve| have)?${ADVERBS} (\\w+)`, "g");
const PASSIVE = new RegExp(
  `\\b(?:(?:has|have)${ADVERBS} been|was|were|is now|are now|successfully)${ADVERBS} (\\w+)|\\b(\\w+) successfully`,
  "gi",
);
/** Its answer tells what is so, or what an earlier run did. */
const QUESTION = /^\W*(?:did|have|has|was|were|is|are|what|when|where|why|who|which|how)\b/i;
const NEGATION = /\b(?:no|not|nothing|none|never|if|once|cannot|unable)\b|n['’]t\b/i;
const MAKING_TOOL = /(?:^|[^a-z])(?:create|add|send|insert|new|post)(?![a-z])/;
const READ_CHARACTERS = 4_000;

/** The sentence in which an answer says that something was done, which none of the calls did. */
export function unfoundedClaim(
  {
    task,
    isFollowUp,
    changedFiles,
    changedNotes,
  }: { task: string; isFollowUp: boolean; changedFiles?(): boolean; changedNotes?(): boolean },
  answer: string,
  results: () => LoggedCall[],
  /** What skills returned, which an answer may report as it may a tool's result. */
  findings: Json[] = [],
): string | undefined {
  if (QUESTION.test(task)) return undefined;
  const isAsked = ({ kind }: { kind: string }) =>
    VERBS.some((verb) => verb.kind === kind && verb.asked.test(task));
  for (const sentence of answer.slice(0, READ_CHARACTERS).split(/(?<=[.!?])\s+|\n/)) {
    if (NEGATION.test(sentence)) continue;
    const verbsIn = (pattern: RegExp) =>
      [...sentence.matchAll(pattern)].flatMap(([, word, other]) =>
        VERBS.filter(({ done }) => done.test(word ?? other ?? "")),
      );
    // "It was sent" may report what a tool said, and "I sent it" what an earlier run did. Each is
    // then a claim only if this task asked for such an action.
    const passive = verbsIn(PASSIVE).filter(isAsked);
    const active = verbsIn(BY_ITSELF).filter((verb) => !isFollowUp || isAsked(verb));
    const unfounded = (verb: (typeof VERBS)[number]) =>
      !results().some((one) => does(one, verb.kind)) &&
      !(verb.ofFiles && changedFiles?.()) &&
      !(verb.ofNotes && changedNotes?.());
    const reported = ({ done }: (typeof VERBS)[number]) =>
      findings.some((value) => done.test(textOf(value))) ||
      results().some((one) => reads(one) && done.test(textOf(one.value())));
    if (active.some(unfounded)) return sentence;
    if (passive.some((verb) => unfounded(verb) && !reported(verb))) return sentence;
  }
  return undefined;
}

const INTENTION =
  /\b(?:I (?:need to|will|should|am going to)|I['’]ll|[Ll]et me|[Ll]et['’]s) (?:now |first )?(?:use|call|try|read|open|find|search|look|check|get|fetch|retrieve|fix|correct)\b/;
const INTENTION_CHARACTERS = 400;

/** Whether a short answer only says what the model is about to do. */
export function isIntention(answer: string): boolean {
  return answer.length <= INTENTION_CHARACTERS && INTENTION.test(answer);
}

const REFUSAL =
  /\bI(?:['’]m| am)? (?:can(?:not|['’]t)|could(?: not|n['’]t)|unable|not able|do(?: not|n['’]t) have)\b|\b(?:no|none of the) (?:\w+ )?(?:tools?|functions?)\b/i;

/** Whether an answer opens by saying that the model cannot do the task. */
export function isRefusal(answer: string): boolean {
  return REFUSAL.test(answer.slice(0, INTENTION_CHARACTERS));
}

const reads = (result: LoggedCall) => !!result.call().tool.readOnly;

/** Whether the call may have done an action of this kind. Making something removes nothing. */
function does(result: LoggedCall, kind: string): boolean {
  if (result.suspect || reads(result)) return false;
  return kind !== "removing" || !MAKING_TOOL.test(result.tool);
}
