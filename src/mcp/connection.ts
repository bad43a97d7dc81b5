import { setTimeout as sleep } from "node:timers/promises";
import type { JsonObject } from "../api/json.ts";
import type { ToolDefinition } from "../api/servers.ts";
import type {
  CallOptions,
  CallOutcome,
  Connection,
  ConnectionOptions,
  ElicitationAnswer,
} from "../api/tool-source.ts";
import { causeOf, Http, type HttpServer } from "../http/client.ts";
import { Deadline } from "../http/deadline.ts";
import { Fault, NoConnection, outcomeOfFault, Stale } from "../http/fault.ts";
import { defaultsOf, questionIn, resumeParams, withDefaults } from "./elicitation.ts";
import { SharedLink } from "./handshake.ts";
import type { Link } from "./link.ts";
import { ANSWER_BYTES, outcomeOfAnswer, showsChangedTools } from "./results.ts";

// Why not the MCP SDK's client: it reads a reply of any size with `JSON.parse`, which rounds long
// numbers and reorders keys. And a call with side effects may be sent again only if it surely did
// not run, so every failure must be classed (fault.ts) where the request is made.

/** Between calls to a server that says to come back with its state, and asks nothing. */
const POLL_MS = 250;

interface Call {
  tool: ToolDefinition;
  args: JsonObject;
  options: CallOptions;
  deadline: Deadline;
  /** The request that the server may be working on. */
  sent?: { link: Link; id: number };
  questionsOpen: number;
  /** Set when `elicit` has rejected, with the deadline's reason. */
  abandoned?: true;
}

/** Calls tools on one server. It connects on first use, and holds nothing open once released. */
export class McpConnection implements Connection {
  readonly #server: HttpServer;
  readonly #options: ConnectionOptions;
  readonly #http: Http;
  readonly #link: SharedLink;
  readonly #calls = new Set<Call>();
  #lastId = 0;
  #released = false;

  constructor(server: HttpServer, options: ConnectionOptions) {
    this.#server = server;
    this.#options = options;
    this.#http = new Http(server, options);
    this.#link = new SharedLink(server, {
      http: this.#http,
      limitBytes: ANSWER_BYTES,
      onToolsChanged: options.onToolsChanged,
      onQuestion: (params, during) => this.#ask(params, during),
    });
  }

  /** Rejects only when the signal aborts or `elicit` rejects. */
  async call(tool: ToolDefinition, args: JsonObject, options: CallOptions): Promise<CallOutcome> {
    options.signal.throwIfAborted();
    const deadline = new Deadline(this.#server.timeout_seconds * 1000, options.signal);
    const call: Call = { tool, args, options, deadline, questionsOpen: 0 };
    this.#calls.add(call);
    this.#released = false;
    try {
      return await this.#complete(call);
    } catch (error) {
      if (deadline.signal.aborted) await call.sent?.link.cancel(call.sent.id);
      options.signal.throwIfAborted();
      if (call.abandoned) throw deadline.signal.reason;
      return outcomeOfFault(this.#faultOf(error, call), this.#server, this.#http);
    } finally {
      deadline.clear();
      this.#calls.delete(call);
      if (this.#released && this.#calls.size === 0) this.#link.release();
    }
  }

  /**
   * Closes every stream and timer, ending any call under way. The exception is a call whose
   * `elicit` is pending: it must stay open to be answered, and the release happens when it ends.
   */
  release(): void {
    this.#released = true;
    for (const { deadline } of this.#calls) {
      if (!deadline.paused) deadline.abort(new Error("its run stopped before the answer came"));
    }
    if (this.#calls.size === 0) this.#link.release();
  }

  async #complete(call: Call): Promise<CallOutcome> {
    let { resume } = call.options;
    for (;;) {
      const outcome = await this.#send(call, resume).catch((error) => {
        if (error instanceof Stale) return this.#send(call, resume);
        // The server had begun the call, so it must not be sent again from its start.
        const begun = resume !== call.options.resume && error?.kind === "unauthorized";
        throw begun ? new Fault("unknown", `its credentials ran out (${error.message})`) : error;
      });
      if (outcome.kind !== "input_required") return outcome;
      if (Object.keys(outcome.questions).length > 0) return outcome;
      resume = { state: outcome.state, answers: {} };
      await sleep(POLL_MS, undefined, { signal: call.deadline.signal });
    }
  }

  async #send(call: Call, resume: CallOptions["resume"]): Promise<CallOutcome> {
    const { tool, args, deadline } = call;
    const link = await this.#link.get(deadline.signal);
    const { meta } = call.options;
    const params = {
      name: tool.name,
      arguments: args,
      ...(meta && { _meta: meta }),
      ...resumeParams(resume, link.style),
    };
    const request = { id: ++this.#lastId, method: "tools/call", params };
    const before = call.sent;
    try {
      if (link.needsProbe) await link.probe(++this.#lastId, deadline.signal);
      call.sent = { link, id: request.id };
      const answer = await link.request(request, deadline.signal, tool.inputSchema);
      if (answer.endsSession) this.#link.forget(link);
      const outcome = outcomeOfAnswer(answer, tool, this.#http);
      if (showsChangedTools(answer, outcome)) this.#options.onToolsChanged?.();
      return outcome;
    } catch (error) {
      if (error instanceof Stale) {
        call.sent = before;
        this.#link.forget(link);
      }
      link.needsProbe ||= error instanceof NoConnection && !deadline.signal.aborted;
      // It may be waiting for the answer to a question that it put on a stream we had closed.
      link.speaksUnasked ||= deadline.expired;
      throw error;
    }
  }

  #faultOf(error: unknown, { deadline, sent }: Call): Fault {
    const kind = sent ? "unknown" : "unavailable";
    if (deadline.expired) {
      const seconds = this.#server.timeout_seconds;
      return new Fault(kind, `it timed out after ${seconds} s (its timeout_seconds)`);
    }
    if (deadline.signal.aborted) return new Fault(kind, causeOf(deadline.signal.reason));
    // A handshake that broke off is not a call that did.
    const certain = error instanceof Fault && error.kind !== "unknown";
    return certain ? error : new Fault(kind, causeOf(error));
  }

  /** A question on a stream that calls share could belong to any, so all their clocks stop. */
  async #ask(params: JsonObject, during?: number): Promise<ElicitationAnswer | undefined> {
    const calls = [...this.#calls].filter(({ sent }) => sent && sent.id === (during ?? sent.id));
    const asker = calls.findLast((call) => call.questionsOpen === 0) ?? calls[0];
    if (!asker) return undefined;
    asker.questionsOpen++;
    for (const { deadline } of calls) deadline.pause();
    try {
      const question = questionIn(params);
      return withDefaults(await asker.options.elicit(question), defaultsOf(question));
    } catch (error) {
      asker.abandoned = true;
      asker.deadline.abort(error);
      return undefined;
    } finally {
      asker.questionsOpen--;
      for (const { deadline } of calls) deadline.resume();
    }
  }
}
