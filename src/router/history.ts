import * as z from "zod";
import { BatonError, isBatonError } from "../api/errors.ts";
import { JsonObject } from "../api/json.ts";
import { Event, pageOf, WholeEvent } from "../api/replies.ts";
import type { SessionObject } from "../durable-objects/stubs.ts";
import { childSessionName } from "../runs/session-services.ts";
import type { ChildAddress, Export } from "../runs/views/export.ts";
import { type AppContext, callersSession } from "./context.ts";
import { route } from "./route.ts";
import { SeqPage } from "./sessions.ts";

const ChildPath = z
  .string()
  .max(128)
  .regex(
    /^child_\d+(\.child_\d+)*$/,
    'give the "child" of a child.started event, or for a worker\'s own worker both, as in child_5.child_3',
  );

const params = { child: ChildPath, seq: z.coerce.number().int() };

/** What a session's events leave out: whole arguments and results, and all that its workers did. */
export const historyRoutes = [
  route(
    "GET /sessions/{session}/events/{seq}",
    {
      id: "getEvent",
      summary: "Read an event, with a call's whole arguments or result",
      params,
      replies: { 200: WholeEvent },
    },
    (context, { session, seq }) => callersSession(context, session).getEvent(seq),
  ),
  route(
    "GET /sessions/{session}/runs/{run}/children/{child}/events",
    {
      id: "listChildEvents",
      summary: "Read an agent worker's events",
      params,
      query: SeqPage,
      replies: { 200: pageOf(Event) },
    },
    (context, { session, query: { after, limit }, ...address }) =>
      askChild(context, session, address, (child) => child.listEvents(after, limit)),
  ),
  route(
    "GET /sessions/{session}/runs/{run}/children/{child}/events/{seq}",
    {
      id: "getChildEvent",
      summary: "Read an agent worker's event, with a call's whole arguments or result",
      params,
      replies: { 200: WholeEvent },
    },
    (context, { session, seq, ...address }) =>
      askChild(context, session, address, (child) => child.getEvent(seq)),
  ),
  route(
    "GET /sessions/{session}/export",
    {
      id: "exportSession",
      summary: "Export all of a session",
      replies: { 200: { "application/x-ndjson": JsonObject } },
    },
    async (context, { session }) => {
      const own = await callersSession(context, session).export();
      return jsonLines(withChildren(context, session, own));
    },
  ),
];

async function askChild<Result>(
  context: AppContext,
  session: string,
  { run, child }: ChildAddress,
  call: (child: SessionObject) => Promise<Result>,
): Promise<Result> {
  // A child's one run is named after its parent's run and itself.
  let [name, parentRun] = [session, run];
  for (const step of child.split(".")) {
    [name, parentRun] = [childSessionName(name, parentRun, step), `${parentRun}.${step}`];
  }
  return call(callersSession(context, name)).catch((error) => {
    if (!isBatonError(error, "not_found")) throw error;
    const message = `The run "${run}" has no child "${child}" that has begun, or that child has no such event. Take their names from its events.`;
    throw new BatonError("not_found", message);
  });
}

/** Each child is asked only once the client has taken all that comes before it. */
export async function* withChildren(
  context: AppContext,
  session: string,
  { lines, children }: Export,
): AsyncGenerator<Uint8Array> {
  yield* lines;
  for (const address of children) {
    const part = await askChild(context, session, address, (child) => child.export(address)).catch(
      (error) => (isBatonError(error, "not_found") ? null : Promise.reject(error)),
    );
    if (part) yield* withChildren(context, session, part);
  }
}

export function jsonLines(chunks: AsyncGenerator<Uint8Array>): Response {
  const body = new ReadableStream({
    async pull(controller) {
      const { done, value } = await chunks.next();
      if (done) controller.close();
      else controller.enqueue(value);
    },
    cancel: async () => void (await chunks.return(undefined)),
  });
  return new Response(body, { headers: { "content-type": "application/x-ndjson" } });
}
