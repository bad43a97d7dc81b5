import { type Cursor, readEvents } from "./events.ts";
import { Files } from "./files.ts";
import { type TypedRequest, type TypedRun, withJsonSchema } from "./output.ts";
import { all } from "./pages.ts";
import { type Call, segment, type Transport } from "./transport.ts";
import type {
  Event,
  GradeRequest,
  LiveEvent,
  NewToken,
  Page,
  PageQuery,
  ResumeRequest,
  Run,
  RunRequest,
  SessionState,
  SessionToken,
  Trajectory,
  Transcript,
  UiMessage,
  UndeliveredCallback,
  Variable,
  WholeEvent,
} from "./types.ts";

export interface WaitOptions {
  /** Stops the waiting, not the run. For that there is `cancel`. */
  signal?: AbortSignal;
}

export interface RunOptions extends WaitOptions {
  /** A random one by default. Give your own to be safe across restarts of your program too. */
  idempotencyKey?: string;
  /** Puts the run's spans under one of yours, in W3C's format. */
  traceparent?: string;
}

export type FollowOptions = Cursor & WaitOptions;

/** The stored events of a session, or of an agent worker. */
export interface History {
  listEvents(query?: PageQuery): Promise<Page<Event>>;
  /** One event, with a call's whole arguments or result. */
  getEvent(seq: number): Promise<WholeEvent>;
}

/** One conversation. Its first run or file creates it. */
export class Session implements History {
  readonly name: string;
  readonly files: Files;
  readonly #transport: Transport;
  readonly #path: string;

  constructor(transport: Transport, name: string) {
    this.name = name;
    this.#transport = transport;
    this.#path = `/v1/sessions/${segment(name)}`;
    this.files = new Files(transport, this.#path);
  }

  /**
   * Starts a run, and resolves once it has ended or waits; with `background`, at once.
   *
   * @example
   * const run = await session.run({ agent, input, output_schema: z.object({ total: z.number() }) });
   * if (run.status === "completed") console.log(run.output.total);
   */
  run<Output>(request: TypedRequest<Output>, options?: RunOptions): Promise<TypedRun<Output>>;
  run(request: RunRequest, options?: RunOptions): Promise<Run>;
  async run(
    request: RunRequest | TypedRequest<unknown>,
    options: RunOptions = {},
  ): Promise<unknown> {
    return this.#transport.json(this.#start(request, options));
  }

  /** Starts a run and yields its events to the very last, also past any waits. */
  stream(
    request: Omit<RunRequest, "background"> | Omit<TypedRequest<unknown>, "background">,
    options: RunOptions = {},
  ): AsyncGenerator<LiveEvent, void> {
    const start = this.#start({ ...request, background: false }, options);
    const cursor: Cursor = {};
    return readEvents(this.#transport, cursor, () => (cursor.run ? this.#follow(options) : start));
  }

  /** Yields the stored events after `after`, and then new ones: for ever, or until `run` ends. */
  async *follow(options: FollowOptions = {}): AsyncGenerator<LiveEvent, void> {
    const { after, run } = options;
    const status = run && (await this.getRun(run)).status;
    if (status !== "completed" && status !== "failed" && status !== "cancelled") {
      return yield* readEvents(this.#transport, { after, run }, () => this.#follow(options));
    }
    // Its last event may lie before `after`, where no stream would bring it.
    for await (const event of all((page) => this.listEvents({ after: page.after ?? after }))) {
      options.signal?.throwIfAborted();
      if (event.run === run) yield event;
    }
  }

  /** Answers one of the run's `waiting_for`, and resolves as `run` does. */
  async resume(run: string, answer: ResumeRequest, { signal }: WaitOptions = {}): Promise<Run> {
    const path = `${this.#runPath(run)}/resume`;
    return this.#transport.json({ method: "POST", path, body: answer, signal, repeatable: true });
  }

  async cancel(run: string): Promise<Run> {
    const path = `${this.#runPath(run)}/cancel`;
    return this.#transport.json({ method: "POST", path, repeatable: true });
  }

  /** Grades a run that has ended, and resolves to it with its new reward. */
  async grade(run: string, request: GradeRequest, options: RunOptions = {}): Promise<Run> {
    return this.#transport.json(paidOnce(`${this.#runPath(run)}/grade`, request, options));
  }

  /** All that the policy of a run that has ended was sent, and what it wrote. */
  async transcript(run: string): Promise<Transcript> {
    return this.#get(`${this.#runPath(run)}/transcript`);
  }

  /** A run that has ended, as the lines that `baton export` writes. */
  async trajectory(run: string): Promise<Trajectory[]> {
    return (await this.#get<Page<Trajectory>>(`${this.#runPath(run)}/trajectory`)).data;
  }

  async getRun(run: string): Promise<Run> {
    return this.#get(this.#runPath(run));
  }

  listRuns(query?: PageQuery): Promise<Page<Run>> {
    return this.#get(`${this.#path}/runs`, query);
  }

  listEvents(query?: PageQuery): Promise<Page<Event>> {
    return this.#get(`${this.#path}/events`, query);
  }

  getEvent(seq: number): Promise<WholeEvent> {
    return this.#get(`${this.#path}/events/${seq}`);
  }

  /**
   * What an agent worker of a run did. Makes no call.
   *
   * @example
   * if (event.type === "child.started") await session.child(event.run, event.child).listEvents();
   */
  child(run: string, child: string): History {
    const path = `${this.#runPath(run)}/children/${segment(child)}/events`;
    return {
      listEvents: (query) => this.#get(path, query),
      getEvent: (seq) => this.#get(`${path}/${seq}`),
    };
  }

  /** The latest runs, as the AI SDK's `useChat` takes them. `next` leads to earlier ones. */
  messages(query?: PageQuery): Promise<Page<UiMessage>> {
    return this.#get(`${this.#path}/messages`, query);
  }

  /** Cancels the last run, if it has not ended. */
  stop(): Promise<void> {
    return this.#transport.json({ method: "POST", path: `${this.#path}/stop`, repeatable: true });
  }

  state(): Promise<SessionState> {
    return this.#get(this.#path);
  }

  async variables(): Promise<Variable[]> {
    return (await this.#get<Page<Variable>>(`${this.#path}/variables`)).data;
  }

  async undeliveredCallbacks(run: string): Promise<UndeliveredCallback[]> {
    return (await this.#get<Page<UndeliveredCallback>>(`${this.#runPath(run)}/callbacks`)).data;
  }

  /** The reply's body is all of the session and its workers, as JSON Lines. */
  export(): Promise<Response> {
    return this.#transport.send({ method: "GET", path: `${this.#path}/export` });
  }

  /** A short-lived key to this session alone, for a browser. */
  createToken(token: NewToken = {}): Promise<SessionToken> {
    const path = `${this.#path}/tokens`;
    return this.#transport.json({ method: "POST", path, body: token, repeatable: true });
  }

  delete(): Promise<void> {
    return this.#transport.json({ method: "DELETE", path: this.#path });
  }

  #start(body: RunRequest | TypedRequest<unknown>, options: RunOptions): Call {
    return paidOnce(`${this.#path}/runs`, withJsonSchema(body), options);
  }

  #follow({ signal }: WaitOptions): Call {
    return { method: "GET", path: `${this.#path}/events`, signal };
  }

  #get<Reply>(path: string, query?: PageQuery): Promise<Reply> {
    return this.#transport.json({ method: "GET", path, query });
  }

  #runPath(run: string): string {
    return `${this.#path}/runs/${segment(run)}`;
  }
}

/** A call that uses a model, and that its key makes safe to repeat. */
export function paidOnce(
  path: string,
  body: object,
  { idempotencyKey = randomKey(), traceparent, signal }: RunOptions,
): Call {
  const headers = { "idempotency-key": idempotencyKey, ...(traceparent && { traceparent }) };
  return { method: "POST", path, body, headers, signal, repeatable: true };
}

/** A page that is served over plain HTTP has no `crypto.randomUUID`. */
function randomKey(): string {
  return crypto.getRandomValues(new Uint32Array(4)).join("-");
}
