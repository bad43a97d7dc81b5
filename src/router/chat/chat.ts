import { EventSourceParserStream } from "eventsource-parser/stream";
import { isBatonError } from "../../api/errors.ts";
import { parseExact } from "../../api/exact-json.ts";
import type { SessionObject } from "../../durable-objects/stubs.ts";
import type { ChatEvent } from "../../runs/views/chat-feed.ts";
import { checkUser, eventFor } from "../audience.ts";
import { type AppContext, callersSession } from "../context.ts";

/** One session, as the caller of a chat route may see it. */
export class Chat {
  readonly context: AppContext;
  readonly name: string;
  readonly user: string | undefined;
  readonly session: SessionObject;

  /** A key that names a `user` is held to their sessions, since the browser chose the name. */
  constructor(context: AppContext, name: string, user?: string) {
    checkUser(context.var.caller, user);
    this.context = context;
    this.name = name;
    this.user = user ?? context.var.caller.user;
    this.session = callersSession(context, name, this.user);
  }

  /** The id of its last run. */
  async latest(): Promise<string | undefined> {
    return (await this.session.latestRuns(1).catch(ifMissing))?.[0];
  }

  /** A run's events from its first. Null is a sign of life, and nothing more. */
  async *events(run: string, live: boolean): AsyncGenerator<ChatEvent | null> {
    let signOfLife: () => void;
    const events = new TransformStream<{ data: string }, ChatEvent | null>({
      start(controller) {
        signOfLife = () => controller.enqueue(null);
      },
      transform: async ({ data }, controller) => {
        const { caller } = this.context.var;
        controller.enqueue(await eventFor(caller, parseExact(data), this.session.getRun));
      },
    });
    yield* (await this.session.chatFeed(run, live))
      .pipeThrough(new TextDecoderStream())
      .pipeThrough(new EventSourceParserStream({ onComment: () => signOfLife() }))
      .pipeThrough(events);
  }
}

export function ifMissing(error: unknown): undefined {
  if (!isBatonError(error, "not_found")) throw error;
}
