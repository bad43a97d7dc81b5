import { EventSourceParserStream } from "eventsource-parser/stream";
import type { ErrorBody } from "../api/errors.ts";
import type { Event, ModelDelta } from "../api/events.ts";
import { hasEnded, type Run, RunRequest } from "../api/runs.ts";
import type { Answer } from "../api/waits.ts";
import type { ReplyMode, RunReply } from "../durable-objects/session.ts";
import type { SessionObject } from "../durable-objects/stubs.ts";
import type { Submission } from "../runs/session/admit.ts";
import { answererOf } from "./audience.ts";
import { type AppContext, callersSession } from "./context.ts";
import { callersTrace } from "./trace-context.ts";

const DEFAULTS = RunRequest.parse({ agent: "any", input: "" });
const RECONNECT_MS = 250;

/** How the run's user is held against its session's, and a trace in place of the header's. */
type Standing = Pick<Submission, "anonymous" | "userIsHint" | "trace">;

/** One run, for the doors that speak another protocol and so must read its events themselves. */
export class RunHandle {
  readonly session: string;
  readonly id: string;
  readonly #context: AppContext;
  readonly #object: SessionObject;
  #seq: number | undefined;

  constructor(context: AppContext, session: string, id: string) {
    this.#context = context;
    this.#object = callersSession(context, session);
    this.session = session;
    this.id = id;
  }

  /** Starts nothing if the run exists. */
  async start(
    agent: string,
    input: string,
    idempotency?: Submission["idempotency"],
    more?: Partial<RunRequest>,
    standing?: Standing,
  ) {
    await this.#submit(
      { ...more, agent, input },
      { mode: "background" },
      { trace: callersTrace(this.#context), ...standing, idempotency },
    );
  }

  get(): Promise<Run> {
    return this.#object.getRun(this.id);
  }

  async answer(wait: string, answer: Answer): Promise<void> {
    await this.#object.resumeRun(this.id, wait, answer, answererOf(this.#context.var.caller), {
      mode: "background",
    });
  }

  /** The run's error with its record of calls, without which the caller would make them again. */
  async explain({ code, message }: ErrorBody): Promise<ErrorBody> {
    const done = await this.#object.describeChanges(this.id);
    return { code, message: done ? `${message}\n${done}` : message };
  }

  async cancel(): Promise<void> {
    await this.#object.cancelRun(this.id);
  }

  /**
   * Gives each stored event once, across restarts, until the run ends, waits, or is queued behind
   * one that waits. On `stop` it returns the run as it is.
   */
  async follow(onEvent: (event: Event) => unknown, stop?: AbortSignal): Promise<Run> {
    for (;;) {
      // A repeat of a submission joins its run. No agent has this name, so it can start none.
      const replyMode = { mode: "stream", after: this.#seq } as const;
      const reply = await this.#submit({ agent: "", input: "" }, replyMode);
      if ("run" in reply) return reply.run;
      await this.#read(reply.stream, onEvent, stop);
      const run = await this.get();
      if (stop?.aborted || hasEnded(run.status) || run.status === "waiting") return run;
      await scheduler.wait(RECONNECT_MS);
    }
  }

  #submit(
    task: { agent: string; input: string },
    replyMode: ReplyMode,
    rest?: Standing & Pick<Submission, "idempotency">,
  ): Promise<RunReply> {
    const address = { tenant: this.#context.var.caller.tenant, session: this.session };
    const submission = { id: this.id, request: { ...DEFAULTS, ...task }, ...rest };
    return this.#object.startRun(address, submission, replyMode);
  }

  async #read(stream: ReadableStream, onEvent: (event: Event) => unknown, stop?: AbortSignal) {
    const frames = stream
      .pipeThrough(new TextDecoderStream())
      .pipeThrough(new EventSourceParserStream())
      .getReader();
    const leave = () => void frames.cancel().catch(() => {});
    stop?.addEventListener("abort", leave);
    try {
      while (!stop?.aborted) {
        // The stream breaks when its object is reset, and the journal has whatever it missed.
        const frame = await frames.read().catch(() => null);
        if (!frame?.value) return;
        const event: Event | ModelDelta = JSON.parse(frame.value.data);
        if (!("seq" in event)) continue;
        this.#seq = event.seq;
        await onEvent(event);
      }
    } finally {
      stop?.removeEventListener("abort", leave);
      leave();
    }
  }
}
