import * as z from "zod";
import { isBatonError } from "../../api/errors.ts";
import { JsonObject } from "../../api/json.ts";
import type { Answer, Wait } from "../../api/waits.ts";
import type { AppContext } from "../context.ts";
import type { RunHandle } from "../run-handle.ts";
import { argumentsWithin } from "../run-wording.ts";
import { type Asks, redeem, Ticket, ticketOf } from "./client.ts";

// A run's waits as MCP's elicitations. Only a client's user sees those, and only the client's own
// message can answer one: no tool takes an answer, so a model cannot approve its own call.

const ARGUMENT_CHARACTERS = 8000;

/** Some clients accept an empty form unasked, so the user must tick a box. */
const APPROVAL_FORM = {
  type: "object",
  properties: { approve: { type: "boolean", title: "Allow this call", default: false } },
  required: ["approve"],
};
const REPLY_FORM = {
  type: "object",
  properties: { reply: { type: "string", title: "Your reply" } },
  required: ["reply"],
};
const EMPTY_FORM = { type: "object", properties: {} };

const Elicited = z.object({
  action: z.enum(["accept", "decline", "cancel"]),
  content: JsonObject.nullish(),
});

/** The `elicitation/create` request for a wait, if the client can show it. */
export function questionOf(wait: Wait, asks: Asks) {
  const params = paramsOf(wait, asks);
  return params && { method: "elicitation/create" as const, params };
}

function paramsOf(wait: Wait, asks: Asks): JsonObject | undefined {
  // The gateway's runs have no user, and so no authorization to wait for.
  if (wait.kind === "reply" || wait.kind === "authorization") return undefined;
  if (wait.kind === "question") {
    return asks.form ? { message: wait.question, requestedSchema: REPLY_FORM } : undefined;
  }
  const tool = `${wait.server}/${wait.tool}`;
  if (wait.kind === "approval") {
    const given = argumentsWithin(wait.arguments, ARGUMENT_CHARACTERS, 2);
    // Nobody is asked to approve what they cannot see. The console shows it all.
    if (!given || !asks.form) return undefined;
    return { message: `Allow this call to ${tool}?\n${given}`, requestedSchema: APPROVAL_FORM };
  }
  const message = `${tool} asks: ${wait.message}`;
  if (wait.url) return asks.url ? { mode: "url", message, url: wait.url } : undefined;
  return asks.form ? { message, requestedSchema: wait.schema ?? EMPTY_FORM } : undefined;
}

/** Gives a run its user's answers, by wait. One that comes too late or does not fit is dropped. */
export async function passAnswers(handle: RunHandle, responses: Record<string, unknown>) {
  for (const wait of (await handle.get()).waiting_for) {
    const elicited = Elicited.safeParse(responses[wait.id]).data;
    if (!elicited) continue;
    await handle.answer(wait.id, answerOf(wait, elicited)).catch((error) => {
      if (!isBatonError(error, "conflict") && !isBatonError(error, "invalid_request")) throw error;
    });
  }
}

function answerOf(wait: Wait, { action, content }: z.infer<typeof Elicited>): Answer {
  const refused = wait.kind === "approval" && content?.approve !== true;
  if (action !== "accept" || refused) return { outcome: "denied" };
  if (wait.kind === "question" && typeof content?.reply === "string") {
    return { outcome: "replied", reply: content.reply, finish_reason: "stop" };
  }
  const filled = wait.kind === "elicitation" && wait.schema && content;
  return { outcome: "approved", ...(filled && { content: filled }) };
}

// In the 2025 revisions an answer is a request of its own, which may reach another isolate. So
// the question's id says where the answer belongs.

export function questionId(handle: RunHandle, wait: Wait): string {
  return `${ticketOf(handle)} ${wait.id} ${crypto.randomUUID().slice(0, 8)}`;
}

const Response = z.object({ id: z.string(), result: z.unknown() });

export async function passResponse(context: AppContext, message: unknown): Promise<void> {
  const response = Response.safeParse(message).data;
  const [ticket = "", wait = ""] = response?.id.split(" ") ?? [];
  if (!Ticket.safeParse(ticket).success) return;
  await passAnswers(redeem(context, ticket), { [wait]: response?.result });
}
