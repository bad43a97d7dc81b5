import { all, type Event, type Json, type JsonObject, type Session } from "../../client/index.ts";

/** A call that a run made, and what came of it. */
export interface Call {
  server: string;
  tool: string;
  arguments: JsonObject;
  result?: Json;
  error?: string;
}

export async function eventsOf(session: Session, run: string): Promise<Event[]> {
  const events = await Array.fromAsync(all((page) => session.listEvents(page)));
  return events.filter((event) => event.run === run);
}

/** The calls among `events`, in full. An event itself has only the start of its arguments or result. */
export async function callsIn(session: Session, events: Event[]): Promise<Call[]> {
  const calls = new Map<string, Call>();
  for (const event of events) {
    if (event.type === "tool.called") {
      const { arguments: input = {} } = await session.getEvent(event.seq);
      calls.set(event.call_id, { server: event.server, tool: event.tool, arguments: input });
    }
    const call = event.type === "tool.returned" && calls.get(event.call_id);
    if (!call) continue;
    if (event.error) call.error = event.error.message;
    else call.result = (await session.getEvent(event.seq)).value;
  }
  return [...calls.values()];
}
