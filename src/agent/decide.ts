import { hashJson } from "../api/hash.ts";
import type { ToolName } from "../loader/loader.ts";
import { fold } from "../loader/names/name-index.ts";
import type { AssistantMessage, Reply } from "../models/chat.ts";
import { COMPACTING, untilItFits } from "../models/overflow.ts";
import type { Interpretation } from "../runs/effects/ask.ts";
import type { Recorded } from "../runs/journal/journal.ts";
import { extraBuiltIns } from "./built-ins/registry.ts";
import { constraintOn } from "./checks/output.ts";
import { fitRequest } from "./compaction.ts";
import { type AgentContext, withTurnsLeft } from "./context.ts";
import { type Decision, turnKey, type Unusable } from "./keys.ts";
import { loadedTools } from "./loaded-tools.ts";
import { builtInCallee } from "./reading/callees.ts";
import { hasRunOn, type Reading, read } from "./reading/read.ts";
import type { ReplyContext } from "./reading/steps.ts";
import type { ReplyWords } from "./reading/wording.ts";

/** Asks the policy for its next move. */
export async function decide(context: AgentContext, turn: number): Promise<Decision> {
  const key = turnKey(turn);
  return (await context.effects.compositeStep(key, () => askPolicy(context, turn))).detail;
}

function askPolicy(context: AgentContext, turn: number): Promise<Recorded<Decision>> {
  const { effects, agent, provenWindow } = context;
  return untilItFits(COMPACTING, provenWindow, async (lastTry) => {
    const { request, tokens } = await effects.work(() => fitRequest(context, turn, lastTry));
    const replyContext = replyContextOf(context, turn);
    const send = () =>
      effects.ask(turnKey(turn), {
        model: effects.settings.policy === "external" ? "caller" : { endpoint: agent.model },
        place: { turn },
        request: () => ({
          ...request,
          ...constraintOn(context, turn),
          endsEarly: (reply) => hasRunOn(reply, replyContext),
        }),
        interpret: async (reply) =>
          meaningOf(context, turn, reply, await read(reply, replyContext)),
      });
    return { tokens, send };
  });
}

function replyContextOf(context: AgentContext, turn: number): ReplyContext {
  let loaded: Promise<ToolName[]> | undefined;
  const loadedOnce = () => (loaded ??= loadedTools(context));
  return {
    calling: context.mode.calling,
    firstTurn: turn === 1,
    words: context.prompts.replies,
    tools: {
      identify: async (name) =>
        extraBuiltIns(context)
          .map(builtInCallee)
          .find(({ python }) => python === name) ??
        (await context.library.identify(name)) ??
        (await context.loader()).identify(name, loadedOnce),
      async inCatalog(name) {
        const { matches } = await (await context.loader()).search(name);
        return matches.some(({ tool }) => fold(tool) === fold(name));
      },
      async explain(name) {
        const found = await (await context.loader()).resolveFunction(name);
        return "error" in found ? found.error : "";
      },
    },
  };
}

function meaningOf(
  context: AgentContext,
  turn: number,
  reply: Reply,
  reading: Reading,
): Interpretation<Decision> {
  const { effects, prompts } = context;
  // A trainer holds the tokens that it sampled, so its reply must come back as it was sent.
  const external = effects.settings.policy === "external";
  const message = external ? reply.message : keptMessage(reply, reading, prompts.replies);
  const again = (why: string, unusable?: Unusable): Interpretation<Decision> => ({
    decision: { kind: "again", unusable },
    add: [message, { role: "user", content: withTurnsLeft(context, turn, why) }],
  });
  switch (reading.kind) {
    case "answer":
      return { decision: { kind: "answer", text: reading.text }, add: [message] };
    case "cell":
      return { decision: { kind: "cell", code: reading.code }, add: [message] };
    case "calls": {
      const place = [effects.conversation.messages.length, turn, reply.text];
      const calls = reading.calls.map((call, at) => ({ id: callId([...place, at]), ...call }));
      return { decision: { kind: "calls", calls }, add: [{ ...message, tool_calls: calls }] };
    }
    case "mistake":
      return again(reading.why);
    case "looped":
      return again(prompts.replies.looped, "looped");
    case "cut":
      return again(prompts.cutReply, "cut");
    case "empty":
      return again(prompts.emptyReply, "empty");
  }
}

/** The reply as far as it was used. It has no calls, since those that get no result must stay out. */
function keptMessage(
  { message, text }: Reply,
  { kind, kept }: Reading,
  words: ReplyWords,
): AssistantMessage {
  if (kind === "looped") return { role: "assistant", content: kept || words.nothing };
  const { tool_calls: _, ...rest } = message;
  const before = message.content.slice(0, message.content.length - text.length);
  const reasoning = message.content.endsWith(text) ? before : "";
  const content = kept === text ? message.content : reasoning + kept;
  return { ...rest, content: content.trim() || kind === "calls" ? content : words.nothing };
}

/** Mistral takes only nine letters and digits. A hash keeps the same run's prompts the same. */
function callId(place: (string | number)[]): string {
  return hashJson(place, 9);
}
