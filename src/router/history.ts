import { Hono } from "hono";
import * as z from "zod";
import { BatonError, isBatonError } from "../api/errors.ts";
import { sessionObject } from "../durable-objects/env.ts";
import { withRetries } from "../durable-objects/retries.ts";
import type { Session } from "../durable-objects/session.ts";
import { childSession } from "../runs/delegate.ts";
import type { ChildAddress } from "../runs/export.ts";
import type { AppContext, AppEnv } from "./context.ts";
import { ask, SeqPage } from "./sessions.ts";
import { readParam, readQuery, validate } from "./validation.ts";

const ChildPath = z
  .string()
  .max(128)
  .regex(
    /^child_\d+(\.child_\d+)*$/,
    'give the "child" of a child.started event, or for a worker\'s own worker both, as in child_5.child_3',
  );

/** What a session's events leave out: whole arguments and results, and all that its workers did. */
export const historyRoutes = new Hono<AppEnv>()
  .get("/:session/events/:seq", async (context) => {
    const seq = readSeq(context);
    return Response.json(await ask(context, (session) => session.getEvent(seq)));
  })
  .get("/:session/runs/:run/children/:child/events", async (context) => {
    const { after, limit } = readQuery(context, SeqPage);
    return Response.json(
      await askChild(rootOf(context), readChild(context), (child) =>
        child.listEvents(after, limit),
      ),
    );
  })
  .get("/:session/runs/:run/children/:child/events/:seq", async (context) => {
    const seq = readSeq(context);
    return Response.json(
      await askChild(rootOf(context), readChild(context), (child) => child.getEvent(seq)),
    );
  })
  .get("/:session/export", async (context) => {
    const own = await ask(context, (session) => session.export());
    return new Response(streamOf(withChildren(rootOf(context), own)), {
      headers: { "content-type": "application/x-ndjson" },
    });
  });

type Root = ReturnType<typeof rootOf>;

/** Read at once: an export goes on after its route has returned, when the path can no longer be read. */
function rootOf(context: AppContext) {
  const {
    env,
    var: { caller },
  } = context;
  return { env, tenant: caller.tenant, session: readParam(context, "session") };
}

function readSeq(context: AppContext): number {
  return validate(z.coerce.number().int(), context.req.param("seq"), "The seq in the path");
}

function readChild(context: AppContext): ChildAddress {
  return { run: readParam(context, "run"), child: readParam(context, "child", ChildPath) };
}

async function askChild<Result>(
  { env, tenant, session }: Root,
  { run, child }: ChildAddress,
  call: (session: Session) => Result,
): Promise<Awaited<Result>> {
  // A child's one run is named after its parent's run and itself.
  let [name, parentRun] = [session, run];
  for (const step of child.split(".")) {
    [name, parentRun] = [childSession(name, parentRun, step), `${parentRun}.${step}`];
  }
  const object = () => sessionObject(env, tenant, name);
  return withRetries(() => call(object() as unknown as Session)).catch((error) => {
    if (!isBatonError(error, "not_found")) throw error;
    const message = `The run "${run}" has no child "${child}" that has begun, or that child has no such event. Take their names from its events.`;
    throw new BatonError("not_found", message);
  });
}

/** Each child is asked only once the client has taken all that comes before it. */
async function* withChildren(
  root: Root,
  { lines, children }: ReturnType<Session["export"]>,
): AsyncGenerator<Uint8Array> {
  yield* lines;
  for (const address of children) {
    const part = await askChild(root, address, (child) => child.export(address)).catch((error) =>
      isBatonError(error, "not_found") ? null : Promise.reject(error),
    );
    if (part) yield* withChildren(root, part);
  }
}

function streamOf(chunks: AsyncGenerator<Uint8Array>): ReadableStream<Uint8Array> {
  return new ReadableStream({
    async pull(controller) {
      const { done, value } = await chunks.next();
      if (done) controller.close();
      else controller.enqueue(value);
    },
    cancel: async () => void (await chunks.return(undefined)),
  });
}
