import {
  type CallToolResult,
  CLIENT_CAPABILITIES_META_KEY,
  type InputRequiredResult,
  inputRequired,
  type ServerContext,
  type Transport,
} from "@modelcontextprotocol/server";
import { GATEWAY_AGENT } from "../../api/agents.ts";
import type { Event } from "../../api/events.ts";
import type { Json } from "../../api/json.ts";
import { hasEnded, type Run } from "../../api/runs.ts";
import { clipMiddle, textOf } from "../../api/text.ts";
import { newRunId } from "../../runs/session/admit.ts";
import type { AppContext } from "../context.ts";
import type { RunHandle } from "../run-handle.ts";
import { holdUpOf, progressOf } from "../run-wording.ts";
import { callersTrace } from "../trace-context.ts";
import { type Asks, asksOf, readSessionId, redeem, ticketOf } from "./client.ts";
import { passAnswers, questionId, questionOf } from "./questions.ts";

/** Clients give up after 60 seconds, and their model would then do everything again. */
const PATIENCE_MS = 45_000;
/** The official client fails a call that asks more than ten times. */
const MAX_ROUNDS = 8;
const POLL_MS = 300;
const RESULT_CHARACTERS = 100_000;

export type Outcome = CallToolResult | InputRequiredResult;

export function said(text: string, isError = false): CallToolResult {
  return { content: [{ type: "text", text: clipMiddle(text, RESULT_CHARACTERS) }], isError };
}

/** One `tools/call` that starts a run or comes back for one. */
export class GatewayCall {
  readonly #context: AppContext;
  readonly #request: ServerContext["mcpReq"];
  /** Only in the 2025 revisions, where a server asks in mid-call. */
  readonly #transport: Transport | undefined;
  readonly #asks: Asks;
  readonly #stop: AbortSignal;
  #round = 0;

  constructor(context: AppContext, { mcpReq }: ServerContext, transport: Transport | undefined) {
    this.#context = context;
    this.#request = mcpReq;
    this.#transport = transport;
    const envelope: Record<string, unknown> = mcpReq.envelope ?? {};
    this.#asks = readSessionId(context)?.asks ?? asksOf(envelope[CLIENT_CAPABILITIES_META_KEY]);
    this.#stop = AbortSignal.any([mcpReq.signal, AbortSignal.timeout(PATIENCE_MS)]);
  }

  async start(session: string, agent: string, input: string): Promise<Outcome> {
    let handle = await this.#answered();
    if (!handle) {
      handle = redeem(this.#context, `${session}/${newRunId()}`);
      const trace = callersTrace(this.#context, this.#request._meta);
      await handle.start(agent, input, undefined, undefined, { trace });
    }
    return this.#outcome(handle);
  }

  async collect(ticket: string): Promise<Outcome> {
    const handle = (await this.#answered()) ?? redeem(this.#context, ticket);
    await handle.get();
    return this.#outcome(handle);
  }

  /** In the 2026 revision a client answers by making the same call again. */
  async #answered(): Promise<RunHandle | undefined> {
    const state = this.#request.requestState<string>();
    if (state === undefined) return undefined;
    const [ticket = "", round] = state.split(" ");
    this.#round = Number(round);
    const handle = redeem(this.#context, ticket);
    await passAnswers(handle, this.#request.inputResponses ?? {});
    return handle;
  }

  async #outcome(handle: RunHandle): Promise<Outcome> {
    const asked = new Set<string>();
    for (;;) {
      const run = await handle.follow((event) => this.#report(event), this.#stop);
      const questions = run.waiting_for.flatMap((wait) => {
        const question = questionOf(wait, this.#asks);
        return question ? { wait, question } : [];
      });
      if (questions.length === 0 || this.#stop.aborted || !(this.#round < MAX_ROUNDS)) {
        return this.#result(handle, run);
      }
      if (!this.#transport) {
        const entries = questions.map(({ wait, question }) => [wait.id, question]);
        const requestState = `${ticketOf(handle)} ${this.#round + 1}`;
        return inputRequired({ inputRequests: Object.fromEntries(entries), requestState });
      }
      for (const { wait, question } of questions.filter(({ wait }) => !asked.has(wait.id))) {
        asked.add(wait.id);
        const id = questionId(handle, wait);
        const params = { ...question.params, ...(question.params.url && { elicitationId: id }) };
        const related = { relatedRequestId: this.#request.id };
        await this.#transport.send({ jsonrpc: "2.0", id, ...question, params }, related);
      }
      await scheduler.wait(POLL_MS);
    }
  }

  async #report(event: Event): Promise<void> {
    const progressToken = this.#request._meta?.progressToken;
    const message = progressOf(event);
    if (progressToken === undefined || !message) return;
    const params = { progressToken, progress: event.seq, message };
    await this.#request.notify({ method: "notifications/progress", params });
  }

  async #result(handle: RunHandle, run: Run): Promise<CallToolResult> {
    const result = hasEnded(run.status)
      ? await endOf(handle, run)
      : said(this.#notYet(handle, run));
    const workspace = ticketOf(handle).slice(0, 24);
    if (workspace === readSessionId(this.#context)?.workspace) return result;
    const note = `Pass "workspace": "${workspace}" in later calls, to go on from here.`;
    return { ...result, content: [...result.content, ...said(note).content] };
  }

  #notYet(handle: RunHandle, run: Run): string {
    const collect = `call get_result with the ticket "${ticketOf(handle)}". Do not send the task again.`;
    const heldUp = run.status === "waiting" || (run.status === "queued" && !this.#stop.aborted);
    if (!heldUp) return `This is still going on. To wait for it, ${collect}`;
    const holdUp = holdUpOf(run, new URL(this.#context.req.url).origin);
    return `${holdUp}\n\nYou cannot answer this yourself. Tell the user, and afterwards ${collect}`;
  }
}

async function endOf(handle: RunHandle, run: Run): Promise<CallToolResult> {
  if (run.error) {
    const { code, message } = await handle.explain(run.error);
    return said(`${code}: ${message}`, true);
  }
  if (run.agent !== GATEWAY_AGENT) return said(textOf(run.output));
  const { output, failed, answer } = run.output as {
    output: string;
    failed: boolean;
    answer: { value: Json } | null;
  };
  const text = [output, answer && textOf(answer.value)].filter(Boolean).join("\n");
  return said(text || "The code ran, and printed nothing.", failed);
}
